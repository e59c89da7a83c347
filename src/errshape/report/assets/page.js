// What every page does: state in the address, highlighting, saving, definitions and printing.
"use strict";

// The address is "#section?name=value&...", so Back, a reload and a link all restore one view.
const address = {
  section: () => location.hash.slice(1).split("?")[0],
  state: () => new URLSearchParams(location.hash.split("?")[1]),
  listeners: [],
  follow(listener) {
    this.listeners.push(listener);
    listener(this.state());
  },
  tell() {
    for (const listener of this.listeners) listener(this.state());
  },
  go(changes, section = this.section()) {
    const state = this.state();
    for (const [name, value] of Object.entries(changes)) state.set(name, value);
    const hash = `#${section}${`${state}` && `?${state}`}`;
    this.remember();
    if (hash !== location.hash) history.pushState(null, "", hash);
    this.tell();
  },
  // Each entry of the history keeps the reader's place: the open folds, and how far down.
  folds: () => [...document.querySelectorAll("details")],
  remember() {
    history.replaceState({ open: this.folds().map((fold) => fold.open), top: scrollY }, "");
  },
  resume() {
    if (!history.state) return this.arrive();
    const { open, top } = history.state;
    this.folds().forEach((fold, index) => { fold.open = open[index]; });
    return scrollTo(0, top);
  },
  // What must be drawn before the page has its full height.
  loading: [],
  arrive() {
    const place = document.getElementById(this.section());
    if (place?.matches("details")) place.open = true;
    place?.scrollIntoView();
  },
};

