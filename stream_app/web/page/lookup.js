// Fetches all that is known of the card's vertex, and has it drawn.

import { byId, html, placeholder, show } from "./dom.js";
import { countOf, naturalOrder } from "./format.js";
import { getFromGraph } from "./http.js";
import { neighbourhoodDrawing } from "./neighbourhood.js";
import { reasons, reopenedNotice, scoreLine, weightySources } from "./reasons.js";
import { activityRecord, verdictRecord } from "./record.js";

const PARTS = ["score", "reopened", "vertex", "activity", "drawing", "history"];
const NARROW_WIDTH = 380;
const NEIGHBOURS_IF_NARROW = 14; // so that each is far enough from the next to be tapped

// The look-up for the current card: { card, label, fetching, applied }. `label` is the class that
// it explains, and `applied` is the graph's when the vertex was last drawn.
let currentLookup = null;

// Draws the vertex of a card, with the reasons for `label`. `onDrawn` is given the card, the
// vertex's neighbourhood, which is null if there is no such vertex, and whether it is reopened.
export async function drawVertex(state, card, label, onDrawn) {
  const { graph, details, answers: hasApi } = state;
  if (!card) {
    currentLookup = null;
    drawNote("Enter an id, or choose a vertex from a list.");
    return;
  }
  if (!hasApi) {
    drawFromRecentPredictions(graph, card.vertex);
    return;
  }
  if (currentLookup?.card !== card || currentLookup.label !== label) {
    currentLookup = { card, label };
    drawNote("Looking it up…");
  }
  // One request at a time. On a slow network, a busy graph would outdate each before its reply.
  const lookup = currentLookup;
  if (lookup.fetching || lookup.applied === graph.applied) return;
  lookup.fetching = true;
  const isKnownClass = Object.hasOwn(details?.classes ?? {}, label);
  const found = await fetchVertex(graph.key, card.vertex, isKnownClass ? label : undefined);
  lookup.fetching = false;
  if (lookup !== currentLookup) return;

  const { error } = found;
  if (!error) {
    lookup.applied = graph.applied;
    drawFound(found, details);
    onDrawn(card, found.neighbourhood, Boolean(found.prediction.reopened));
  } else if (error.status === 404) {
    lookup.applied = graph.applied;
    drawNote(error.message);
    onDrawn(card, null);
  } else if (lookup.applied === undefined) {
    drawNote(error.status ? error.message : "The server does not answer. Trying again…");
  }
}

const drawingWidth = () => byId("drawing").clientWidth || 400;

async function fetchVertex(graph, id, label) {
  const k = drawingWidth() < NARROW_WIDTH ? NEIGHBOURS_IF_NARROW : undefined;
  try {
    const [prediction, neighbourhood, activity, history] = await Promise.all([
      getFromGraph(graph, "vertex", { id, label }),
      getFromGraph(graph, "neighbours", { id, k }),
      getFromGraph(graph, "activity", { id }),
      getFromGraph(graph, "history", { id }),
    ]);
    return { prediction, neighbourhood, activity, history };
  } catch (error) {
    return { error };
  }
}

function drawNote(text) {
  for (const part of PARTS) show(part);
  show("vertex", html("p", {}, placeholder(text)));
}

// `watch` holds no graph, so it can only show a prediction that a worker has published.
function drawFromRecentPredictions(graph, vertex) {
  const recent = graph.predictions.map(([, prediction]) => prediction);
  const found = recent.find((prediction) => prediction.vertex === vertex);
  if (!found) {
    drawNote(
      "Only the latest predictions can be found here. " +
        "For any vertex, run spinestream serve --broker.",
    );
    return;
  }
  show("score", ...scoreLine(found));
  show("reopened", ...reopenedNotice(found));
  show("vertex", ...reasons(found));
}

function drawFound({ prediction, neighbourhood, activity, history }, details) {
  const positive = details?.settings.positive;
  show("score", ...scoreLine(prediction, positive));
  show("reopened", ...reopenedNotice(prediction));
  show("vertex", ...reasons(prediction, neighbourhood.label));
  show("activity", ...activityRecord(activity, neighbourhood));
  show("history", ...verdictRecord(history, prediction.score_is_probability));

  const others = Object.keys(details?.classes ?? {}).filter((label) => label !== positive);
  const classes = { positive, others: others.sort(naturalOrder) };
  // A reason's path begins at the vertex itself, so its second entry is a neighbour.
  const firstSteps = new Set(weightySources(prediction).map(({ path }) => path[1]));
  const drawing = neighbourhoodDrawing(neighbourhood, drawingWidth(), classes, firstSteps);
  const share = `${neighbourhood.neighbours.length} of ${countOf(neighbourhood.degree, "neighbour")}`;
  show("drawing", html("h3", {}, "Around it", html("small", {}, share)), ...drawing);
}
