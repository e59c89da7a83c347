// The block browser. Labels reach the page through textContent alone, so they stay text.
address.loading.push((async () => {
  const data = await unpacked(document.getElementById("browser-data")).json();
  const root = document.getElementById("browser");
  const part = (selector) => root.querySelector(selector);
  const KEYS = ["experiment", "condition", "system"];
  const menus = KEYS.map((key) => part(`[name=${key}]`));
  const matrixMenu = part("[name=matrix]");
  const SMALLEST = 9; // Pixels. A drawing's units are pixels, and one that needs more scrolls.
  const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  let current, wantedSystem;

  const clamp = (value, count) => Math.max(0, Math.min(count - 1, value));
  const minus = (text) => text.replace("-", "\u2212");
  const figure = (value) => minus(value.toLocaleString("en", { maximumSignificantDigits: 3 }));
  const amount = (value) => value.toLocaleString("en", { maximumFractionDigits: 3 });
  const percent = (share) => `${figure(100 * share)}%`;
  const shade = (colours, position) => colours[Math.round(position * (colours.length - 1))];
  const nameOf = (block, level) => data.names[level][block.key[level]];

  function add(parent, tag, text) {
    return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
  }

  function place(node, attributes) {
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    return node;
  }

  function shape(parent, tag, attributes, text = "") {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    node.textContent = text;
    return parent.appendChild(place(node, attributes));
  }

  function write(svg, x, y, text, anchor, size = 12, turn = 0) {
    const transform = `translate(${x} ${y}) rotate(${turn})`;
    const style = { "text-anchor": anchor, "dominant-baseline": "central", "font-size": size };
    return shape(svg, "text", { transform, ...style }, text);
  }

  // An empty drawing in a view, or null where there is nothing to draw.
  function open(name, wanted, hint, label) {
    const view = part(`[data-view=${name}]`);
    const drawing = view.querySelector(".drawing");
    const readout = view.querySelector(".readout");
    drawing.replaceChildren();
    readout.textContent = hint;
    if (!wanted) return null;
    const frame = { tabindex: 0, role: "application", "aria-label": `${label}. Use the arrow keys to read values.` };
    const svg = shape(drawing, "svg", frame);
    // Its own white ground keeps dark labels legible where the reader forces dark colours.
    shape(svg, "rect", { class: "ground", width: "100%", height: "100%", fill: "#fff" });
    return { svg, readout, room: Math.floor(part("[data-view=own]").clientWidth) };
  }

  const resize = (svg, width, height) => place(svg, { width, height, viewBox: `0 0 ${width} ${height}` });

  // Calls point(x, y) in the drawing's units for the mouse, and step(down, right) for the keys.
  function follow(svg, point, step) {
    const onPointer = (event) => {
      const box = svg.getBoundingClientRect();
      point(event.clientX - box.left, event.clientY - box.top);
    };
    svg.addEventListener("pointermove", onPointer);
    svg.addEventListener("pointerdown", onPointer);
    svg.addEventListener("focus", () => step(0, 0));
    svg.addEventListener("keydown", (event) => {
      if (!(event.key in ARROWS)) return;
      event.preventDefault();
      step(...ARROWS[event.key]);
    });
  }

  // cell(row, column) gives {fill, dark, text}; describe(row, column) gives the readout.
  function drawMatrix({ svg, readout, room }, labels, cell, describe) {
    const count = labels.short.length;
    const size = Math.max(SMALLEST, Math.min(12, (0.7 * room) / count));
    const rowNames = labels.short.map((label) => write(svg, 0, 0, label, "end", size));
    const longest = Math.max(...rowNames.map((name) => name.getComputedTextLength()));
    const margin = Math.ceil(longest) + 24;
    const side = Math.max(SMALLEST, Math.min(64, Math.floor((room - margin - 1) / count)));
    const upright = longest < 0.9 * side;
    const bottom = 1 + count * side;
    const x = (column) => margin + column * side;
    const y = (row) => 1 + row * side;
    const square = (row, column) => ({ x: x(column), y: y(row), width: side, height: side });

    labels.short.forEach((label, row) => {
      place(rowNames[row], { transform: `translate(${margin - 5} ${y(row + 0.5)})` });
      if (upright) write(svg, x(row + 0.5), bottom + 10, label, "middle", size);
      else write(svg, x(row + 0.5), bottom + 5, label, "end", size, -90);
      for (let column = 0; column < count; column++) {
        const { fill, dark, text } = cell(row, column);
        shape(svg, "rect", { ...square(row, column), fill, "shape-rendering": "crispEdges" });
        const fitting = Math.min(13, 0.7 * side, (1.7 * side) / Math.max(text.length, 2));
        if (!text || fitting < SMALLEST) continue;
        const number = write(svg, x(column + 0.5), y(row + 0.5), text, "middle", fitting);
        number.classList.toggle("on-dark", dark);
      }
    });
    const whole = { ...square(0, 0), width: count * side, height: count * side };
    shape(svg, "rect", { ...whole, fill: "none", stroke: "#949494" });
    write(svg, 7, bottom / 2, "True class", "middle", 12, -90);
    const height = bottom + (upright ? 34 : margin);
    write(svg, x(count / 2), height - 8, "Response", "middle");
    resize(svg, x(count) + 1, height);
    svg.dataset.names = `${margin / (x(count) + 1)} ${bottom / height}`;

    const cursor = shape(svg, "rect", { fill: "none", stroke: "#d55e00", "stroke-width": 2 });
    let at = [0, 0];
    const visit = (row, column) => {
      at = [clamp(row, count), clamp(column, count)];
      place(cursor, square(...at));
      readout.textContent = describe(...at);
    };
    follow(
      svg,
      (across, down) => visit(Math.floor((down - 1) / side), Math.floor((across - margin) / side)),
      (down, right) => visit(at[0] + down, at[1] + right),
    );
  }

  // What each kind of matrix shows of a block's cells, or nothing where the block lacks it.
  function reader(kind, cells) {
    if (!cells || (kind === "asymmetry" && !cells.asymmetry) || (kind === "costs" && !cells.costs)) return null;
    const labels = data.labels[cells.labels];
    const count = labels.short.length;
    const trials = (row, column) => cells.counts[row * count + column];
    const share = (row, column) => trials(row, column) / cells.totals[row] || 0;
    const gap = (row, column) => share(row, column) - share(column, row);
    const cost = (row, column) => cells.costs[row * count + column] / data.costUnits;
    const called = (row, column) => `\u201c${labels.full[row]}\u201d called \u201c${labels.full[column]}\u201d`;
    const chosen = {
      confusions: {
        value: share,
        text: (...at) => (trials(...at) ? amount(trials(...at)) : ""),
        describe: (...at) => `${called(...at)}: ${amount(trials(...at))} of ${amount(cells.totals[at[0]])} (${percent(share(...at))}).`,
      },
      asymmetry: {
        value: gap,
        text: (...at) => (Math.round(100 * gap(...at)) ? minus(`${Math.round(100 * gap(...at))}`) : ""),
        describe: (row, column) => `${called(row, column)}: ${percent(share(row, column))}; the reverse: ${percent(share(column, row))}.`,
      },
      costs: {
        value: cost,
        text: (...at) => cost(...at).toFixed(1),
        describe: (...at) => `${called(...at)} costs ${cost(...at).toFixed(2)} nats.`,
      },
    }[kind];
    const errors = cells.counts.map((_, at) => (at % (count + 1) ? chosen.value(Math.floor(at / count), at % count) : 0));
    return { ...chosen, labels, most: Math.max(...errors) };
  }

  const SCALES = {
    confusions: {
      hint: (most) => `Numbers are trials. Darker is more often, up to ${percent(most)} of a row.`,
      colour: (part) => [data.sequential, Math.sqrt(part), part > 0.36],
    },
    asymmetry: {
      hint: (most) => `Red errors are commoner than their reverse, by up to ${figure(100 * most)} points.`,
      colour: (part) => [data.diverging, (1 + Math.sign(part) * Math.sqrt(Math.abs(part))) / 2, Math.abs(part) > 0.36],
    },
    costs: {
      hint: (most) => `Darker is cheaper, so more easily confused; white is ${figure(most)} nats.`,
      colour: (part) => [data.sequential, 1 - part, part < 0.4],
    },
  };

  function name(parent, block) {
    const system = Object.assign(add(parent, "span", nameOf(block, 2)), { className: "system" });
    system.style.setProperty("--colour", data.colours[block.key[2]]);
  }

  // The block and the reference's beside it, on one colour scale.
  function drawSides(block, peer, kind) {
    const readers = [reader(kind, block.cells), reader(kind, block.peerCells ?? peer?.cells)];
    const most = Math.max(0, ...readers.map((each) => each?.most ?? 0));
    part("[data-view=peer]").hidden = !peer;
    [["own", block], ["peer", peer]].forEach(([side, shown], index) => {
      if (!shown) return;
      const heading = part(`[data-view=${side}] .block-name`);
      heading.textContent = "";
      name(heading, shown);
      const where = [0, 1].filter((level) => nameOf(shown, level));
      heading.append(...where.map((level) => `, ${KEYS[level]} ${nameOf(shown, level)}`));
      part(`[data-view=${side}] .in-brief`).textContent = data.inBrief
        .filter((column) => shown.numbers[column])
        .map((column) => `${data.numbers[column]} ${shown.numbers[column].split(" [")[0]}`).join(" \u00b7 ");
      part(`[data-view=${side}] .block-note`).textContent = shown.note;
      const read = readers[index];
      const hint = read ? SCALES[kind].hint(most) : "This block has no such matrix.";
      const view = open(side, read, hint, `${kind} of ${nameOf(shown, 2)}`);
      const cell = (row, column) => {
        if (row === column) return { fill: "#e4e4e4", dark: false, text: read.text(row, column) };
        const [colours, position, dark] = SCALES[kind].colour(read.value(row, column) / (most || 1));
        return { fill: shade(colours, position), dark, text: read.text(row, column) };
      };
      if (view) drawMatrix(view, read.labels, cell, read.describe);
    });
  }

  function fillNumbers(sides) {
    const [head, body] = [part(".numbers thead"), part(".numbers tbody")];
    head.replaceChildren();
    body.replaceChildren();
    const headings = add(head, "tr", "");
    add(headings, "td", "");
    for (const side of sides) name(add(headings, "th", ""), side);
    data.numbers.forEach((title, column) => {
      if (!sides.some((side) => side.numbers[column])) return;
      const line = add(body, "tr", "");
      add(line, "th", title).scope = "row";
      for (const side of sides) add(line, "td", side.numbers[column] || "\u2013");
    });
  }

  function ticksTo(most) {
    const decade = 10 ** Math.floor(Math.log10(most / 5));
    const step = decade * [1, 2, 5, 10].find((factor) => (factor * decade * 5) >= most);
    return Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => index * step);
  }

  function drawFrontier(block, reference) {
    const peer = reference?.rate ? reference : null;
    const dashed = peer ? ` The dashed line is ${nameOf(peer, 2)} in this condition.` : "";
    const view = open("frontier", block.rate, `The least rate that reaches each distortion.${dashed}`, "Frontier");
    part("[data-view=frontier]").hidden = !view;
    if (!view) return;
    const { svg, readout, room } = view;
    const curves = peer ? [peer, block] : [block];
    const reach = (axis) => 1.04 * Math.max(0.01, ...curves.flatMap((curve) => curve[axis]));
    const [wide, high, left, bottom] = [reach("distortion"), reach("rate"), 52, Math.round(0.7 * room)];
    const x = (distortion) => left + (distortion / wide) * (room - left - 12);
    const y = (rate) => bottom - (rate / high) * (bottom - 8);

    for (const tick of ticksTo(wide)) write(svg, x(tick), bottom + 12, figure(tick), "middle");
    for (const tick of ticksTo(high)) {
      shape(svg, "path", { d: `M${left} ${y(tick)}H${x(wide)}`, stroke: "#e4e4e4" });
      write(svg, left - 6, y(tick), figure(tick), "end");
    }
    shape(svg, "path", { d: `M${left} ${y(high)}V${bottom}H${x(wide)}`, fill: "none", stroke: "#595959" });
    write(svg, x(wide / 2), bottom + 32, "Distortion (mean cost)", "middle");
    write(svg, 7, bottom / 2, "Rate (bits)", "middle", 12, -90);
    resize(svg, room, bottom + 42);
    for (const curve of curves) {
      shape(svg, "polyline", {
        points: curve.rate.map((rate, index) => `${x(curve.distortion[index])},${y(rate)}`).join(" "),
        fill: "none",
        stroke: data.colours[curve.key[2]],
        "stroke-width": curve === peer ? 1.2 : 2.2,
        "stroke-dasharray": curve === peer ? "5 4" : "none",
      });
    }

    const cursor = shape(svg, "circle", { fill: "#fff", stroke: "#d55e00", "stroke-width": 2 });
    let at = 0;
    const visit = (index) => {
      at = clamp(index, block.rate.length);
      place(cursor, { cx: x(block.distortion[at]), cy: y(block.rate[at]), r: 4.5 });
      readout.textContent = `${figure(block.rate[at])} bits reach a distortion of ${figure(block.distortion[at])}.`;
    };
    const nearest = (across) => {
      const distances = block.distortion.map((distortion) => Math.abs(x(distortion) - across));
      visit(distances.indexOf(Math.min(...distances)));
    };
    follow(svg, nearest, (down, right) => visit(at + down + right));
  }

  // The conditions of a block's system and experiment, in their order.
  const conditionsOf = (block) => data.blocks
    .filter(({ key }) => key[0] === block.key[0] && key[2] === block.key[2])
    .map(({ key }) => key[1]).sort((one, other) => one - other);

  function fillMenus(block) {
    const within = data.blocks.filter(({ key }) => key[0] === block.key[0]);
    const systems = [...new Set(within.map(({ key }) => key[2]))].sort((one, other) => one - other);
    const conditions = conditionsOf(block);
    [[...data.names[0].keys()], conditions, systems].forEach((codes, level) => {
      const menu = menus[level];
      // Replacing the options of the menu in use would close it under the keyboard.
      if (codes.join() !== [...menu.options].map((option) => option.value).join()) {
        menu.replaceChildren(...codes.map((code) => new Option(data.names[level][code] || "(none)", code)));
      }
      menu.value = block.key[level];
      menu.parentElement.hidden = data.names[level].length < 2;
    });
    part(".steps").hidden = data.names[1].length < 2;
    place(part("[name=previous]"), { "aria-disabled": conditions[0] === block.key[1] });
    place(part("[name=next]"), { "aria-disabled": conditions.at(-1) === block.key[1] });
  }

  // The block that has the most of what the address asks for: its experiment, then its system.
  function find(state) {
    const wanted = KEYS.map((key, level) => data.names[level].indexOf(state.get(key)));
    if (wanted[2] < 0) wanted[2] = data.first;
    const weights = [8, 2, 4];
    const score = ({ key, peer }) =>
      key.reduce((sum, code, level) => sum + (code === wanted[level]) * weights[level], 0) +
      (peer === null ? 0 : 0.5) - key[0] / 1e4 - key[1] / 1e8;
    wantedSystem = data.names[2][wanted[2]];
    return data.blocks.reduce((best, block) => (score(block) > score(best) ? block : best));
  }

  let shownAs = "";
  function show(state) {
    current = find(state);
    const kind = Object.hasOwn(SCALES, state.get("matrix")) ? state.get("matrix") : "confusions";
    const peer = data.blocks[current.peer];
    fillMenus(current);
    matrixMenu.value = kind;
    const asked = [current.key, kind, wantedSystem, root.clientWidth].join();
    if (asked === shownAs) return;
    shownAs = asked;
    const absent = wantedSystem === nameOf(current, 2) ? "" : `${wantedSystem} has no trials in this experiment.`;
    part(".absent").textContent = absent;
    drawSides(current, peer, kind);
    fillNumbers(peer ? [current, peer] : [current]);
    drawFrontier(current, peer);
  }

  // The system stays in the address even where an experiment lacks it, and so comes back.
  function change(changes) {
    const now = { experiment: nameOf(current, 0), condition: nameOf(current, 1), system: wantedSystem };
    address.go({ ...now, ...changes }, root.closest("section").id);
  }

  function step(by) {
    const conditions = conditionsOf(current);
    change({ condition: data.names[1][conditions[clamp(conditions.indexOf(current.key[1]) + by, conditions.length)]] });
  }

  menus.forEach((menu, level) =>
    menu.addEventListener("change", () => change({ [KEYS[level]]: data.names[level][menu.value] })));
  matrixMenu.addEventListener("change", () => change({ matrix: matrixMenu.value }));
  part("[name=previous]").addEventListener("click", () => step(-1));
  part("[name=next]").addEventListener("click", () => step(1));
  addEventListener("resize", () => show(address.state()));
  root.hidden = false;
  address.follow(show);
})());
