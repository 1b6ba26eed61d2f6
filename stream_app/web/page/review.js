// The review card: the one vertex that the keys and buttons label. It is the vertex in the address,
// or else the head of the queue. It changes only when the reviewer does something.

import { address, currentAddress } from "./address.js";
import { AlertList } from "./alerts.js";
import { byId, html, placeholder, show, userText, vertexLink } from "./dom.js";
import { focusCard, isTyping } from "./focus.js";
import { count, naturalOrder, shortened } from "./format.js";
import { drawVertex } from "./lookup.js";
import { drawRankMenu, ReviewQueue } from "./queue.js";
import { assignKeys, sendLabel } from "./verdicts.js";

const PAUSE_MS = 300; // between two cards, so that a key struck twice gives one verdict
const UNDO_DEPTH = 1000;

let refreshPage;
let state; // the latest reply from /state
let queue;
let alerts;
let keyLabels = []; // the labels of the keys 1 to 9
let listedClasses = []; // every class, as its button was last drawn
let undoStack = []; // this tab's skips, and its verdicts that were accepted
let card = null;
let notedVertex; // the one that the note was written for
let sending = false;
let pausing = false;
let pauseTimer;

// Sets up the keys and buttons. `refresh` fetches and draws the page's state at once.
export function startReview(refresh) {
  refreshPage = refresh;
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault(); // it would press a button
    const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
    if (!isTyping(event) && !event.repeat && !hasModifier) press(event.key);
  });
  addEventListener("hashchange", () => {
    if (state) draw();
  });
  byId("case").addEventListener("click", (event) => {
    const isDoubleClick = event.detail > 1;
    const { key, classIndex, action } = event.target.closest("button")?.dataset ?? {};
    if (isDoubleClick) return;
    if (key) press(key);
    else if (classIndex) judge(listedClasses[classIndex]);
    else if (action === "unskip") bringBackSkipped();
  });
  byId("pager").addEventListener("click", (event) => {
    queue.turnPage(Number(event.target.dataset.step ?? 0));
    drawReview(state);
  });
  byId("mark-seen").addEventListener("click", () => {
    alerts.markSeen();
    draw();
  });
  byId("analyst").value = localStorage.getItem("analyst") ?? "";
  byId("analyst").addEventListener("input", (event) => {
    localStorage.setItem("analyst", event.target.value);
  });
  byId("other-verdict").addEventListener("submit", (event) => {
    event.preventDefault();
    judge(event.target.elements.label.value);
  });
  for (const menu of ["rank-label", "queue-source"]) {
    byId(menu).addEventListener("change", () => {
      if (card?.fromQueue) card = null;
      queue.showFirstPage();
      drawReview(state);
    });
  }
}

// Takes a new reply from /state.
export async function drawReview(newState) {
  const wasMadeAgain = state?.graph.began !== newState.graph.began;
  const isAnotherGraph = queue?.graph !== newState.graph.key || wasMadeAgain;
  if (isAnotherGraph) {
    queue = new ReviewQueue(newState.graph.key);
    alerts = new AlertList(newState.graph.key);
    keyLabels = [];
    undoStack = [];
    card = null;
    showStatus();
  }
  state = newState;
  keyLabels = assignKeys(keyLabels, state.details);
  drawRankMenu(state.details);
  draw();
  if (hasApi() && (await queue.update(state))) draw();
}

// ---- What the reviewer may do now ----

const hasApi = () => Boolean(state.answers); // `serve` has it, and `watch` does not

function isShowingGraph() {
  return Boolean(state) && currentAddress().graph === queue.graph && !byId("graph").hidden;
}

const canAct = () => isShowingGraph() && hasApi() && !sending;
const canSkip = () => canAct() && card !== null;
const canJudge = () => canSkip() && !pausing && Boolean(state.writable && card.exists);

function canUndo() {
  // A verdict can be undone at once. But an undo puts its vertex in the address, and then the pause
  // holds, so that a key struck twice undoes one verdict.
  const pausingAfterUndo = pausing && currentAddress().vertex !== undefined;
  return canAct() && undoStack.length > 0 && !card?.unconfirmed.size && !pausingAfterUndo;
}

// ---- The card ----

