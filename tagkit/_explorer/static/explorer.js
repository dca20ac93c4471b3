// Draws the scenes that widget.py sends, and sends back what the user does.
// Data reaches the page only as text nodes, properties and canvas labels, never as markup.

const ROW = 30; // pixels for each seat of a side
const NAME = 165; // pixels beside the seats, for names
const FEW_SEATS = 12; // up to so many, straight spokes have room for their names
const LEVEL = 140; // pixels of a spoke that are level, beyond that
const SPANS = {
  instant: "at the instant",
  year: "in the year",
  month: "in the month",
  day: "in the day",
  hour: "in the hour",
  minute: "in the minute",
  second: "in the second",
  window: "in the window",
};
const SIGNS = { new: "+", ended: "−" };

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function control(tag, name, properties = {}, ...children) {
  return make(tag, { title: name, ariaLabel: name, ...properties }, ...children);
}

const box = (className, ...children) => make("div", { className }, ...children);
const breakable = (text) => text.split(/(?<=_)/).flatMap((word) => [word, make("wbr")]);
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** One request is under way at a time, and a dragged slider's latest replaces those waiting. */
function requests(model, root, onReply) {
  const from = Math.random();
  const waiting = [];
  const send = () => model.send({ from, ...waiting[0] });
  const receive = (reply) => {
    if (reply.to !== from) return;
    waiting.shift();
    if (waiting.length) send();
    root.ariaBusy = waiting.length > 0;
    onReply(reply, waiting.length === 0);
  };
  const ask = (action, ...values) => {
    const replaces = waiting.length > 1 && waiting.at(-1).do === action;
    if (replaces && ["slide", "learn", "find"].includes(action)) waiting.pop();
    waiting.push({ do: action, with: values });
    root.ariaBusy = true;
    if (waiting.length === 1) send();
  };
  return { ask, receive };
}

function searchBar(ask) {
  const input = control("input", "Find an entity", { type: "search", placeholder: "Find by name" });
  const list = make("div", { className: "matches", role: "listbox" });
  const back = control("button", "Back", { onclick: () => ask("back") }, "↩");
  const relation = control("select", "Relation", {
    onchange: () => ask("relation", relation.value),
  });
  let offered;
  let active = 0;
  let answered = true;
  let entered = false;
  const highlight = (place) => {
    active = Math.max(0, Math.min(place, list.children.length - 1));
    [...list.children].forEach((option, at) => (option.ariaSelected = at === active));
  };
  const close = () => list.replaceChildren();
  const choose = (key) => {
    input.value = "";
    close();
    ask("open", key);
  };
  input.oninput = () => {
    answered = !input.value.trim();
    entered = false;
    answered ? close() : ask("find", input.value);
  };
  input.onblur = close;
  input.onkeydown = (event) => {
    if (event.key === "ArrowDown") highlight(active + 1);
    else if (event.key === "ArrowUp") highlight(active - 1);
    else if (event.key === "Escape") close();
    else if (event.key === "Enter" && answered) list.children[active]?.click();
    else if (event.key === "Enter") entered = true;
    else return;
    event.preventDefault();
  };
  // Pressing on the list must not blur the input, which would close it before the click.
  list.onmousedown = (event) => event.preventDefault();
  return {
    element: box("bar", back, box("search", input, list), relation),
    offer(matches, isLatest) {
      if (!input.value.trim()) return;
      const option = ([key, name]) =>
        make("div", { role: "option", onclick: () => choose(key) }, name);
      list.replaceChildren(
        ...(matches.length ? matches.map(option) : [box("dim", "No such name")]),
      );
      highlight(0);
      answered = isLatest;
      if (answered && entered) list.firstChild.click();
    },
    update({ relations, chosen, back: canGoBack }) {
      back.disabled = !canGoBack;
      if (same([relations, chosen], offered)) return;
      offered = [relations, chosen];
      const options = relations.map(([key, name]) => new Option(name, key));
      const several =
        chosen.length > 1 ? [new Option(`${chosen.length} relations`, "", true, true)] : [];
      relation.replaceChildren(new Option("all relations", ""), ...several, ...options);
      if (chosen.length === 1) relation.value = chosen[0];
    },
  };
}

