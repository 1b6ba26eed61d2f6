// What a graph's outputs say: scores, predictions, alerts, the spine and rejections.

import { chart, short } from "./charts.js";
import { ago, byId, clock, colour, count, counted, decimal, html, none, percent, show, table, user, vertexLink } from "./dom.js";

const CLASSES_DRAWN = 300;

const key = (curve, place) => html("span", { class: `key ${colour(place)}` }, curve.totals.learner);

function learnerCard(curve, place, served) {
  const { totals } = curve;
  const cases = totals.confirmed;
  const [figure, unit, ...lines] = cases
    ? [percent(cases.in_top_tenth, 0), " in the top tenth", `of ${counted(cases.cases, "confirmed case")}, just before each`]
    : [
        percent(totals.window_mistakes / totals.window_trials),
        " rolling",
        `${counted(totals.mistakes, "mistake")} in ${counted(totals.trials, "trial")}`,
        `${count(totals.abstained)} abstained, ${counted(totals.corrections, "correction")}`,
      ];
  return html(
    "div",
    { class: "learner" },
    html("span", {}, key(curve, place), html("small", {}, totals.learner === served ? " served" : "")),
    html("span", {}, html("b", {}, figure), html("small", {}, unit)),
    ...lines.map((line) => html("small", {}, line)),
  );
}

// Every class can be found. Where there are too many to draw, the rarest come first.
function drawClasses(curves) {
  const wanted = byId("class-filter").value.toLowerCase();
  const scores = curves.map((curve) => new Map(curve.totals.classes.map((score) => [score.label, score])));
  const all = [...(scores[0]?.values() ?? [])];
  const listed = all.filter(({ label }) => label.toLowerCase().includes(wanted)).reverse().slice(0, CLASSES_DRAWN);
  const rows = listed
    .toSorted((a, b) => a.label.localeCompare(b.label, "en", { numeric: true }))
    .map(({ label, trials }) => [
      user(label),
      count(trials),
      ...scores.map((own) => `${percent(own.get(label)?.precision, 0)} / ${percent(own.get(label)?.recall, 0)}`),
    ]);
  byId("class-filter").hidden = all.length <= 10 && !wanted;
  show("classes-note", `precision / recall${rows.length < all.length ? `, ${count(rows.length)} of ${count(all.length)}` : ""}`);
  show("classes", table(["class", "trials", ...curves.map(key)], rows, (column) => column > 0));
}

function drawPredictions({ key: graph, predictions, served }) {
  const several = (pairs, format) => html("span", {}, ...pairs.map(([a, b]) => html("div", {}, ...format(a, b))));
  const columns = [
    ["time", (_, at) => clock(at), true],
    ["id", ({ id }) => id && user(id)],
    ["vertex", ({ vertex }) => vertexLink(graph, vertex)],
    ["label", ({ label, score }) => (label === null ? none(Number.isFinite(score) ? "open" : "abstained") : user(label))],
    ["score", ({ score }) => score !== undefined && decimal(score), true],
    ["basis", ({ basis }) => basis],
    ["source", ({ source }) => source !== null && vertexLink(graph, source)],
    ["top", ({ top }) => top && several(top, (label, chance) => [user(label), ` ${chance.toFixed(2)}`])],
    ["by", ({ by }) => several(Object.entries(by), (learner, label) => [`${learner}: `, label === null ? "–" : user(label)])],
  ].filter(([, cell]) => predictions.some(([at, answer]) => cell(answer, at)));
  const rows = predictions.map(([at, answer]) => columns.map(([, cell]) => cell(answer, at) || "–"));
  show("served", served ? `from ${served}` : "");
  show("answers", table(columns.map(([name]) => name), rows, (column) => columns[column][2]));
}

// One row for each cause, which opens to show its latest cases.
export function causes(rejections) {
  if (!rejections.causes.length) return [none("None seen")];
  return rejections.causes.map((cause) => {
    const rows = cause.latest.map(([at, reason, where]) => [clock(at), reason, where]);
    const summary = html("summary", {}, html("b", { class: "number" }, `${count(cause.count)} × `), cause.latest[0][1]);
    const open = [...document.querySelectorAll("details[open]")].some((part) => part.dataset.cause === cause.cause);
    const attributes = { "data-cause": cause.cause, ...(open && { open: "" }) };
    return html("details", attributes, summary, table(["time", "reason", "where"], rows, (column) => column === 0));
  });
}

export function drawScores(graph, now) {
  const { curves, size, updates, rejections } = graph;
  const parts = size ? [counted(size[0], "vertex", "vertices"), counted(size[1], "edge"), counted(size[2], "component")] : [];
  const heard = `latest at ${clock(graph.heard)}, ${ago(now - graph.heard)}`;
  const positivesAlone = curves.some((curve) => curve.totals.confirmed);
  const shown = positivesAlone ? curves.filter((curve) => curve.totals.confirmed) : curves;
  show("name", user(graph.key));
  show("size", [...parts, `${counted(graph.applied, "event")} applied`, heard].join(" · "));
  show("warnings", ...curves.flatMap((curve) => curve.totals.warnings ?? []).map((text) => html("p", {}, text)));
  show("learners", ...shown.map((curve, place) => learnerCard(curve, place, graph.served)));
  byId("charts").hidden = byId("classes").parentNode.hidden = positivesAlone;
  const width = byId("rolling").clientWidth || 560;
  show("window", curves.length ? `over the last ${counted(curves[0].totals.window_trials, "trial")}` : "");
  show("rolling", chart("Rolling error by trial", width, curves, 2, 0.01, (value) => percent(value, 0)));
  show("cumulative", chart("Cumulative mistakes by trial", width, curves, 1, 1, short));
  drawClasses(curves);
  drawPredictions(graph);

  const alerts = graph.alerts.map(([at, { vertex, score, source }]) =>
    [clock(at), vertexLink(graph.key, vertex), source === null ? "–" : vertexLink(graph.key, source), decimal(score)]);
  const calm = "None seen. A graph raises alerts once it has alert_above.";
  show("alerts", table(["time", "vertex", "because of", "score"], alerts, (column) => column % 3 === 0, calm));

  const spines = graph.spines.map((spine) =>
    [spine.how, ...[spine.applied, spine.vertices, spine.edges, spine.components].map(count)]);
  show("updates", `${count(updates.rebuilt)} rebuilt and ${count(updates.patched)} patched seen`);
  show("spines", table(["how", "at event", "vertices", "edges", "components"], spines, (column) => column > 0));
  show("rejected-count", `${count(rejections.count)} seen`);
  show("rejected", ...causes(rejections));
}
