// Draws /state once a second. Text reaches the page only as text nodes, never as markup.

const COLOURS = 6;
const CHART = { width: 560, height: 210, left: 46, right: 22, top: 10, bottom: 22 };

const count = (value) => value.toLocaleString("en");
const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;
const percent = (value, digits = 1) => (Number.isFinite(value) ? `${(100 * value).toFixed(digits)}%` : "–");
const colour = (place) => `c${place % COLOURS}`;
const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const none = (text) => html("span", { class: "none" }, text);
const key = (curve, place) => html("span", { class: `key ${colour(place)}` }, curve.totals.learner);

// Leaves a part alone if it would not change, so that focus and selected text survive.
function show(id, ...children) {
  const part = byId(id);
  const next = fill(part.cloneNode(), {}, children);
  if (!next.isEqualNode(part)) part.replaceChildren(...next.childNodes);
}

function table(header, rows, isNumber) {
  if (!rows.length) return none("None seen");
  const line = (tag, cells) =>
    html("tr", {}, ...cells.map((cell, column) => html(tag, isNumber(column) ? { class: "number" } : {}, cell)));
  return html("table", {}, line("th", header), ...rows.map((cells) => line("td", cells)));
}

// Round values that cover low to high, at least `least` apart.
function ticks(low, high, least) {
  const rough = Math.max((high - low) / 5, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.floor(low / step);
  const steps = Math.max(1, Math.ceil(high / step) - first);
  return Array.from({ length: steps + 1 }, (_, i) => (first + i) * step);
}

// A point is [trials, mistakes, rolling error]; `column` picks what is drawn against trials.
function chart(title, curves, column, least, format) {
  const points = curves.flatMap((curve) => curve.points);
  if (!points.length) return none("No trials yet");
  const { width, height, left, right, top, bottom } = CHART;
  const trials = points.map((point) => point[0]);
  const xs = ticks(Math.min(...trials), Math.max(...trials), 1);
  const ys = ticks(0, Math.max(...points.map((point) => point[column])), least);
  const x = (value) => left + ((value - xs[0]) / (xs.at(-1) - xs[0])) * (width - left - right);
  const y = (value) => height - bottom - (value / ys.at(-1)) * (height - top - bottom);
  const lines = curves.map((curve, place) => {
    const path = curve.points.map((point) => [x(point[0]), y(point[column])]);
    const end = path.slice(-1).map(([cx, cy]) => svg("circle", { cx, cy, r: 3 }));
    const name = svg("title", {}, curve.totals.learner);
    return svg("g", { class: colour(place) }, name, svg("polyline", { points: path.join(" ") }), ...end);
  });
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
    ...ys.map((value) => svg("line", { x1: left, x2: width - right, y1: y(value), y2: y(value) })),
    ...ys.map((value) => svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, format(value))),
    ...xs.map((value) => svg("text", { x: x(value), y: height - 5, "text-anchor": "middle" }, short(value))),
    ...lines,
  );
}

function short(value) {
  return value < 1e5 ? count(value) : value.toLocaleString("en", { notation: "compact", maximumFractionDigits: 3 });
}

function learnerCard(curve, place, served) {
  const { totals } = curve;
  return html(
    "div",
    { class: "learner" },
    html("span", {}, key(curve, place), html("small", {}, totals.learner === served ? " served" : "")),
    html("span", {}, html("b", {}, percent(totals.window_mistakes / totals.window_trials)), html("small", {}, " rolling")),
    html("small", {}, `${counted(totals.mistakes, "mistake")} in ${counted(totals.trials, "trial")}`),
    html("small", {}, `${count(totals.abstained)} abstained, ${counted(totals.corrections, "correction")}`),
  );
}

function drawClasses(curves) {
  const listed = curves[0]?.totals.classes ?? [];
  const rows = listed
    .toSorted((a, b) => a.label.localeCompare(b.label, "en", { numeric: true }))
    .map(({ label, trials }) => [
      label,
      count(trials),
      ...curves.map((curve) => {
        const score = curve.totals.classes.find((other) => other.label === label);
        return `${percent(score?.precision, 0)} / ${percent(score?.recall, 0)}`;
      }),
    ]);
  const cut = curves[0]?.classes > listed.length ? `, the ${listed.length} largest of ${count(curves[0].classes)}` : "";
  show("classes-note", `precision / recall${cut}`);
  show("classes", table(["class", "trials", ...curves.map(key)], rows, (column) => column > 0));
}

function drawGraph(graph) {
  const { curves, size, updates, rejections } = graph;
  const parts = size
    ? [counted(size[0], "vertex", "vertices"), counted(size[1], "edge"), counted(size[2], "component")]
    : [];
  show("name", graph.name);
  show("size", [...parts, `${counted(graph.applied, "event")} applied`].join(" · "));
  show("learners", ...curves.map((curve, place) => learnerCard(curve, place, graph.served)));
  show("window", curves.length ? `over the last ${counted(curves[0].totals.window_trials, "trial")}` : "");
  show("rolling", chart("Rolling error by trial", curves, 2, 0.01, (value) => percent(value, 0)));
  show("cumulative", chart("Cumulative mistakes by trial", curves, 1, 1, short));
  drawClasses(curves);

  const answers = graph.answers.map(([seq, vertex, label, basis, confidence]) =>
    [count(seq), vertex, label ?? none("abstained"), basis, confidence?.toFixed(2) ?? "–"]);
  show("served", graph.served ? `from ${graph.served}` : "");
  show("answers", table(["query", "vertex", "label", "basis", "confidence"], answers, (column) => column === 4));

  const spines = graph.spines.map((spine) =>
    [spine.how, ...[spine.applied, spine.vertices, spine.edges, spine.components].map(count)]);
  show("updates", `${count(updates.rebuilt)} rebuilt and ${count(updates.patched)} patched seen`);
  show("spines", table(["how", "at event", "vertices", "edges", "components"], spines, (column) => column > 0));

  show("rejected-count", `${count(rejections.count)} seen`);
  show("rejected", table(["reason", "where"], rejections.latest.map((event) => [event.reason, event.where]), () => false));
}

function draw({ source, graphs, graph, rejections }) {
  show("source", source);
  show("graphs", ...graphs.map((other) =>
    html("a", { href: `#${other.key}`, "aria-current": other.key === graph.key }, other.name)));
  byId("empty").hidden = Boolean(graph);
  byId("graph").hidden = !graph;
  if (graph) {
    history.replaceState(null, "", `#${graph.key}`);
    drawGraph(graph);
  }
  const rows = rejections.latest.map((event) => [event.graph ?? none("unknown"), event.reason, event.where]);
  byId("all").hidden = rejections.count === (graph?.rejections.count ?? 0);
  show("all-count", `${count(rejections.count)} seen`);
  show("all-rejected", table(["graph", "reason", "where"], rows, () => false));
}

async function refresh() {
  const asked = location.hash;
  const state = await fetch(`state?graph=${encodeURIComponent(asked.slice(1))}`, { signal: AbortSignal.timeout(10000) })
    .then((response) => response.json())
    .catch(() => null);
  if (asked !== location.hash) return;
  const trouble = state ? state.trouble : "`spinestream watch` does not answer. These figures are the last it gave.";
  show("trouble", trouble ?? "");
  byId("trouble").hidden = !trouble;
  if (state) draw(state);
}

addEventListener("hashchange", refresh);
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