function clockBar(ask) {
  const typed = () => ask("type", start.value, stop.value, known.value);
  const field = (name, placeholder) => control("input", name, { onchange: typed, placeholder });
  const slider = (name, action) =>
    control("input", name, { type: "range", oninput: (event) => ask(action, +event.target.value) });
  const step = (name, sign, way) =>
    control("button", name, { onclick: () => ask("step", way) }, sign);
  const [start, stop, known] = [
    field("As of", "now"),
    field("Until", "until"),
    field("As known", "now"),
  ];
  const [valid, learned] = [slider("Valid time", "slide"), slider("Known time", "learn")];
  const steps = [step("Previous change", "‹", -1), step("Next change", "›", 1)];
  const options = Object.entries(SPANS).map(([span, words]) => new Option(words, span));
  const span = control("select", "Span", { onchange: () => ask("span", span.value) }, ...options);
  const ends = [box("dim"), box("dim")];
  const hint = box("dim");
  return {
    element: box(
      "clocks",
      box("bar", make("b", {}, "Valid"), span, start, stop),
      box("bar", steps[0], ends[0], valid, ends[1], steps[1]),
      box("bar", make("b", {}, "Known"), known),
      box("bar", learned, hint),
    ),
    update({ clocks }, isSettled) {
      [span.value, start.value, stop.value] = [clocks.span, clocks.start, clocks.stop];
      known.value = clocks.known;
      ends.forEach((end, side) => (end.textContent = clocks.valid.ends[side]));
      steps.forEach((button, side) => (button.disabled = !clocks.valid.steps[side]));
      learned.disabled = clocks.learned.max === 0;
      hint.textContent = learned.disabled
        ? "all learned at once"
        : `${clocks.learned.max + 1} states`;
      if (!isSettled) return; // or the slider would jump back under the pointer
      for (const [input, { min, max, value }] of [
        [valid, clocks.valid],
        [learned, clocks.learned],
      ]) {
        Object.assign(input, { min, max, value });
      }
    },
  };
}