function newCard(vertex, fromQueue) {
  return {
    vertex,
    fromQueue,
    exists: undefined, // unknown until it is drawn
    expect: null, // the label that the reviewer was shown, which is all that a verdict may replace
    stored: null, // the label that it was last seen to have...
    applied: -1, // ...and the graph's `applied` then
    unconfirmed: new Set(), // labels that were sent, and got no answer
    recovered: undefined, // one of those, which has since been seen to be stored
    blocked: undefined, // { label, stored }: a verdict that met a colleague's label
  };
}

function chooseCard() {
  const { vertex } = currentAddress();
  if (vertex !== undefined) {
    if (card?.vertex !== vertex) card = newCard(vertex, false);
    card.fromQueue = false;
  } else if (!card?.fromQueue) {
    const [head] = queue.waiting;
    card = head === undefined ? null : newCard(head, true);
    if (card) queue.showPageOf(head);
  }
  // A note is about one vertex, and must not go with the verdict on another.
  if (card && card.vertex !== notedVertex) {
    notedVertex = card.vertex;
    byId("note").value = "";
  }
}

function unlabelledCount() {
  const labelledCount = Object.values(state.details.classes).reduce((sum, size) => sum + size, 0);
  const [vertexCount] = state.graph.size ?? [];
  return vertexCount - labelledCount;
}

// Where labels change, a ranking goes on to the labelled vertices once there are no others.
function queueHasOnlyUnlabelled() {
  return state.details?.settings.labelling !== "changing" || unlabelledCount() > 0;
}

// `neighbourhood` is null if there is no such vertex.
function onVertexDrawn(drawnCard, neighbourhood, isReopened) {
  if (drawnCard !== card) return;
  const isGone = neighbourhood === null;
  const isSettled = !isGone && neighbourhood.label !== null && !isReopened;
  const isOutdated = isGone || (isSettled && queueHasOnlyUnlabelled());
  const isFirstDrawing = card.exists === undefined;
  if (isFirstDrawing && card.fromQueue && isOutdated) {
    // Someone else dealt with it first. The reviewer has not seen it, so go on to the next.
    queue.labelled.add(card.vertex);
    card = null;
  } else if (isGone) {
    card.exists = false;
  } else {
    const labelWasShown = card.applied >= 0;
    if (!labelWasShown) card.expect = neighbourhood.label;
    card.exists = true;
    noteStoredLabel(card, neighbourhood.label, neighbourhood.applied);
  }
  draw();
}

// The stored label may show that an unconfirmed verdict did arrive.
function noteStoredLabel(someCard, stored, applied) {
  if (applied < someCard.applied) return;
  someCard.stored = stored;
  someCard.applied = applied;
  if (!sending && stored !== someCard.expect && someCard.unconfirmed.has(stored)) {
    noteAccepted(someCard, stored);
    // The card stays. Otherwise a retry that the reviewer is about to make would label the next.
    someCard.recovered = stored;
  }
}

function noteAccepted(judgedCard, label) {
  const { vertex } = judgedCard;
  remember({ vertex, label, previous: judgedCard.expect, unconfirmed: false });
  queue.labelled.add(vertex);
  queue.skipped.delete(vertex);
  judgedCard.expect = label;
  judgedCard.stored = label;
  judgedCard.blocked = undefined;
  judgedCard.recovered = undefined;
  judgedCard.unconfirmed.clear();
  showStatus(userText(vertex), " is recorded as ", userText(label));
}

function remember(action) {
  undoStack.push(action);
  if (undoStack.length > UNDO_DEPTH) undoStack.shift();
}

// Leaves the card for some vertex, or with none given, for the head of the queue.
function moveOn(vertex) {
  card = null;
  pausing = true;
  clearTimeout(pauseTimer);
  pauseTimer = setTimeout(() => {
    pausing = false;
    draw();
  }, PAUSE_MS);
  byId("other-verdict").reset();
  byId("more-classes").open = false;
  history.replaceState(null, "", address(queue.graph, vertex));
  focusCard();
}

// ---- Actions ----

function press(key) {
  if (key === "u") undo();
  else if (key === "s") skip();
  else if (key === "r") replaceColleaguesLabel();
  else if (/^[1-9]$/.test(key)) judge(keyLabels[Number(key) - 1]);
}

