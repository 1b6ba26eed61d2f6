// Draws /state once a second. The address is #GRAPH or #GRAPH/VERTEX.

import { address, ask, byId, clock, count, html, show, table, user } from "./dom.js";
import { drawVertex } from "./lookup.js";
import { drawQueue, startQueue } from "./queue.js";
import { causes, drawScores } from "./scores.js";

let drawnAt = null;

function place() {
  const parts = location.hash ? location.hash.slice(1).split("/") : [];
  return parts.map((part) => new URLSearchParams(`p=${part.replaceAll("+", "%2B").replaceAll("&", "%26")}`).get("p"));
}

function absence({ deleted, hint }, name) {
  if (name !== undefined) {
    const words = deleted ? ["The graph ", user(name), " has been deleted."] : ["No graph named ", user(name), " has been heard of."];
    return [html("p", {}, ...words)];
  }
  return [html("p", {}, "No graph yet."), ...(hint ? [html("p", {}, "This makes one:"), html("code", {}, hint)] : [])];
}

function draw(state) {
  const { source, graphs, graph, strays, unheard, rejections } = state;
  const [name, vertex] = place();
  show("source", source, ` · ${clock(state.now)}`);
  show("graphs", ...graphs.map((other) =>
    html("a", { href: address(other.key), "aria-current": other.key === graph?.key }, user(other.key))));
  show("unheard", ...unheard.map((other) => html("p", {}, "Nothing has come from ", user(other), "; check --graph.")));
  byId("empty").hidden = Boolean(graph);
  byId("graph").hidden = !graph;
  if (graph) {
    if (name === undefined) history.replaceState(null, "", address(graph.key));
    drawScores(graph, state.now);
    drawQueue(state, place);
    drawVertex(state, vertex);
  } else {
    show("empty", ...absence(state, name));
  }
  byId("all").hidden = !strays.length;
  show("all-count", `${count(rejections.count)} rejected in all`);
  const rows = strays.map((stray) => [stray.graph === null ? "none named" : user(stray.graph), html("div", {}, ...causes(stray))]);
  show("all-rejected", table(["graph", "cause"], rows));
}

async function refresh() {
  const asked = location.hash;
  const state = await ask("state", { graph: place()[0] }).catch((error) => error);
  if (asked !== location.hash) return;
  const failed = state instanceof Error;
  byId("login").hidden = state.status !== 401;
  let trouble = state.trouble && `${state.trouble}. These figures may be stale.`;
  if (failed && state.status !== 401) {
    const why = state.status ? state.message : "The server does not answer";
    trouble = `${why}.${drawnAt ? ` These figures are stale: they are from ${clock(drawnAt)}.` : ""}`;
  }
  show("trouble", trouble ?? "");
  byId("trouble").hidden = !trouble;
  document.body.classList.toggle("stale", Boolean(trouble));
  if (!failed) {
    drawnAt = state.now;
    draw(state);
  }
}

function onSubmit(id, act) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    act(event.target.elements[0].value);
  });
}

onSubmit("look-up", (vertex) => (location.hash = address(place()[0], vertex || undefined)));
onSubmit("login", (token) => sessionStorage.setItem("token", token.replace(/[^ -~]/g, "").trim()) || refresh());
byId("class-filter").addEventListener("input", refresh);
addEventListener("hashchange", refresh);
startQueue(refresh);
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
