// A vertex's score, and why it has it.

import { html, placeholder, tag, userText, vertexLink } from "./dom.js";
import { countOf, decimal, scoreName, scoreText } from "./format.js";

const MAX_SENTENCE = 200;
const LEAST_SHARE = 0.0005; // a smaller one would be shown as zero
const SLIGHT_SOURCES_SHOWN = 3;
const BASIS_TEXT = {
  graph: "from the graph",
  features: "from its features alone",
};

const signed = (value) => `${value < 0 ? "−" : "+"}${decimal(Math.abs(value))}`;

// Whether the answer is only the vertex's own label.
const repeatsLabel = ({ basis, reasons: why }) =>
  basis === "known" || "known" in (why?.parts ?? {});

// The score for the class that the reasons explain, or without reasons, for the positive class.
export function scoreLine(prediction, positive) {
  const { reasons: why, top } = prediction;
  const score = why
    ? Object.values(why.parts).reduce((sum, part) => sum + part, 0)
    : prediction.score;
  if (!Number.isFinite(score) || repeatsLabel(prediction)) return [];
  const isProbability = prediction.score_is_probability ?? Boolean(top);
  const label = why?.label ?? positive;
  const subject = label ? [userText(label, 30), " "] : [];
  return [
    html("small", {}, ...subject, `${scoreName(isProbability)} `),
    html("b", {}, scoreText(Math.max(0, score), isProbability)),
  ];
}

// What has changed since a reopened vertex was cleared.
export function reopenedNotice({ reopened, score_is_probability: isProbability }) {
  if (!reopened) return [];
  const changes = [
    [reopened.new_cases, "new confirmed case near it", "new confirmed cases near it"],
    [reopened.new_neighbours, "new neighbour"],
    [reopened.new_interactions, "new interaction"],
  ]
    .filter(([number]) => number > 0)
    .map((change) => countOf(...change));
  if (reopened.features_changed) changes.push("changed features");

  const parts = [tag("reopened"), " It was cleared as ", userText(reopened.label)];
  const scoreThen = reopened.score_when_cleared;
  if (scoreThen !== null) parts.push(` at ${scoreText(scoreThen, isProbability)}`);
  parts.push(changes.length ? `. Since then: ${changes.join(", ")}.` : ".");
  return [html("p", {}, ...parts)];
}

// The facts and the labelled vertices that weigh most on the score, a sentence for each.
// `storedLabel` is the vertex's own label. Under positive-only, a prediction leaves out a clear.
export function reasons(prediction, storedLabel = null) {
  const answer = answerText(prediction, storedLabel);
  if (!prediction.reasons || repeatsLabel(prediction))
    return [html("h3", {}, "Why"), html("p", {}, ...answer)];
  const { label, parts, details = [] } = prediction.reasons;

  const facts = details
    .filter(({ name, share }) => name !== "other" && Math.abs(share) >= LEAST_SHARE)
    .toSorted((a, b) => b.share - a.share)
    .map(({ text, share }) => reason([userText(text, MAX_SENTENCE)], share));
  const links = weightySources(prediction).map((source) =>
    reason(sourceText(prediction.graph, source), source.weight),
  );
  const terms = Object.entries(parts).map(([name, value]) => `${name} ${signed(value)}`);

  const drawn = [
    html("h3", {}, "Why ", userText(label, 30), html("small", {}, "and how much each adds")),
  ];
  if (facts.length) drawn.push(html("ul", { class: "reasons" }, ...facts));
  if (facts.length && links.length) drawn.push(html("h3", {}, "Labels that weigh on it"));
  if (links.length) drawn.push(html("ul", { class: "reasons" }, ...links));
  if (!facts.length && !links.length) drawn.push(placeholder("No one fact or label weighs on it"));
  drawn.push(html("p", {}, html("small", {}, ...answer, ` In all: ${terms.join(", ")}.`)));
  return drawn;
}

// Where many labels agree, no one of them weighs much, and then the first few stand for them all.
export function weightySources({ reasons: why }) {
  const sources = why?.sources ?? [];
  const weighty = sources.filter(({ weight }) => Math.abs(weight) >= LEAST_SHARE);
  return weighty.length ? weighty : sources.slice(0, SLIGHT_SOURCES_SHOWN);
}

function reason(sentence, share) {
  const effect = share < 0 ? "lowers" : "raises";
  const figure = html("span", { class: `number ${effect}` }, signed(share));
  return html("li", {}, html("span", {}, ...sentence), figure);
}

function sourceText(graph, { vertex, label, path }) {
  const subject = [vertexLink(graph, vertex), " is ", userText(label, 30)];
  if (!path.length) return [...subject, ", far away"];
  if (path.length === 1) return subject;
  const between = path.slice(1, -1).map((step) => vertexLink(graph, step));
  if (!between.length) return [...subject, ", linked directly"];
  const steps = between.flatMap((link) => [" and ", link]).slice(1);
  return [...subject, ", linked through ", ...steps];
}

function answerText({ label, basis, confidence, score, reopened }, storedLabel) {
  if (reopened) return ["It is open again."];
  if (basis === "known" || (label === null && storedLabel !== null)) {
    return ["It has its own label, ", userText(label ?? storedLabel), "."];
  }
  if (label === null)
    return [Number.isFinite(score) ? "It is open." : "There is nothing to go on."];
  const parts = ["Predicted ", userText(label)];
  if (basis in BASIS_TEXT) parts.push(` ${BASIS_TEXT[basis]}`);
  if (Number.isFinite(confidence)) parts.push(`, with confidence ${decimal(confidence)}`);
  return [...parts, "."];
}