// Gives the outcome of `sendLabel`, or undefined if the page has gone to another graph meanwhile.
async function send(event, isRetry) {
  const sendingQueue = queue;
  const { graph } = sendingQueue;
  sending = true;
  showStatus("Sending…");
  draw();
  const by = byId("analyst").value.trim() || undefined;
  const outcome = await sendLabel(graph, { ...event, by }, isRetry);
  sending = false;
  refreshPage();
  if (queue === sendingQueue) return outcome;
  if (outcome.kind !== "accepted") {
    showWarning(
      "Not confirmed",
      "check ",
      vertexLink(graph, event.vertex),
      " in ",
      userText(graph),
    );
  }
  return undefined;
}

async function judge(label) {
  if (!canJudge() || !label) return;
  const judgedCard = card;
  const { vertex, expect } = judgedCard;
  const isAlreadyRecorded = label === judgedCard.recovered && label === judgedCard.stored;
  if (isAlreadyRecorded) {
    moveOn();
    draw();
    return;
  }
  const note = byId("note").value.trim() || undefined;
  const outcome = await send({ vertex, label, expect, note }, judgedCard.unconfirmed.has(label));
  judgedCard.blocked = undefined;
  switch (outcome?.kind) {
    case "accepted":
      noteAccepted(judgedCard, label);
      if (card === judgedCard && isShowingGraph()) moveOn();
      break;
    case "conflict":
      noteConflict(judgedCard, label, outcome);
      break;
    case "unknown":
      judgedCard.unconfirmed.add(label);
      showWarning(
        "Not confirmed",
        outcome.reason,
        ". It is safe to give ",
        userText(vertex),
        " this verdict again.",
      );
      break;
    case "refused":
      showWarning("Not recorded", userText(vertex), ": ", outcome.reason);
      break;
  }
  draw();
}

function noteConflict(judgedCard, label, outcome) {
  const { stored, applied } = outcome;
  const vertexExists = stored !== undefined;
  if (vertexExists) noteStoredLabel(judgedCard, stored, applied);
  let advice = " Press s to move on.";
  if (vertexExists && stored !== label) {
    judgedCard.blocked = { label, stored };
    advice = " Press r to replace that, or s to move on.";
  }
  showWarning("Not recorded", ...conflictText(judgedCard.vertex, outcome), advice);
}

function replaceColleaguesLabel() {
  if (!canJudge() || !card.blocked) return;
  card.expect = card.blocked.stored;
  card.unconfirmed.clear();
  judge(card.blocked.label);
}

function undo() {
  if (!canUndo()) return;
  const action = undoStack.at(-1);
  if (action.isSkip) undoSkip(action);
  else undoVerdict(action);
}

function undoSkip({ vertex }) {
  undoStack.pop();
  queue.skipped.delete(vertex);
  showStatus(userText(vertex), " is back in the queue");
  moveOn(vertex);
  draw();
}

async function undoVerdict(verdict) {
  const { vertex, label, previous } = verdict;
  // Giving back the previous label is no new trial, and its class is no misspelling.
  const event = { vertex, label: previous, expect: label, scored: false, new_class: true };
  const outcome = await send(event, verdict.unconfirmed);
  switch (outcome?.kind) {
    case "accepted":
      undoStack.pop();
      if (previous === null) queue.labelled.delete(vertex);
      showStatus(userText(vertex), " ", ...labelText(previous), " again");
      if (isShowingGraph()) moveOn(vertex);
      break;
    case "conflict":
      undoStack.pop();
      showWarning("Not undone", ...conflictText(vertex, outcome));
      break;
    case "unknown":
      verdict.unconfirmed = true;
      showWarning(
        "Not confirmed",
        outcome.reason,
        ". It is safe to undo the verdict on ",
        userText(vertex),
        " again.",
      );
      break;
    case "refused":
      showWarning("Not undone", userText(vertex), ": ", outcome.reason);
      break;
  }
  draw();
}

function skip() {
  if (!canSkip()) return;
  queue.skipped.add(card.vertex);
  remember({ vertex: card.vertex, isSkip: true });
  showStatus(userText(card.vertex), " is skipped");
  moveOn();
  drawReview(state);
}

function bringBackSkipped() {
  queue.skipped.clear();
  showStatus();
  draw();
}

// ---- Drawing ----

