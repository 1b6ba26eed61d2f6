// What a graph's outputs say: the learners' scores, predictions, the spine and rejections.

import { lineChart } from "./charts.js";
import { byId, colourClass, html, placeholder, show, table, userText, vertexLink } from "./dom.js";
import {
  compactCount,
  count,
  countOf,
  dateAndTime,
  percent,
  scoreText,
  sinceText,
  timeAgo,
} from "./format.js";

const MAX_CLASSES_DRAWN = 300;
const MAX_CLASSES_WITHOUT_FILTER = 10;

export function drawScores(state) {
  const { graph } = state;
  const { curves } = graph;
  // Where the labels are confirmed cases, mistakes mean nothing, and the cases' ranks are shown.
  const caseCurves = curves.filter((curve) => curve.totals.confirmed);
  const labelsAreCases = caseCurves.length > 0;
  const cardCurves = labelsAreCases ? caseCurves : curves;

  drawTitle(graph, state);
  show("learners", ...cardCurves.map((curve, index) => learnerCard(curve, index, graph)));
  byId("charts").hidden = labelsAreCases;
  byId("classes").parentNode.hidden = labelsAreCases;
  drawCharts(curves);
  drawClasses(curves);
  drawPredictions(graph);
  drawSpine(graph);
  drawRejections(state);
}

function drawTitle({ key, size, applied, heard, curves }, { now, undated }) {
  const facts = [];
  if (size) {
    const [vertices, edges, components] = size;
    facts.push(countOf(vertices, "vertex", "vertices"));
    facts.push(countOf(edges, "edge"));
    facts.push(countOf(components, "component"));
  }
  facts.push(`${countOf(applied, "event")} applied`);
  if (undated) facts.push(`none since it was loaded; the latest was before ${dateAndTime(heard)}`);
  else facts.push(`latest at ${dateAndTime(heard)}, ${timeAgo(now - heard)}`);
  const warnings = curves.flatMap((curve) => curve.totals.warnings ?? []);
  show("name", userText(key));
  show("size", facts.join(" · "));
  show("warnings", ...warnings.map((text) => html("p", {}, text)));
}

// A learner's name, after a dot of its colour.
function learnerName(curve, index) {
  return html("span", { class: `key ${colourClass(index)}` }, curve.totals.learner);
}

function learnerCard(curve, index, { served, best }) {
  const { totals } = curve;
  const { figure, caption, lines } = totals.confirmed
    ? caseFigures(totals.confirmed)
    : mistakeFigures(curve);
  const servedNote = html("small", {}, totals.learner === served ? " served" : "");
  const isBest = totals.learner === best && !totals.confirmed;
  const bestNote = html("strong", {}, isBest ? " · lowest error" : "");
  return html(
    "div",
    { class: "learner" },
    html("span", {}, learnerName(curve, index), servedNote, bestNote),
    html("span", {}, html("b", {}, figure), html("small", {}, caption)),
    ...lines.map((line) => html("small", {}, line)),
  );
}

function caseFigures(confirmed) {
  return {
    figure: percent(confirmed.in_top_tenth, 0),
    caption: " in the top tenth",
    lines: [`of ${countOf(confirmed.cases, "confirmed case")}, just before each`],
  };
}

function mistakeFigures({ totals, missed }) {
  return {
    figure: percent(totals.window_mistakes / totals.window_trials),
    caption: ` error in the last ${countOf(totals.window_trials, "trial")}`,
    lines: [
      `${countOf(totals.mistakes, "mistake")} in ${countOf(totals.trials, "trial")}`,
      `${count(totals.abstained)} abstained, ${countOf(totals.corrections, "correction")}`,
      ...(missed ? [`added after trial ${count(missed)}, so its totals are not comparable`] : []),
    ],
  };
}

function drawCharts(curves) {
  const width = byId("rolling").clientWidth || 560;
  const rolling = lineChart(curves, {
    title: "Rolling error by trial",
    width,
    yValue: ([, , rollingError]) => rollingError,
    minStep: 0.01,
    format: (value) => percent(value, 0),
  });
  // A learner that missed the first trials has missed their mistakes, which are the most frequent.
  const late = curves.filter((curve) => curve.missed).map((curve) => curve.totals.learner);
  const fromTheStart = curves.map((curve) => (curve.missed ? { ...curve, points: [] } : curve));
  const cumulative = lineChart(fromTheStart, {
    title: "Cumulative mistakes by trial",
    width,
    yValue: ([, mistakes]) => mistakes,
    minStep: 1,
    format: compactCount,
  });
  const windowTrials = Math.max(...curves.map((curve) => curve.totals.window_trials));
  show("window", curves.length ? `over the last ${countOf(windowTrials, "trial")}` : "");
  const leftOut = late.length ? `, without ${late.join(", ")}, added later` : "";
  show("cumulative-note", `by trial${leftOut}`);
  show("rolling", rolling);
  show("cumulative", cumulative);
}

