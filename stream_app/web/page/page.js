// The page's entry point. It fetches /state once a second, and draws it.
//
//   review.js         the review card, and what its keys do
//   verdicts.js       which key gives which label, and sending a label
//   queue.js          the ranking, and the order of review
//   alerts.js         the vertices above the alert threshold, and which of them are new
//   lookup.js         fetching the card's vertex, which the next three draw
//   reasons.js        its score, and why it has it
//   record.js         its interactions and its verdicts
//   neighbourhood.js  its neighbours
//   focus.js          where the keyboard and the screen go
//   scores.js         learners' scores, predictions, the spine and rejections
//   charts.js         the line charts
//   address.js, http.js, dom.js, format.js    the URL, requests, elements and text

import { address, currentAddress } from "./address.js";
import { byId, html, show, table, userText } from "./dom.js";
import { focusCard, startFocus } from "./focus.js";
import { count, countOf, dateAndTime, sinceText } from "./format.js";
import { getState, hasToken, setToken } from "./http.js";
import { drawReview, startReview } from "./review.js";
import { drawScores, rejectionCauses } from "./scores.js";

const REFRESH_MS = 1000;

let currentAt = null; // when the figures were last known to be current, by the server's clock

async function refresh() {
  const hashWhenAsked = location.hash;
  const sentToken = hasToken();
  let state;
  let error;
  try {
    state = await getState(currentAddress().graph);
  } catch (caught) {
    error = caught;
  }
  if (location.hash !== hashWhenAsked) return;

  const needsToken = error?.status === 401;
  byId("login").hidden = !needsToken;
  show("login-error", needsToken && sentToken ? "That is not this server's token." : "");
  if (error) {
    drawBanner(needsToken ? "" : failureMessage(error));
    return;
  }
  currentAt = state.trouble ? state.current_at : state.now;
  drawBanner(state.trouble ? `${state.trouble}. These figures may be stale: ${staleness()}.` : "");
  draw(state);
}

function staleness() {
  if (!currentAt) return "they have not been current since this server started";
  return `they were last known to be current at ${dateAndTime(currentAt)}`;
}

function failureMessage(error) {
  const reason = error.status ? error.message : "The server does not answer";
  if (!currentAt && byId("graph").hidden) return `${reason}.`;
  return `${reason}. These figures are stale: ${staleness()}.`;
}

function drawBanner(message) {
  show("trouble", message);
  byId("trouble").hidden = !message;
  document.body.classList.toggle("stale", Boolean(message));
}

function draw(state) {
  const { graph } = state;
  const wantedName = currentAddress().graph;
  drawHeader(state);
  byId("empty").hidden = Boolean(graph);
  byId("graph").hidden = !graph;
  byId("look-up").hidden = !graph;
  if (graph) {
    if (wantedName === undefined) history.replaceState(null, "", address(graph.key));
    drawScores(state);
    drawReview(state);
  } else {
    show("empty", ...noGraphMessage(state, wantedName));
  }
  drawStrayRejections(state);
}

function drawHeader({ source, now, graphs, graph, unheard, unlisted }) {
  const tab = ({ key }) =>
    html("a", { href: address(key), "aria-current": key === graph?.key }, userText(key));
  const warning = (name) =>
    html("p", {}, "Nothing has come from ", userText(name), "; check --graph.");
  show("source", source, ` · ${dateAndTime(now)}`);
  const more = unlisted ? [html("small", {}, `and ${countOf(unlisted, "quieter graph")}`)] : [];
  show("graphs", ...graphs.map(tab), ...more);
  show("unheard", ...unheard.map(warning));
}

function noGraphMessage({ deleted, evicted, hint }, name) {
  if (name === undefined) {
    const advice = hint ? [html("p", {}, "This makes one:"), html("code", {}, hint)] : [];
    return [html("p", {}, "No graph yet."), ...advice];
  }
  if (deleted) return [html("p", {}, "The graph ", userText(name), " has been deleted.")];
  if (evicted) {
    const advice = " is too quiet to be kept here. It shows at its next output, or with --graph.";
    return [html("p", {}, "The graph ", userText(name), advice)];
  }
  return [html("p", {}, "No graph named ", userText(name), " has been heard of.")];
}

// The rejections that belong to no graph that exists.
function drawStrayRejections({ strays, rejections, more_strays: moreStrays }) {
  const rows = strays.map((stray) => [
    stray.graph === null ? "none named" : userText(stray.graph),
    html("div", {}, ...rejectionCauses(stray)),
  ]);
  if (moreStrays) rows.push(["others", `${count(moreStrays)} more`]);
  byId("all").hidden = !strays.length;
  show("all-count", `${count(rejections.count)} rejected in all ${sinceText(rejections.since)}`);
  show("all-rejected", table(["graph", "cause"], rows));
}

// Calls `handle` with the value of the form's first field.
function onSubmit(formId, handle) {
  byId(formId).addEventListener("submit", (event) => {
    event.preventDefault();
    handle(event.target.elements[0].value);
  });
}

onSubmit("look-up", (vertex) => {
  location.hash = address(currentAddress().graph, vertex || undefined);
  byId("look-up").reset();
  focusCard();
});
onSubmit("login", (token) => {
  setToken(token);
  refresh();
});
byId("class-filter").addEventListener("input", refresh);
addEventListener("hashchange", refresh);
startFocus();
startReview(refresh);

while (true) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
