// One vertex: its answer, the reasons, and its neighbours.

import { neighbourhood } from "./charts.js";
import { ask, byId, counted, decimal, html, none, shortened, show, table, user, vertexLink } from "./dom.js";

const FEATURES_SHOWN = 12;
const BASES = { known: "its own label", graph: "from the graph", features: "from its features alone" };
let shown = null;

function reasonsOf({ graph, reasons }) {
  if (!reasons) return [];
  const signed = (value) => `${value < 0 ? "−" : "+"}${decimal(Math.abs(value))}`;
  const parts = Object.entries(reasons.parts).map(([name, part]) => html("span", { class: "number" }, `${name} ${signed(part)}`));
  const rows = reasons.sources.map(({ vertex, label, weight, path }) => [
    vertexLink(graph, vertex),
    user(label),
    path.length ? html("span", {}, ...path.flatMap((step) => [" → ", user(step)]).slice(1)) : none("far"),
    decimal(weight),
  ]);
  return [
    html("p", { class: "legend" }, html("span", {}, "For ", user(reasons.label), ":"), ...parts),
    table(["labelled vertex", "label", "path", "weight"], rows, (column) => column === 3, "No one label weighs on it"),
  ];
}

function summary(answer) {
  const facts = [BASES[answer.basis] ?? "nothing to go on"];
  if (Number.isFinite(answer.confidence)) facts.push(`confidence ${decimal(answer.confidence)}`);
  if (Number.isFinite(answer.score)) facts.push(`score ${decimal(answer.score)}`);
  const label = answer.label === null ? [] : [": ", user(answer.label)];
  return html("p", {}, html("b", {}, user(answer.vertex), ...label), html("small", {}, ` ${facts.join(" · ")}`));
}

// `watch` holds no graph, so it can only show an answer that it has seen pass.
function drawSeen(graph, vertex) {
  const answer = graph.predictions.find(([, prediction]) => prediction.vertex === vertex)?.[1];
  const advice = none("Only the latest predictions can be found here. For any vertex, run spinestream serve --broker.");
  show("vertex", ...(answer ? [summary(answer), ...reasonsOf(answer)] : [advice]));
  show("drawing");
}

export async function drawVertex({ graph, details, answers }, vertex) {
  if (vertex === undefined) {
    shown = null;
    show("vertex", none("Enter an id, or choose a vertex from a list."));
    return show("drawing");
  }
  if (!answers) return drawSeen(graph, vertex);
  const wanted = JSON.stringify([graph.key, vertex, graph.applied]);
  if (shown === wanted) return;
  shown = wanted;
  try {
    const question = { graph: graph.key, id: vertex };
    const [answer, around] = await Promise.all(["vertex", "neighbours"].map((route) => ask(`graphs/-/${route}`, question)));
    if (shown !== wanted) return;
    const features = Object.entries(around.features);
    const some = features.slice(0, FEATURES_SHOWN).map(([name, value]) =>
      html("small", {}, `${shortened(name, 30)} = ${typeof value === "number" ? +value.toPrecision(6) : shortened(value, 30)}`));
    if (features.length > some.length) some.push(html("small", {}, `and ${features.length - some.length} more`));
    const steps = new Set(answer.reasons?.sources.map(({ path }) => path[1]));
    const classes = Object.keys(details?.classes ?? {}).sort();
    const note = html("small", {}, `${around.neighbours.length} of ${counted(around.degree, "neighbour")}`);
    show("vertex", summary(answer), ...reasonsOf(answer), html("p", { class: "legend" }, ...some));
    show("drawing", ...neighbourhood(around, byId("vertex").clientWidth || 400, classes, steps), note);
  } catch (error) {
    if (shown !== wanted) return;
    if (error.status !== 404) shown = null;
    show("vertex", none(error.message));
    show("drawing");
  }
}
