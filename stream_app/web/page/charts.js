// The line charts. Each is made at the width at which it is shown, so that its text keeps its size
// on a phone.

import { colourClass, placeholder, svg } from "./dom.js";
import { compactCount } from "./format.js";

const CHART_HEIGHT = 210;
const MARGIN = { left: 46, right: 26, top: 10, bottom: 22 };
const NARROW_WIDTH = 420;

// About `wanted` round values that cover low to high, at least `minStep` apart.
function ticks(low, high, minStep, wanted = 5) {
  const roughStep = Math.max((high - low) / wanted, minStep);
  const power = 10 ** Math.floor(Math.log10(roughStep));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= roughStep);
  const first = Math.floor(low / step);
  const steps = Math.max(1, Math.ceil(high / step) - first);
  return Array.from({ length: steps + 1 }, (_, index) => (first + index) * step);
}

// One line for each learner's curve, against trials. A point is [trials, mistakes, rolling error],
// from which `yValue` picks what is drawn. `minStep` and `format` are for the vertical axis.
// A learner that was added later begins after the trials that it `missed`.
export function lineChart(curves, { title, width, yValue, minStep, format }) {
  const points = curves.flatMap((curve) => curve.points);
  if (!points.length) return placeholder("No trials yet");
  const trialsOf = ([trials], curve) => curve.missed + trials;
  const allTrials = curves.flatMap((curve) => curve.points.map((point) => trialsOf(point, curve)));
  if (new Set(allTrials).size === 1) {
    const trial = compactCount(allTrials[0]);
    return placeholder(`No history before trial ${trial} is held. The next labels draw the curve.`);
  }
  const xTickCount = width < NARROW_WIDTH ? 3 : 5;
  const xTicks = ticks(Math.min(...allTrials), Math.max(...allTrials), 1, xTickCount);
  const yTicks = ticks(0, Math.max(...points.map(yValue)), minStep);

  const plotWidth = width - MARGIN.left - MARGIN.right;
  const plotHeight = CHART_HEIGHT - MARGIN.top - MARGIN.bottom;
  const x = (value) =>
    MARGIN.left + ((value - xTicks[0]) / (xTicks.at(-1) - xTicks[0])) * plotWidth;
  const y = (value) => CHART_HEIGHT - MARGIN.bottom - (value / yTicks.at(-1)) * plotHeight;

  const gridLines = yTicks.map((value) =>
    svg("line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(value), y2: y(value) }),
  );
  const yLabels = yTicks.map((value) =>
    svg("text", { x: MARGIN.left - 6, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  );
  const xLabels = xTicks.map((value) =>
    svg("text", { x: x(value), y: CHART_HEIGHT - 5, "text-anchor": "middle" }, compactCount(value)),
  );
  const lines = curves.map((curve, index) => {
    const path = curve.points.map((point) => [x(trialsOf(point, curve)), y(yValue(point))]);
    const name = svg("title", {}, curve.totals.learner);
    const line = svg("polyline", { points: path.join(" ") });
    const endDot = path.slice(-1).map(([cx, cy]) => svg("circle", { cx, cy, r: 3 }));
    return svg("g", { class: colourClass(index) }, name, line, ...endDot);
  });
  const attributes = { viewBox: `0 0 ${width} ${CHART_HEIGHT}`, role: "img", "aria-label": title };
  return svg("svg", attributes, ...gridLines, ...yLabels, ...xLabels, ...lines);
}