function draw() {
  if (isShowingGraph()) {
    chooseCard();
    drawVertex(state, card, queue.rankedClass, onVertexDrawn);
  }
  byId("verdict-fields").hidden = !state.writable;
  byId("signature").hidden = !state.writable;
  show("card", hasApi() ? cardLine() : html("b", {}, userText(card?.vertex ?? "")));
  show("verdicts", ...buttons());
  drawAllClasses();
  queue.draw(state, card?.vertex);
  alerts.draw(state, queue, card?.vertex);
}

// Why there is no card.
function emptyQueueText() {
  if (queue.error) return ["The ranking failed: ", queue.error, ". Trying again…"];
  if (!queue.isExhausted) return ["Loading…"];
  if (!Object.hasOwn(state.details?.classes ?? {}, queue.rankedClass)) {
    return ["Nothing can be ranked until a vertex has the class. Look one up, and label it."];
  }
  if (queue.skippedCount) {
    const again = html("button", { "data-action": "unskip" }, "Review them");
    return [`Only the ${count(queue.skippedCount)} that you skipped are left. `, again];
  }
  const unranked = unlabelledCount();
  if (unranked > 0) {
    return [
      `The ranking is empty. Not ranked: ${count(unranked)} with a kind, or with no label in reach.`,
      " “Most to learn from” brings up the latter.",
    ];
  }
  return ["Nothing is waiting"];
}

function cardLine() {
  const note = (...parts) => html("p", { class: "none" }, ...parts);
  if (card === null && !pausing) return note(...emptyQueueText());
  if (card?.exists === undefined || pausing) return note("Loading…");
  if (!card.exists) return note("No such vertex, so no verdict");
  const changed = card.stored !== card.expect;
  const status = [changed ? " · meanwhile it " : " · it ", ...labelText(card.stored)];
  return html(
    "p",
    { id: "next" },
    html("b", {}, vertexLink(queue.graph, card.vertex)),
    html("small", { class: changed ? "changed" : "" }, ...status),
  );
}

function buttons() {
  if (!hasApi()) return [placeholder("Verdicts need spinestream serve --broker --allow-writes.")];
  const offered = state.writable ? keyLabels : [];
  const all = offered.map((label, index) =>
    button(`${index + 1}`, shortened(label, 30), canJudge()),
  );
  all.push(button("s", "skip", canSkip()));
  const last = undoStack.at(-1);
  let undoText = "undo";
  if (last) undoText = last.isSkip ? "undo skip" : `undo ${shortened(last.vertex, 12)}`;
  all.push(button("u", undoText, canUndo()));
  if (card?.blocked) {
    all.push(button("r", `replace with ${shortened(card.blocked.label, 30)}`, canJudge()));
  }
  if (!state.writable) {
    all.push(placeholder("Read-only. To record verdicts, start the server with --allow-verdicts."));
  }
  return all;
}

// A button for each class, where there are more classes than keys. The list holds still while it
// is open, so that a new class cannot move a button from under the pointer.
function drawAllClasses() {
  if (!byId("more-classes").open) {
    listedClasses = Object.keys(state.details?.classes ?? {}).sort(naturalOrder);
  }
  const allHaveKeys = listedClasses.every((label) => keyLabels.includes(label));
  const classButton = (label, index) =>
    html(
      "button",
      { "data-class-index": index, "aria-disabled": !canJudge() },
      userText(label, 30),
    );
  byId("more-classes").hidden = allHaveKeys || !state.writable;
  show("class-count", `All ${count(listedClasses.length)} classes`);
  show("all-classes", ...(allHaveKeys ? [] : listedClasses.map(classButton)));
}

function button(key, text, enabled) {
  const attributes = { "data-key": key, "aria-disabled": !enabled };
  return html("button", attributes, html("kbd", {}, key), ` ${text}`);
}

function showStatus(...parts) {
  show("recorded", ...parts);
}

function showWarning(heading, ...parts) {
  showStatus(html("b", {}, `${heading}: `), ...parts);
}

function labelText(label) {
  return label === null ? ["has no label"] : ["is labelled ", userText(label)];
}

function conflictText(vertex, { stored, reason }) {
  if (stored === undefined) return [reason];
  return ["meanwhile ", userText(vertex), " ", ...labelText(stored), "."];
}
