// The ranking, and the order in which vertices come up for review.

import { byId, html, show, table, tag, userText, vertexLink } from "./dom.js";
import { count, dateAndTime, naturalOrder, scoreName, scoreText, shortened } from "./format.js";
import { getFromGraph } from "./http.js";

const PAGE_LENGTH = 50; // rows on the screen
const FETCH_STEP = 500; // the ranking is fetched to a multiple of this
const MAX_K = 10_000; // the most that the server gives in one reply
const SUGGESTION_COUNT = 10;
const MAX_SUGGESTIONS = 100; // after these, the queue follows the ranking
// After a ranking, the page waits this many times as long as it took before it asks for another.
const WAIT_FACTOR = 5;
const RETRY_MS = 1000;
const NO_RANKING = { vertices: [], isWhole: true };

// What the two menus ask for, as one string that can be compared.
function menuChoice() {
  return JSON.stringify([byId("rank-label").value, byId("queue-source").value]);
}

export class ReviewQueue {
  labelled = new Set(); // vertices found to have a label, which the lists may not know yet
  skipped = new Set();
  // The latest fetch: { choice, applied, depth, ranking, alertRanking, suggested, fetchedAt }, or
  // else { choice, error }.
  #lists;
  #page = 0;
  #scrolledTo; // the vertex whose row was last brought into view
  #fetching = false;
  #nextFetchAt = 0;

  constructor(graph) {
    this.graph = graph;
  }

