// Drawings. Each is made at the width that it is shown at, so its text keeps its size on a phone.

import { address, colour, count, html, none, shortened, svg } from "./dom.js";

const CHART = { height: 210, left: 46, right: 26, top: 10, bottom: 22 };

// Round values that cover low to high, at least `least` apart.
function ticks(low, high, least, about = 5) {
  const rough = Math.max((high - low) / about, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.floor(low / step);
  const steps = Math.max(1, Math.ceil(high / step) - first);
  return Array.from({ length: steps + 1 }, (_, i) => (first + i) * step);
}

// A point is [trials, mistakes, rolling error]; `column` picks what is drawn against trials.
export function chart(title, width, curves, column, least, format) {
  const points = curves.flatMap((curve) => curve.points);
  if (!points.length) return none("No trials yet");
  const { height, left, right, top, bottom } = CHART;
  const trials = points.map((point) => point[0]);
  const xs = ticks(Math.min(...trials), Math.max(...trials), 1, width < 420 ? 3 : 5);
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

export function short(value) {
  return value < 1e5 ? count(value) : value.toLocaleString("en", { notation: "compact", maximumFractionDigits: 3 });
}

// A vertex in the middle of its neighbours. A labelled one has its class's colour, and a reason has a heavier edge.
export function neighbourhood(around, width, classes, reasons) {
  const height = 280;
  const paint = (label) => (label === null ? "open" : colour(Math.max(0, classes.indexOf(label)) % 40));
  const places = new Map([[around.vertex, [width / 2, height / 2]]]);
  around.neighbours.forEach(({ vertex }, place, all) => {
    const angle = (2 * Math.PI * place) / all.length;
    places.set(vertex, [width / 2 + Math.min(170, width / 2 - 62) * Math.sin(angle), height / 2 - 112 * Math.cos(angle)]);
  });
  const line = (a, b, kind) => {
    const [[x1, y1], [x2, y2]] = [places.get(a), places.get(b)];
    return svg("line", { x1, y1, x2, y2, class: kind });
  };
  const dot = ({ vertex, label }, r) => {
    const [cx, cy] = places.get(vertex);
    const side = Math.abs(cx - width / 2) < 8 ? 0 : Math.sign(cx - width / 2);
    const at = { x: cx + 10 * side, y: cy + (side ? 4 : cy < height / 2 ? -11 : 20), "text-anchor": ["end", "middle", "start"][side + 1] };
    const title = svg("title", {}, label === null ? vertex : `${vertex}: ${label}`);
    const parts = [title, svg("circle", { cx, cy, r }), ...(r < 9 ? [svg("text", at, shortened(vertex, 8))] : [])];
    return svg("a", { href: address(around.graph, vertex), class: paint(label) }, ...parts);
  };
  const seen = [...new Set(around.neighbours.map(({ label }) => label))];
  return [
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Its neighbours" },
      ...around.edges.filter((ends) => ends.every((end) => places.has(end))).map(([a, b]) => line(a, b, "among")),
      ...around.neighbours.map(({ vertex }) => line(around.vertex, vertex, reasons.has(vertex) ? "reason" : "spoke")),
      ...around.neighbours.map((neighbour) => dot(neighbour, 6)),
      dot(around, 10),
    ),
    html("p", { class: "legend" }, ...seen.map((label) =>
      html("small", { class: `key ${paint(label)}` }, shortened(label ?? "no label", 30)))),
  ];
}
