// The ranking, and the queue in which a person gives verdicts.

import { address, ask, byId, clock, decimal, html, none, shortened, show, table, user, vertexLink } from "./dom.js";

const LISTED = 50;
const REST_PER_WORK = 5; // a ranking is asked for again only after this many times as long as it took

let state, lists, fetching, again = 0;
let verdicts = []; // given here, which a replica may not have seen yet
let skipped = new Set();
let redraw = () => {};

const positive = () => state.details?.settings.positive;
const classes = () => Object.entries(state.details?.classes ?? {}).sort((a, b) => b[1] - a[1]).map(([label]) => label);

// The verdicts that have a key: the positive class first, and always some way to say no.
function choices() {
  const labels = [...new Set([positive() ?? [], classes()].flat())];
  return (labels.length === 1 ? [labels[0], `not ${labels[0]}`] : labels).slice(0, 9);
}

function waiting() {
  const listed = byId("queue-source").value === "suggested" ? lists?.suggested : lists?.ranked.map(([vertex]) => vertex);
  return (listed ?? []).filter((vertex) => !skipped.has(vertex) && !verdicts.includes(vertex));
}

async function fetchLists() {
  const { key: graph, applied } = state.graph;
  const [label, source] = [byId("rank-label").value, byId("queue-source").value];
  const about = JSON.stringify([graph, label, source]);
  if (fetching || (lists?.about === about && (lists.applied === applied || performance.now() < again))) return;
  const start = performance.now();
  fetching = true;
  try {
    const ranked = classes().length ? (await ask("graphs/-/rank", { graph, label, k: LISTED })).vertices : [];
    const suggested = source === "suggested" ? (await ask("graphs/-/suggest", { graph, k: 10 })).vertices : [];
    if (state.graph.key === graph) lists = { about, graph, applied, ranked, suggested, at: Date.now() / 1000 };
  } catch (error) {
    lists = { about, graph, ranked: [], suggested: [], fault: error.message };
  }
  again = performance.now() + REST_PER_WORK * (performance.now() - start);
  fetching = false;
  draw();
}

function drawRanking(vertices, note, empty) {
  const rows = vertices.map(([vertex, score], place) => [`${place + 1}`, vertexLink(state.graph.key, vertex), decimal(score)]);
  show("ranking-note", ...note);
  show("ranking", table(["", "vertex", "score"], rows, (column) => column !== 1, empty));
}

function draw() {
  const { graph, answers, writable } = state;
  byId("rank-label").hidden = byId("queue-source").hidden = !answers;
  byId("other-verdict").hidden = !writable;
  if (!answers) {
    const [at, ranking] = graph.ranking ?? [];
    const asked = graph.suggestions?.[1].vertices ?? [];
    drawRanking(ranking?.vertices ?? [], ranking ? [user(ranking.label), ` at ${clock(at)}`] : [], "Send a rank event to see one here.");
    show("verdicts", none("Verdicts need spinestream serve --broker --allow-writes."));
    return show("queue", table(["suggested"], asked.map((vertex) => [vertexLink(graph.key, vertex)]), undefined, ""));
  }
  const ranked = lists?.ranked.filter(([vertex]) => !verdicts.includes(vertex)) ?? [];
  drawRanking(ranked, [lists?.at ? `at ${clock(lists.at)}` : ""], lists ? (lists.fault ?? "Nothing to rank yet") : "Ranking…");
  const [next, ...later] = waiting();
  const button = (key, text) => html("button", { "data-key": key }, html("kbd", {}, key), ` ${shortened(text, 30)}`);
  const keys = [...choices().map((label, place) => button(`${place + 1}`, label)), button("s", "skip"), button("u", "undo")];
  show("verdicts", ...(writable ? keys : [none("Read-only. To record verdicts, start the server with --allow-writes.")]));
  show(
    "queue",
    next === undefined ? none("Nothing is waiting") : html("p", { id: "next" }, "Next: ", html("b", {}, vertexLink(graph.key, next))),
    html("p", { class: "legend" }, ...later.slice(0, 12).map((vertex) => vertexLink(graph.key, vertex))),
  );
}

async function record(vertex, label) {
  const graph = state.graph.key;
  const mark = (decided) => (verdicts = decided ? [...verdicts, vertex] : verdicts.filter((other) => other !== vertex));
  mark(label !== null);
  moveOn(label === null ? vertex : undefined);
  try {
    await ask("graphs/-/events", { graph }, { type: "label", vertex, label });
    show("recorded", user(vertex), ...(label === null ? [" has no label again"] : [" is recorded as ", user(label)]));
  } catch (error) {
    mark(label === null);
    show("recorded", html("b", {}, "Not recorded: "), error.message);
  }
  redraw();
}

function moveOn(vertex = waiting()[0]) {
  location.replace(address(state.graph.key, vertex));
  draw();
}

// A verdict is for the vertex that is being looked at, or else for the next in the queue.
function judge(label) {
  const vertex = state.vertex ?? waiting()[0];
  if (vertex !== undefined && label) record(vertex, label);
}

function press(key) {
  if (!state?.writable || byId("graph").hidden) return;
  if (key === "u" && verdicts.length) record(verdicts.at(-1), null);
  else if (key === "s") skipped.add(state.vertex ?? waiting()[0]), moveOn();
  else if (/^[1-9]$/.test(key)) judge(choices()[key - 1]);
}

export function startQueue(refresh) {
  redraw = refresh;
  addEventListener("keydown", (event) => {
    if (!(event.target.matches("input, select") || event.repeat || event.ctrlKey || event.metaKey || event.altKey)) press(event.key);
  });
  byId("verdicts").addEventListener("click", (event) => press(event.target.closest("button")?.dataset.key));
  byId("other-verdict").addEventListener("submit", (event) => {
    event.preventDefault();
    judge(event.target.elements.label.value);
    event.target.reset();
  });
  for (const id of ["rank-label", "queue-source"]) byId(id).addEventListener("change", refresh);
}

// `place` gives the vertex in the address as it is now, which a key may have changed since the last drawing.
export function drawQueue(next, place) {
  if (state?.graph.key !== next.graph.key) {
    [lists, verdicts, skipped] = [undefined, [], new Set()];
    show("recorded");
  }
  state = { ...next, get vertex() { return place()[1]; } };
  const select = byId("rank-label");
  const chosen = select.value;
  const labels = state.details?.settings.labelling === "positive-only" ? [positive()] : [positive() ?? [], classes().sort()].flat();
  show("rank-label", ...[...new Set(labels)].map((label) => html("option", { value: label }, shortened(label, 30))));
  if (labels.includes(chosen)) select.value = chosen;
  draw();
  if (state.answers) fetchLists();
}