function unpacked(node) {
  const text = atob(node.textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const { systems, terms } = JSON.parse(document.getElementById("page-data").textContent);

  // Highlighting. A figure that does not hold the chosen system stays as it is.
  const menu = document.querySelector("[name=highlight]");
  const sheet = document.head.appendChild(document.createElement("style"));
  const given = systems.filter((system) => system.chosen);
  const marks = (places) => `:is(${places.map((place) => `[data-s="${place}"]`).join()})`;

  function highlight(chosen) {
    const places = [...new Set(chosen.flatMap((system) => system.kin))];
    const names = new Set(places.flatMap((place) => [systems[place].name, systems[place].label]));
    const steady = systems.flatMap((system, place) => (system.fades ? [] : [place]));
    const isChosen = (node) => names.has(node.title || node.textContent);
    sheet.textContent = !places.length ? "" : `
      .holds [data-s]:not(text, ${marks([...places, ...steady])}) { fill-opacity: 0.6 !important; stroke-opacity: 0.6 !important; }
      .holds text${marks(places)} { stroke: #ffe9a8; stroke-width: 5px; paint-order: stroke; }
      .holds .curve${marks(places)} { stroke-width: 1.8px !important; }`;
    for (const svg of all(".picture > svg")) {
      svg.classList.toggle("holds", places.length > 0 && svg.querySelector(marks(places)) !== null);
    }
    for (const node of all(".chosen")) node.classList.remove("chosen");
    if (!places.length) return;
    for (const name of all("main .system").filter(isChosen)) name.classList.add("chosen");
    for (const cell of all("td:not(.number)")) {
      if (isChosen(cell.querySelector(".system") ?? cell)) cell.parentElement.classList.add("chosen");
    }
  }

  if (menu) {
    const several = given.length > 1 ? [new Option(`The ${given.length} of this report`, "*")] : [];
    menu.append(...several, ...systems.map((system) => new Option(system.label, system.name)));
    menu.parentElement.hidden = false;
    let shown = null;
    address.follow((state) => {
      const name = state.get("highlight") ?? (several.length ? "*" : given[0]?.name ?? "");
      const chosen = name === "*" ? given : systems.filter((system) => system.name === name);
      menu.value = chosen.length ? name : "";
      if (name !== shown) highlight(chosen);
      shown = name;
    });
    menu.addEventListener("change", () => choose(menu.value));
  }

  // The block browser turns to a system when it is chosen.
  function choose(name) {
    address.go(name && name !== "*" ? { highlight: name, system: name } : { highlight: name });
  }

  function save(name, blob) {
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  }

  async function saveFrom(figure, kind) {
    const name = `${figure.id.replace("figure-", "")}.${kind}`;
    if (kind === "csv") return save(name, await unpacked(figure.querySelector("script")).blob());
    const svg = figure.querySelector(".picture > svg").cloneNode(true);
    // Editors know inline styles and xlink, and not every rule of CSS.
    const drawn = all(".picture > svg [data-s]", figure);
    all("[data-s]", svg).forEach((mark, index) => {
      const style = getComputedStyle(drawn[index]);
      for (const key of ["fillOpacity", "strokeOpacity", "stroke", "strokeWidth", "paintOrder"]) mark.style[key] = style[key];
    });
    for (const use of all("use", svg)) use.setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", use.getAttribute("href"));
    return save(name, new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" }));
  }

  document.addEventListener("click", (event) => {
    const at = (selector) => event.target.closest(selector);
    const named = at("[data-s]") ? systems[at("[data-s]").dataset.s]?.name : at("main .system")?.title;
    if (at("[data-save]")) saveFrom(at("figure"), at("[data-save]").dataset.save);
    else if (at('a[href^="#"]')) {
      event.preventDefault();
      address.go({}, at("a").hash.slice(1));
      document.getElementById(address.section()).focus({ preventScroll: true });
      address.arrive();
    } else if (menu && named) choose(named === menu.value ? "" : named);
  });
  for (const tools of all(".files")) tools.hidden = false;

  // A drawing that is swiped keeps its row names: a copy of its left edge stays on top of it.
  document.addEventListener("scroll", ({ target }) => {
    const svg = target.querySelector?.(":scope > svg[data-names]");
    if (!svg) return;
    const present = target.querySelector(".row-names");
    if (!target.scrollLeft) present?.remove();
    if (present || !target.scrollLeft) return;
    const [across, down] = svg.dataset.names.split(" ").map(Number);
    const { width, height } = svg.getBoundingClientRect();
    const copy = svg.cloneNode(true);
    for (const node of [copy, ...all("[id]", copy)]) node.removeAttribute("id");
    copy.removeAttribute("tabindex");
    copy.style.cssText = `width: ${width}px; height: ${height}px; max-width: none`;
    const edge = Object.assign(document.createElement("div"), { className: "row-names", ariaHidden: "true" });
    const wide = Math.min(across * width, 0.6 * target.clientWidth);
    edge.style.cssText = `width: ${wide}px; height: ${down * height}px; margin-right: ${-wide}px`;
    edge.append(copy);
    target.prepend(edge);
  }, true);

  // A term's meaning, under the pointer or the focus.
  const tip = document.getElementById("meaning");
  function define(event) {
    const term = event.target.closest?.("dfn");
    tip.hidden = !term;
    if (!term) return;
    tip.textContent = terms[term.dataset.term];
    term.setAttribute("aria-describedby", tip.id);
    const box = term.getClientRects()[0];
    const room = document.documentElement.clientWidth - 8;
    tip.style.left = "0";
    tip.style.left = `${scrollX + Math.max(8, Math.min(box.left, room - tip.offsetWidth))}px`;
    tip.style.top = `${scrollY + box.bottom + 4}px`;
  }
  for (const name of ["pointerover", "focusin"]) document.addEventListener(name, define);
  document.addEventListener("keydown", (event) => { if (event.key === "Escape") tip.hidden = true; });

  let folded = [];
  addEventListener("beforeprint", () => {
    folded = all("details:not([open])");
    for (const each of folded) each.open = true;
  });
  addEventListener("afterprint", () => { for (const each of folded) each.open = false; });

  history.scrollRestoration = "manual";
  addEventListener("popstate", () => {
    address.tell();
    address.resume();
  });
  addEventListener("pageshow", () => address.tell());
  addEventListener("load", async () => {
    await Promise.all(address.loading);
    address.resume();
    let waiting;
    const soon = () => {
      clearTimeout(waiting);
      waiting = setTimeout(() => address.remember(), 150);
    };
    for (const name of ["scroll", "toggle"]) addEventListener(name, soon, true);
  });
})();