  // The lists, if they are those that the menus ask for.
  get #current() {
    return this.#lists?.choice === menuChoice() ? this.#lists : undefined;
  }

  get error() {
    return this.#current?.error;
  }

  // Whether the end of the ranking has been fetched.
  get isExhausted() {
    return Boolean(this.#current?.ranking?.isWhole);
  }

  // The class that is ranked, if there is one.
  get rankedClass() {
    return byId("rank-label").value || undefined;
  }

  // The top of the ranking for the positive class, and whether that is all of it.
  get alertRanking() {
    return this.#lists?.alertRanking;
  }

  get #order() {
    const { ranking, suggested } = this.#current ?? {};
    return ranking ? [...suggested, ...ranking.vertices.map(([vertex]) => vertex)] : [];
  }

  // The vertices that are still to be reviewed, in order.
  get waiting() {
    return this.#order.filter((vertex) => this.#isWaiting(vertex));
  }

  // How many of the queue's vertices have been skipped.
  get skippedCount() {
    return new Set(this.#order.filter((vertex) => this.skipped.has(vertex))).size;
  }

  turnPage(step) {
    const page = this.#page + step;
    const rowCount = this.#openRows(this.#lists?.ranking).length;
    if (step === 0 || page < 0 || page * PAGE_LENGTH >= rowCount) return;
    this.#page = page;
    byId("ranking").scrollTop = 0;
  }

  showFirstPage() {
    this.#page = 0;
  }

  showPageOf(vertex) {
    const index = this.#openRows(this.#lists?.ranking).findIndex(([other]) => other === vertex);
    if (index >= 0) this.#page = Math.floor(index / PAGE_LENGTH);
  }

  // Fetches the lists if they are out of date, and says whether it did.
  async update({ graph: { applied }, details }) {
    const choice = menuChoice();
    const depth = this.#depthNeeded();
    if (this.#fetching || this.#isRecent(choice, applied, depth)) return false;
    // New lists leave out these vertices, so they need not be remembered. The exception is where
    // labels change, since there a labelled vertex may still be ranked.
    const labelsChange = details?.settings.labelling === "changing";
    const labelledBefore = labelsChange ? [] : [...this.labelled];

    this.#fetching = true;
    const start = performance.now();
    try {
      const lists = await this.#fetchLists(details, depth);
      this.#lists = { choice, applied, depth, ...lists, fetchedAt: Date.now() / 1000 };
      for (const vertex of labelledBefore) this.labelled.delete(vertex);
    } catch (error) {
      this.#lists = { choice, error: error.status ? error.message : "no answer came" };
    }
    const end = performance.now();
    this.#nextFetchAt = end + (this.#lists.error ? RETRY_MS : WAIT_FACTOR * (end - start));
    this.#fetching = false;
    return true;
  }

  // `current` is the vertex on the card.
  draw({ graph, answers: hasApi }, current) {
    byId("rank-label").hidden = !hasApi || !this.rankedClass;
    byId("queue-source").hidden = !hasApi;
    if (hasApi) this.#drawFetched(current);
    else this.#drawPublished(graph);
  }

  #isWaiting(vertex) {
    return !this.skipped.has(vertex) && !this.labelled.has(vertex);
  }

  #openRows(ranking) {
    return (ranking?.vertices ?? []).filter(([vertex]) => !this.labelled.has(vertex));
  }

  // A page beyond both the rows on the screen and those that have been dealt with.
  #depthNeeded() {
    const passed = Math.max((this.#page + 1) * PAGE_LENGTH, this.skipped.size) + this.labelled.size;
    return FETCH_STEP * Math.ceil((passed + PAGE_LENGTH) / FETCH_STEP);
  }

  #isRecent(choice, applied, depth) {
    const lists = this.#lists;
    if (lists?.choice !== choice) return false;
    if (lists.depth < depth && !this.isExhausted) return false;
    return lists.applied === applied || performance.now() < this.#nextFetchAt;
  }

  async #fetchLists(details, depth) {
    const label = byId("rank-label").value;
    const wantsSuggestions = byId("queue-source").value === "suggested";
    const hasClasses = Object.keys(details?.classes ?? {}).length > 0;
    const ranking = hasClasses ? await this.#fetchRanking({ label }, depth) : NO_RANKING;

    const { positive, alert_above: threshold, alert_kind: kind } = details?.settings ?? {};
    let alertRanking = NO_RANKING;
    if (Number.isFinite(threshold) && Object.hasOwn(details.classes, positive)) {
      const isSameRanking = label === positive && !kind;
      const query = { label: positive, kind: kind ?? undefined };
      alertRanking = isSameRanking ? ranking : await this.#fetchRanking(query, FETCH_STEP);
    }

    let suggested = [];
    if (wantsSuggestions) {
      const k = Math.min(this.skipped.size + SUGGESTION_COUNT, MAX_SUGGESTIONS);
      suggested = (await getFromGraph(this.graph, "suggest", { k })).vertices;
    }
    return { ranking, alertRanking, suggested };
  }

  // It always begins at the top, since each verdict moves the vertices below it.
  async #fetchRanking(query, depth) {
    const fetchFrom = (offset) =>
      getFromGraph(this.graph, "rank", { ...query, offset, k: Math.min(MAX_K, depth - offset) });
    const ranking = await fetchFrom(0);
    for (
      let offset = MAX_K;
      offset < depth && ranking.vertices.length === offset;
      offset += MAX_K
    ) {
      ranking.vertices.push(...(await fetchFrom(offset)).vertices);
    }
    return { ...ranking, isWhole: ranking.vertices.length < depth };
  }

  #drawFetched(current) {
    const lists = this.#lists;
    const note = lists?.fetchedAt ? `ranked at ${dateAndTime(lists.fetchedAt)}` : "";
    const empty = lists ? (lists.error ?? "Nothing to rank") : "Ranking…";
    this.#drawRanking(lists?.ranking, [note], empty, current);

    const upcoming = (this.#current?.suggested ?? []).filter(
      (vertex) => vertex !== current && this.#isWaiting(vertex),
    );
    const links = upcoming.map((vertex) => vertexLink(this.graph, vertex));
    const line = html("p", { class: "legend" }, html("span", {}, "Then:"), ...links);
    show("queue", ...(links.length ? [line] : []));
  }

  // `watch` cannot rank, so it shows the latest ranking and suggestions that a worker published.
  #drawPublished(graph) {
    const [rankedAt, ranking] = graph.ranking ?? [];
    const note = ranking ? [userText(ranking.label), ` at ${dateAndTime(rankedAt)}`] : [];
    this.#drawRanking(ranking, note, "Send a rank event to see one here.");

    const [, suggestions] = graph.suggestions ?? [];
    const rows = (suggestions?.vertices ?? []).map((vertex) => [vertexLink(this.graph, vertex)]);
    show("queue", table(["suggested"], rows, { empty: "" }));
  }

  #drawRanking(ranking, note, empty, current) {
    const isProbability = ranking?.score_is_probability;
    const open = this.#openRows(ranking);
    if (open.length) this.#page = Math.min(this.#page, Math.ceil(open.length / PAGE_LENGTH) - 1);
    const start = this.#page * PAGE_LENGTH;
    const shown = open.slice(start, start + PAGE_LENGTH);
    const rows = shown.map(([vertex, score], index) => [
      count(start + index + 1),
      this.#entry(vertex, ranking, current),
      scoreText(score, isProbability),
    ]);
    const header = ["", "vertex", scoreName(isProbability)];
    show("ranking-note", ...note);
    show("ranking", table(header, rows, { isNumber: (column) => column !== 1, empty }));
    show("pager", ...pager(start, shown.length, open.length, ranking?.isWhole !== false));
    this.#scrollTo(current);
  }

  #entry(vertex, ranking, current) {
    const link = vertexLink(this.graph, vertex);
    link.setAttribute("aria-current", vertex === current);
    const tags = [];
    if (isReopened(ranking, vertex)) tags.push(tag("reopened"));
    if (this.skipped.has(vertex)) tags.push(html("small", {}, "skipped"));
    return html("span", { class: "entry" }, link, ...tags);
  }

  // Scrolls the list, and not the page.
  #scrollTo(current) {
    const list = byId("ranking");
    const row = list.querySelector("[aria-current=true]")?.closest("tr");
    if (!row || current === this.#scrolledTo) return;
    this.#scrolledTo = current;
    const top = row.offsetTop - list.scrollTop;
    const isInView = top >= row.offsetHeight && top + 2 * row.offsetHeight <= list.clientHeight;
    if (!isInView) list.scrollTop = row.offsetTop - 2 * row.offsetHeight;
  }
}

export const isReopened = (ranking, vertex) => Object.hasOwn(ranking.reopened ?? {}, vertex);

function pager(start, shownCount, total, isWhole) {
  if (total <= PAGE_LENGTH) return [];
  const end = start + shownCount;
  const button = (step, text, enabled) =>
    html("button", { "data-step": step, "aria-disabled": !enabled }, text);
  const range = `${count(start + 1)}–${count(end)}${isWhole ? ` of ${count(total)}` : ""}`;
  return [
    button(-1, "Previous", start > 0),
    html("small", {}, range),
    button(1, "Next", end < total),
  ];
}

// The menu of the classes that can be ranked, the positive one first.
export function drawRankMenu(details) {
  const { positive = null, labelling } = details?.settings ?? {};
  const labels = new Set(positive === null ? [] : [positive]);
  if (labelling !== "positive-only") {
    for (const label of Object.keys(details?.classes ?? {}).sort(naturalOrder)) labels.add(label);
  }
  const menu = byId("rank-label");
  const chosen = menu.value;
  const options = [...labels].map((label) =>
    html("option", { value: label }, shortened(label, 30)),
  );
  show("rank-label", ...options);
  if (labels.has(chosen)) menu.value = chosen;
}
