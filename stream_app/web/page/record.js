// What is on record of a vertex: its interactions and features, and the verdicts on it.

import { html, placeholder, table, userText, vertexLink } from "./dom.js";
import { count, eventTime, scoreText, shortened } from "./format.js";

const MAX_FEATURES = 12;
const MAX_NOTE = 1000;

function numberText(value) {
  const isTiny = value !== 0 && Math.abs(value) < 0.01;
  if (isTiny) return value.toPrecision(2);
  return value.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
}

export function activityRecord({ graph, interactions, totals }, { features }) {
  const heading = html("h3", {}, "What it did");
  if (!totals.length) return [heading, placeholder("No interactions"), featureList(features)];
  // One feature gets a column: the amount, if there is one.
  const names = totals.flatMap((total) => Object.keys(total.features));
  const feature = names.includes("amount") ? "amount" : names[0];
  return [
    heading,
    totalTable(totals, feature),
    featureList(features),
    html("h3", {}, "Latest interactions"),
    html("div", { class: "scrolls" }, interactionTable(graph, interactions, feature)),
  ];
}

const relationCell = (relation) => (relation === null ? "–" : userText(relation, 20));
const featureHeader = (feature) => (feature === undefined ? [] : [userText(feature, 20)]);

function totalTable(totals, feature) {
  const rows = totals.map(({ direction, relation, count: times, features }) => {
    const row = [direction === "out" ? "sent" : "received", relationCell(relation), count(times)];
    if (feature === undefined) return row;
    return [...row, Object.hasOwn(features, feature) ? numberText(features[feature].total) : "–"];
  });
  const header = ["in all", "relation", "times", ...featureHeader(feature)];
  return table(header, rows, { isNumber: (column) => column > 1 });
}

function interactionTable(graph, interactions, feature) {
  const rows = interactions.map((interaction) => {
    const { time, relation, features } = interaction;
    const when = html("small", {}, eventTime(time));
    const row = [when, relationCell(relation), partnerCell(graph, interaction)];
    if (feature === undefined) return row;
    return [...row, Object.hasOwn(features, feature) ? numberText(features[feature]) : "–"];
  });
  const header = ["time (UTC)", "relation", "with", ...featureHeader(feature)];
  const empty = "None that this server has kept since it started";
  return table(header, rows, { isNumber: (column) => column === 3, empty });
}

function partnerCell(graph, { direction, partner, partner_label: label }) {
  const parts = [direction === "out" ? "→ to " : "← from ", vertexLink(graph, partner)];
  if (label !== null) parts.push(" ", html("small", {}, userText(label, 20)));
  return html("span", {}, ...parts);
}

function featureList(features) {
  const entries = Object.entries(features);
  const valueText = (value) =>
    typeof value === "number" ? Number(value.toPrecision(6)) : shortened(value, 30);
  const texts = entries
    .slice(0, MAX_FEATURES)
    .map(([name, value]) => `${shortened(name, 30)} = ${valueText(value)}`);
  if (entries.length > MAX_FEATURES) texts.push(`and ${entries.length - MAX_FEATURES} more`);
  return html("p", { class: "legend" }, ...texts.map((text) => html("small", {}, text)));
}

// The newest comes first.
export function verdictRecord({ labels }, isProbability) {
  if (!labels.length) return [html("h3", {}, "Verdicts"), placeholder("None on record")];
  const heading = html("h3", {}, "Verdicts", html("small", {}, "newest first, in UTC"));
  const lines = labels.toReversed().map((entry) => verdictLine(entry, isProbability));
  return [heading, html("ul", {}, ...lines)];
}

function verdictLine({ label, by, note, time, score }, isProbability) {
  const parts = [label === null ? "withdrawn" : html("b", {}, userText(label))];
  if (by) parts.push(" by ", userText(by));
  if (time !== null) parts.push(html("small", {}, ` · ${eventTime(time)}`));
  if (score !== null) parts.push(html("small", {}, ` · scored ${scoreText(score, isProbability)}`));
  if (note) parts.push(html("q", {}, userText(note, MAX_NOTE)));
  return html("li", {}, ...parts);
}
