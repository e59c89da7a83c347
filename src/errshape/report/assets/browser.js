// The block browser. Labels reach the page through textContent alone, so they stay text.
(() => {
  "use strict";
  const data = JSON.parse(document.getElementById("browser-data").textContent);
  const root = document.getElementById("browser");
  const part = (selector) => root.querySelector(selector);
  const KEYS = ["experiment", "condition", "system"];
  const menus = KEYS.map((key) => part(`[name=${key}]`));
  const SIZE = 440;
  const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  let current = data.first;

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

  // An empty drawing in a view, or null with the view hidden where there is nothing to draw.
  function open(name, wanted, hint) {
    const view = part(`[data-view=${name}]`);
    const drawing = view.querySelector(".drawing");
    const readout = view.querySelector(".readout");
    view.hidden = !wanted;
    drawing.replaceChildren();
    if (!wanted) return null;
    readout.textContent = hint;
    const label = `${view.querySelector("h3").textContent}. Use the arrow keys to read values.`;
    const frame = { viewBox: `0 0 ${SIZE} ${SIZE}`, tabindex: 0, role: "application" };
    return { svg: shape(drawing, "svg", { ...frame, "aria-label": label }), readout };
  }

  // Calls point(x, y) in the drawing's units for the mouse, and step(down, right) for the keys.
  function follow(svg, point, step) {
    const onPointer = (event) => {
      const box = svg.getBoundingClientRect();
      const scale = SIZE / box.width;
      point((event.clientX - box.left) * scale, (event.clientY - box.top) * scale);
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
  function drawMatrix({ svg, readout }, labels, cell, describe) {
    const count = labels.short.length;
    const size = Math.min(12, 330 / count);
    const rowNames = labels.short.map((label) => write(svg, 0, 0, label, "end", size));
    const longest = Math.max(...rowNames.map((name) => name.getComputedTextLength()));
    const margin = Math.min(longest, 150) + 24;
    const side = (SIZE - margin - 1) / count;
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
        const room = Math.min(13, side / 2, (1.5 * side) / Math.max(text.length, 2));
        if (!text || room < 7.5) continue;
        const number = write(svg, x(column + 0.5), y(row + 0.5), text, "middle", room);
        number.classList.toggle("on-dark", dark);
      }
    });
    const whole = { ...square(0, 0), width: count * side, height: count * side };
    shape(svg, "rect", { ...whole, fill: "none", stroke: "#949494" });
    write(svg, 7, bottom / 2, "True class", "middle", 12, -90);
    write(svg, x(count / 2), upright ? bottom + 24 : SIZE - 7, "Response", "middle");
    if (upright) place(svg, { viewBox: `0 0 ${SIZE} ${bottom + 32}` });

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

  function drawMatrices(block) {
    const labels = data.labels[block.labels];
    const count = labels ? labels.short.length : 0;
    const trials = (row, column) => block.counts[row * count + column];
    const share = (row, column) => trials(row, column) / block.totals[row];
    const gap = (row, column) => share(row, column) - share(column, row);
    const cost = (row, column) => block.costs[row * count + column] / data.costUnits;
    const called = (row, column) => `\u201c${labels.full[row]}\u201d called \u201c${labels.full[column]}\u201d`;
    const largest = (value) => {
      let most = 0;
      for (let row = 0; row < count; row++) {
        for (let column = 0; column < count; column++) {
          if (row !== column) most = Math.max(most, value(row, column));
        }
      }
      return most;
    };
    const DIAGONAL = { fill: "#e4e4e4", dark: false, text: "" };

    const worst = largest(share);
    let view = open("confusions", labels, `Darker is more often; the darkest error is ${percent(worst)} of its row.`);
    if (view) {
      const cell = (row, column) => {
        const text = trials(row, column) ? amount(trials(row, column)) : "";
        if (row === column) return { ...DIAGONAL, text };
        const position = Math.sqrt(share(row, column) / (worst || 1));
        return { fill: shade(data.sequential, position), dark: position > 0.6, text };
      };
      drawMatrix(view, labels, cell, (row, column) =>
        `${called(row, column)}: ${amount(trials(row, column))} of ${amount(block.totals[row])} (${percent(share(row, column))}).`);
    }

    const widest = largest(gap);
    view = open("asymmetry", block.asymmetry, `Red errors are commoner than their reverse, by up to ${figure(100 * widest)} points. A red column is a sink.`);
    if (view) {
      const cell = (row, column) => {
        if (row === column) return DIAGONAL;
        const depth = Math.sqrt(Math.abs(gap(row, column)) / (widest || 1));
        const position = (1 + Math.sign(gap(row, column)) * depth) / 2;
        return { fill: shade(data.diverging, position), dark: depth > 0.6, text: "" };
      };
      drawMatrix(view, labels, cell, (row, column) =>
        `${called(row, column)}: ${percent(share(row, column))}; the reverse: ${percent(share(column, row))}.`);
    }

    const dearest = block.costs ? largest(cost) : 0;
    view = open("costs", block.costs, `Darker is cheaper, so more easily confused; white is ${figure(dearest)} nats.`);
    if (view) {
      const cell = (row, column) => {
        const text = cost(row, column).toFixed(1);
        if (row === column) return { ...DIAGONAL, text };
        const position = 1 - cost(row, column) / (dearest || 1);
        return { fill: shade(data.sequential, position), dark: position > 0.6, text };
      };
      drawMatrix(view, labels, cell, (row, column) =>
        `${called(row, column)} costs ${cost(row, column).toFixed(2)} nats.`);
    }
  }

  function ticksTo(most) {
    const decade = 10 ** Math.floor(Math.log10(most / 5));
    const step = decade * [1, 2, 5, 10].find((factor) => (factor * decade * 5) >= most);
    return Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => index * step);
  }

  function drawFrontier(block) {
    const peer = data.blocks.find((other) => other !== block && other.rate &&
      other.key[2] === data.reference && other.key[0] === block.key[0] && other.key[1] === block.key[1]);
    const dashed = peer ? ` The dashed line is ${nameOf(peer, 2)} in this condition.` : "";
    const view = open("frontier", block.rate, `The least rate that reaches each distortion.${dashed}`);
    if (!view) return;
    const { svg, readout } = view;
    const curves = peer ? [peer, block] : [block];
    const reach = (axis) => 1.04 * Math.max(0.01, ...curves.flatMap((curve) => curve[axis]));
    const [wide, high, left, bottom] = [reach("distortion"), reach("rate"), 52, 360];
    const x = (distortion) => left + (distortion / wide) * (SIZE - left - 12);
    const y = (rate) => bottom - (rate / high) * (bottom - 8);

    for (const tick of ticksTo(wide)) write(svg, x(tick), bottom + 12, figure(tick), "middle");
    for (const tick of ticksTo(high)) {
      shape(svg, "path", { d: `M${left} ${y(tick)}H${x(wide)}`, stroke: "#e4e4e4" });
      write(svg, left - 6, y(tick), figure(tick), "end");
    }
    shape(svg, "path", { d: `M${left} ${y(high)}V${bottom}H${x(wide)}`, fill: "none", stroke: "#595959" });
    write(svg, x(wide / 2), bottom + 32, "Distortion (mean cost)", "middle");
    write(svg, 7, bottom / 2, "Rate (bits)", "middle", 12, -90);
    place(svg, { viewBox: `0 0 ${SIZE} ${bottom + 42}` });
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

  // Each menu offers what exists under the choices to its left.
  function fillMenus(block) {
    menus.forEach((menu, level) => {
      const within = data.blocks.filter((other) =>
        other.key.slice(0, level).every((code, above) => code === block.key[above]));
      const codes = [...new Set(within.map((other) => other.key[level]))];
      // Replacing the options of the menu in use would close it under the keyboard.
      if (codes.join() !== [...menu.options].map((option) => option.value).join()) {
        menu.replaceChildren(...codes.map((code) => new Option(data.names[level][code] || "(none)", code)));
      }
      menu.value = block.key[level];
      menu.parentElement.hidden = data.names[level].length < 2;
    });
  }

  function show(index) {
    current = (index + data.blocks.length) % data.blocks.length;
    const block = data.blocks[current];
    fillMenus(block);
    const heading = part(".block-name");
    heading.textContent = "";
    const system = add(heading, "span", nameOf(block, 2));
    system.className = "system";
    system.style.setProperty("--colour", data.colours[block.key[2]]);
    const where = [0, 1].filter((level) => nameOf(block, level));
    heading.append(...where.map((level) => `, ${KEYS[level]} ${nameOf(block, level)}`));
    if (data.blocks.length > 1) heading.append(` (block ${amount(current + 1)} of ${amount(data.blocks.length)})`);
    part(".block-note").textContent = block.note;
    part(".numbers").replaceChildren();
    data.numbers.forEach((name, column) => {
      if (!block.numbers[column]) return;
      const line = add(part(".numbers"), "div", "");
      add(line, "dt", name);
      add(line, "dd", block.numbers[column]);
    });
    drawMatrices(block);
    drawFrontier(block);
  }

  // The block under a new choice that keeps the most of the old one, its system above all.
  function choose(level) {
    const wanted = menus.map((menu) => Number(menu.value));
    const scores = data.blocks.map(({ key }) =>
      key.reduce((score, code, at) => score + (code === wanted[at]) * (at <= level ? 4 : at), 0));
    show(scores.indexOf(scores.reduce((best, score) => Math.max(best, score))));
  }

  menus.forEach((menu, level) => menu.addEventListener("change", () => choose(level)));
  part("[name=previous]").addEventListener("click", () => show(current - 1));
  part("[name=next]").addEventListener("click", () => show(current + 1));
  part(".choices").hidden = data.blocks.length < 2;
  root.hidden = false;
  show(current);
})();