function stylesheet(root) {
  const style = getComputedStyle(root);
  const colour = (name) => style.getPropertyValue(`--tagkit-${name}`).trim();
  const [ink, paper] = [style.color, style.backgroundColor];
  const line = (shade) => ({
    "line-color": shade,
    "source-arrow-color": shade,
    "target-arrow-color": shade,
  });
  const backed = {
    "text-background-color": paper,
    "text-background-opacity": 0.9,
    "text-background-padding": 1,
  };
  const text = {
    label: "data(label)",
    color: ink,
    "font-family": style.fontFamily,
    "text-events": "yes",
  };
  const rules = {
    node: {
      ...text,
      ...backed,
      width: 14,
      height: 14,
      "font-size": 12,
      "background-color": colour("node"),
      "text-wrap": "wrap",
      "text-valign": "center",
    },
    "node.left": { "text-halign": "left", "text-margin-x": -5 },
    "node.right": { "text-halign": "right", "text-margin-x": 5 },
    "node.middle": {
      width: 26,
      height: 26,
      "font-weight": "bold",
      "text-valign": "top",
      "text-margin-y": -5,
      "text-background-padding": 2,
    },
    edge: {
      ...line(colour("line")),
      width: "data(width)",
      "curve-style": "straight",
      "arrow-scale": 0.9,
    },
    "edge[?forward]": { "target-arrow-shape": "triangle" },
    "edge[?backward]": { "source-arrow-shape": "triangle" },
    "edge.spoke": {
      ...text,
      ...backed,
      label: "",
      "target-label": "data(label)",
      "font-size": 10,
      "target-text-offset": 72,
      "target-text-rotation": "autorotate",
      "z-index": 1,
    },
    "edge.between": {
      width: 1,
      opacity: 0.35,
      "arrow-scale": 0.7,
      "curve-style": "unbundled-bezier",
      "control-point-distances": "data(aside)",
    },
    "edge.elbow": {
      "curve-style": "round-segments",
      "segment-weights": "data(along)",
      "segment-distances": "data(aside)",
      "edge-distances": "node-position",
      "target-text-rotation": "none",
      "target-text-offset": 66,
      "target-text-margin-y": -9,
      "text-background-opacity": 0,
    },
    "node.new": { "background-color": colour("new"), shape: "diamond", width: 19, height: 19 },
    "node.ended": {
      "background-color": paper,
      "border-color": colour("ended"),
      "border-width": 2,
      "text-opacity": 0.65,
    },
    "edge.new": line(colour("new")),
    "edge.changed": line(colour("changed")),
    "edge.ended": { ...line(colour("ended")), "line-style": "dashed", "text-opacity": 0.65 },
    "edge.picked, edge.pointed": {
      opacity: 1,
      "underlay-color": colour("node"),
      "underlay-opacity": 0.3,
      "underlay-padding": 5,
    },
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}

/** Seats run down the right side, then down the left, a row each, so that names cannot collide. */
function seatPlace(seat, seats, width, height) {
  if (seat === null) return { x: width / 2, y: height / 2 };
  const onRight = Math.ceil(seats / 2);
  const [side, row, rows] =
    seat < onRight ? [1, seat, onRight] : [-1, seat - onRight, seats - onRight];
  const down = ((row + 0.5) / rows) * 2 - 1;
  const arc = Math.sqrt(1 - (seats > FEW_SEATS ? 0.15 : 0.55) * down ** 2);
  const reach = Math.max(110, Math.min(width / 2 - NAME, 280)) * arc;
  return { x: width / 2 + side * reach, y: height / 2 + down * (height / 2 - 8), side };
}

/** A point as Cytoscape places a bend: a share of the way along a line, and pixels to its side. */
function bendAt(point, from, to) {
  const [dx, dy, px, py] = [to.x - from.x, to.y - from.y, point.x - from.x, point.y - from.y];
  const length = Math.hypot(dx, dy) || 1;
  return { along: (px * dx + py * dy) / length ** 2, aside: (dx * py - dy * px) / length };
}

/** A spoke among many ends in a level stretch, where its name has a row to itself. */
function elbow(from, to) {
  return bendAt(
    { x: to.x - Math.sign(to.x - from.x) * Math.min(LEVEL, Math.abs(to.x - from.x) - 20), y: to.y },
    from,
    to,
  );
}

/** A line between two neighbours curves, to stay clear of the middle and of the seats between. */
function curve(from, to, middle) {
  const inward = Math.sign(bendAt(middle, from, to).aside) || 1;
  const isAcross = (from.x - middle.x) * (to.x - middle.x) < 0;
  return { along: 0.5, aside: inward * (isAcross ? -40 : 20 + Math.abs(to.y - from.y) / 4) };
}

function network(cytoscape, ask, root) {
  const element = make("div", { className: "network", role: "img" });
  // The wheel belongs to the notebook, and the picture always fits.
  const fixed = {
    userZoomingEnabled: false,
    userPanningEnabled: false,
    boxSelectionEnabled: false,
  };
  const cy = cytoscape({
    container: element,
    layout: { name: "preset" },
    autounselectify: true,
    ...fixed,
  });
  const dragged = new Map();
  let scene, styled, picked;
  cy.on("tap", "node", ({ target }) => ask("open", target.data("key")));
  cy.on("tap", "edge", ({ target }) =>
    ask("pick", target.data("ends")[0], null, target.data("ends")[1]),
  );
  cy.on("dragfree", "node", ({ target }) =>
    dragged.set(target.data("key"), { ...target.position() }),
  );
  cy.on("mouseover", "node, edge", ({ target }) => {
    target.addClass("pointed");
    element.title = target.data("name");
    element.style.cursor = "pointer";
  });
  cy.on("mouseout", "node, edge", ({ target }) => {
    target.removeClass("pointed");
    element.title = element.style.cursor = "";
  });
  // Cytoscape remembers where it is on the page, but a notebook scrolls and its cells grow.
  element.onpointerenter = element.onpointerdown = () => cy.resize();

  function restyle() {
    const rules = stylesheet(root);
    if (root.isConnected && !same(rules, styled)) cy.style((styled = rules));
    // A change of theme hides the page for less than a frame. No observer reports that, but
    // Cytoscape may have measured itself meanwhile, and would stay blank.
    if (cy.width() !== element.clientWidth) cy.resize();
  }

  function draw() {
    restyle();
    const height = Math.max(360, Math.ceil(scene.seats / 2) * ROW + 16);
    element.style.height = `${height}px`;
    const nodes = new Map();
    for (const node of scene.nodes) {
      const { side, ...place } = seatPlace(node.seat, scene.seats, element.clientWidth, height);
      const classes = [node.mark, side ? (side < 0 ? "left" : "right") : "middle"];
      const position = { ...(dragged.get(node.key) ?? place) };
      nodes.set(node.key, { data: { ...node, id: `node ${nodes.size}` }, classes, position });
    }
    const middle = nodes.get(scene.entity).position;
    const edges = scene.links.map((link) => {
      const [source, target] = link.ends.map((key) => nodes.get(key));
      const [from, to] = [source.position, target.position];
      const kind =
        link.label === undefined ? "between" : scene.seats > FEW_SEATS ? "spoke elbow" : "spoke";
      const bend = kind === "between" ? curve(from, to, middle) : elbow(from, to);
      const name = `${source.data.name} and ${target.data.name}: ${link.name}`;
      const width = Math.min(1.3 + Math.log10(link.count), 4);
      return {
        data: { ...link, source: source.data.id, target: target.data.id, ...bend, name, width },
        classes: `${kind} ${link.mark}`,
      };
    });
    cy.batch(() => {
      cy.elements().remove();
      cy.add([...nodes.values(), ...edges]);
    });
    highlight(picked);
  }

  function highlight(pick) {
    const [one, , other, isEdge] = (picked = pick) ?? [];
    const joins = (edge) => isEdge && same([one, other].sort(), edge.data("ends").toSorted());
    cy.edges().forEach((edge) => void edge.toggleClass("picked", Boolean(joins(edge))));
  }

  const resized = new ResizeObserver(() => scene && element.clientWidth && cy.resize() && draw());
  resized.observe(element);
  element.cytoscape = cy; // for scripts that drive the page
  return {
    element,
    restyle,
    highlight,
    update(next) {
      if (next.entity !== scene?.entity) dragged.clear();
      scene = next;
      element.ariaLabel = `The network around ${scene.name}`;
      draw();
    },
    close() {
      resized.disconnect();
      cy.destroy();
    },
  };
}

function factRow(line, ask) {
  const pick = () => (row.ariaSelected === "true" ? ask("pick") : ask("pick", ...line.fact));
  const open = (event) => {
    event.stopPropagation();
    ask("open", line.key);
  };
  const cell = (className, ...children) => make("td", { className }, ...children);
  const row = make(
    "tr",
    { className: line.mark, tabIndex: 0, onclick: pick },
    cell("sign", SIGNS[line.mark] ?? ""),
    cell("dim", ...breakable(line.inward ? `←\u00a0${line.relation}` : line.relation)),
    cell("value", ...breakable(line.value), line.disputed ? make("em", {}, " disputed") : ""),
    cell("dim when", line.when.replace(" to ", "\nto ")),
    cell(
      "",
      line.key === null ? "" : control("button", `Open ${line.value}`, { onclick: open }, "→"),
    ),
  );
  row.onkeydown = (event) => event.key === "Enter" && event.target === row && pick();
  return row;
}

function detailOf({ title, columns, rows, note }, ask) {
  // A date would otherwise break at its hyphens.
  const cell = (tag, text) =>
    make(tag, { className: /^\S{1,28}$/.test(text) ? "whole" : "" }, text);
  const line = (tag, texts) => make("tr", {}, ...texts.map((text) => cell(tag, text)));
  const [subject, link, value] = title;
  const close = control("button", "Close", { onclick: () => ask("pick") }, "×");
  const body = rows.map((row) =>
    Object.assign(line("td", row), { className: row[0] === "holds" ? "" : "dim" }),
  );
  return [
    box("bar", box("title", make("b", {}, subject), ` ${link} `, make("b", {}, value)), close),
    box(
      "scroll",
      make("table", {}, make("thead", {}, line("th", columns)), make("tbody", {}, ...body)),
    ),
    box("dim", note),
  ];
}

async function importRenderer(source) {
  const address = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  const { default: cytoscape } = await import(address);
  URL.revokeObjectURL(address);
  return cytoscape;
}

async function render({ model, el }) {
  const cytoscape = await importRenderer(model.get("_renderer"));
  // The last two classes keep Jupyter from typesetting what lies between dollar signs.
  const root = box("tagkit-explorer tex2jax_ignore mathjax_ignore");
  // The notebook would take Enter and the arrows for its own.
  root.addEventListener("keydown", (event) => event.stopPropagation());
  root.dataset.lmSuppressShortcuts = "true";
  root.ariaBusy = false;
  const problem = make("div", { className: "problem", role: "alert" });
  const { ask, receive } = requests(model, root, (reply, isSettled) => {
    problem.textContent = reply.problem ?? "";
    if (reply.matches) search.offer(reply.matches, isSettled);
    else if (isSettled && !reply.problem) clocks.update(model.get("_scene"), true);
  });
  const [search, clocks, picture] = [searchBar(ask), clockBar(ask), network(cytoscape, ask, root)];
  const [heading, notes, detail, facts] = [
    box("title"),
    box("notes dim"),
    box("detail"),
    make("tbody"),
  ];
  const key = box(
    "key",
    ...["new", "changed", "ended"].map((mark) => make("span", { className: mark }, mark)),
  );
  const list = box("scroll", make("table", {}, facts));
  const panes = box("panes", box("picture", picture.element), box("facts", heading, list));
  root.append(search.element, clocks.element, problem, panes, box("bar foot", notes, key), detail);
  el.append(root);

  function update() {
    const scene = model.get("_scene");
    const isElsewhere = scene.entity !== root.dataset.entity;
    root.dataset.entity = scene.entity;
    search.update(scene);
    clocks.update(scene, root.ariaBusy !== "true");
    picture.update(scene);
    const about = [scene.name === scene.entity ? "" : scene.entity, scene.summary].filter(Boolean);
    heading.replaceChildren(
      make("b", {}, scene.name),
      " ",
      make("span", { className: "dim" }, about.join(" · ")),
    );
    if (isElsewhere) list.scrollTop = 0;
    const focused = [...facts.children].indexOf(document.activeElement);
    facts.replaceChildren(...scene.facts.map((line) => factRow(line, ask)));
    facts.children[focused]?.focus({ preventScroll: true });
    notes.textContent = scene.notes.join(" ");
    key.hidden = ![...scene.links, ...scene.facts].some((one) => one.mark);
    updateDetail();
  }

  function updateDetail() {
    const shown = model.get("_detail");
    model
      .get("_scene")
      .facts.forEach(
        (line, place) => (facts.children[place].ariaSelected = same(line.fact, shown?.pick)),
      );
    picture.highlight(shown?.pick);
    detail.replaceChildren(...(shown ? detailOf(shown, ask) : []));
  }

  // A canvas inherits no colours, and hosts have no common event for a change of theme.
  const themeWatch = setInterval(picture.restyle, 400);
  model.on("change:_scene", update);
  model.on("change:_detail", updateDetail);
  model.on("msg:custom", receive);
  update();
  return () => {
    model.off("change:_scene", update);
    model.off("change:_detail", updateDetail);
    model.off("msg:custom", receive);
    clearInterval(themeWatch);
    picture.close();
  };
}

export default { render };