// If there are too many classes to draw, the rarest are drawn, and the filter finds any other.
function drawClasses(curves) {
  const filter = byId("class-filter").value.toLowerCase();
  const classes = curves[0]?.totals.classes ?? []; // the commonest first
  const matching = classes.filter(({ label }) => label.toLowerCase().includes(filter));
  const drawn = matching.reverse().slice(0, MAX_CLASSES_DRAWN);
  drawn.sort((a, b) => a.label.localeCompare(b.label, "en", { numeric: true }));

  const scoresOfLearners = curves.map(
    (curve) => new Map(curve.totals.classes.map((score) => [score.label, score])),
  );
  const precisionAndRecall = (score) =>
    `${percent(score?.precision, 0)} / ${percent(score?.recall, 0)}`;
  const rows = drawn.map(({ label, trials }) => [
    userText(label),
    count(trials),
    ...scoresOfLearners.map((scores) => precisionAndRecall(scores.get(label))),
  ]);

  const header = ["class", "trials", ...curves.map(learnerName)];
  const share =
    drawn.length < classes.length ? `, ${count(drawn.length)} of ${count(classes.length)}` : "";
  byId("class-filter").hidden = classes.length <= MAX_CLASSES_WITHOUT_FILTER && !filter;
  show("classes-note", `precision / recall${share}`);
  show("classes", table(header, rows, { isNumber: (column) => column > 0 }));
}

// Each column's `cell` takes a prediction and its time, and gives a falsy value if it is empty.
function predictionColumns(graph) {
  const stacked = (lines) => html("span", {}, ...lines.map((parts) => html("div", {}, ...parts)));

  function labelCell({ label, score }) {
    if (label !== null) return userText(label);
    return placeholder(Number.isFinite(score) ? "open" : "abstained");
  }

  function scoreCell({ score, score_is_probability: isProbability }) {
    return score !== undefined && scoreText(score, isProbability);
  }

  function topCell({ top }) {
    return top && stacked(top.map(([label, chance]) => [userText(label), ` ${chance.toFixed(2)}`]));
  }

  function byCell({ by }) {
    const line = ([learner, label]) => [`${learner}: `, label === null ? "–" : userText(label)];
    return stacked(Object.entries(by).map(line));
  }

  return [
    { name: "time", cell: (_, at) => dateAndTime(at), isNumber: true },
    { name: "id", cell: ({ id }) => id && userText(id) },
    { name: "vertex", cell: ({ vertex }) => vertexLink(graph, vertex) },
    { name: "label", cell: labelCell },
    { name: "score", cell: scoreCell, isNumber: true },
    { name: "basis", cell: ({ basis }) => basis },
    { name: "source", cell: ({ source }) => source !== null && vertexLink(graph, source) },
    { name: "top", cell: topCell },
    { name: "by", cell: byCell },
  ];
}

function drawPredictions({ key, predictions, served, since }) {
  const isUsed = ({ cell }) => predictions.some(([at, prediction]) => cell(prediction, at));
  const columns = predictionColumns(key).filter(isUsed);
  const header = columns.map(({ name }) => name);
  const rows = predictions.map(([at, prediction]) =>
    columns.map(({ cell }) => cell(prediction, at) || "–"),
  );
  show("served", served ? `from ${served}` : "");
  const isNumber = (column) => columns[column].isNumber;
  show("answers", table(header, rows, { isNumber, empty: noneSeen(since.predictions) }));
}

function drawSpine({ spines, updates, since }) {
  const header = ["how", "at event", "vertices", "edges", "components"];
  const rows = spines.map((spine) => [
    spine.how,
    count(spine.applied),
    count(spine.vertices),
    count(spine.edges),
    count(spine.components),
  ]);
  const totals = `${count(updates.rebuilt)} rebuilt and ${count(updates.patched)} patched`;
  const isNumber = (column) => column > 0;
  show("updates", `${totals} ${sinceText(since.spines)}`);
  show("spines", table(header, rows, { isNumber, empty: noneSeen(since.spines) }));
}

const noneSeen = (since) => `None seen ${sinceText(since)}`;

function drawRejections({ graph: { rejections }, strays, rejections_trouble: trouble }) {
  const notes = [];
  const unnamed = strays.find((stray) => stray.graph === null)?.count;
  if (unnamed) notes.push(`Not counted here: ${count(unnamed)} that named no graph, shown below.`);
  if (trouble) notes.push(`Malformed input may be missing from this list: ${trouble}.`);
  const notice = html("div", { class: "notice" }, ...notes.map((note) => html("p", {}, note)));
  show("rejected-count", `${count(rejections.count)} ${sinceText(rejections.since)}`);
  show("rejected", notice, ...rejectionCauses(rejections));
}

// One line for each cause, which opens to show its latest examples.
export function rejectionCauses({ causes, since, of_other_causes: ofOtherCauses }) {
  if (!causes.length) return [placeholder(noneSeen(since))];
  const openDetails = [...document.querySelectorAll("details[open]")];
  const openCauses = new Set(openDetails.map((details) => details.dataset.cause));
  const lines = causes.map((group) => {
    const [, latestReason] = group.latest[0];
    const times = html("b", { class: "number" }, `${count(group.count)} × `);
    const rows = group.latest.map(([at, reason, where]) => [dateAndTime(at), reason, where]);
    const examples = table(["time", "reason", "where"], rows, {
      isNumber: (column) => column === 0,
    });
    const attributes = { "data-cause": group.cause };
    if (openCauses.has(group.cause)) attributes.open = ""; // it stays open across a redraw
    return html("details", attributes, html("summary", {}, times, latestReason), examples);
  });
  if (!ofOtherCauses) return lines;
  return [html("p", {}, `${count(ofOtherCauses)} had older causes, no longer listed.`), ...lines];
}
