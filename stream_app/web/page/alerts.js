// The vertices that are above the alert threshold, and which of them are new since the page opened.
//
// `serve` reads them off the ranking, so the list is as of now, whatever alerts were once raised.
// `watch` cannot rank, and lists the alerts that the workers published.

import { address } from "./address.js";
import { byId, html, placeholder, show, table, tag, vertexLink } from "./dom.js";
import { count, countOf, dateAndTime, scoreName, scoreText, sinceText } from "./format.js";
import { isReopened } from "./queue.js";

const MAX_ROWS = 50;
const TITLE = document.title;

export class AlertList {
  #previous; // the last list: { vertices, floor }. No score below its floor could be on it.
  #unseen = new Set(); // the new vertices that have not been on the card

  constructor(graph) {
    this.graph = graph;
  }

  // `current` is the vertex on the card.
  draw(state, queue, current) {
    const list = state.answers ? aboveThreshold(state, queue) : published(state.graph);
    if (list.alerts) this.#noteNew(list);
    const open = (list.alerts ?? []).filter(({ vertex }) => !queue.labelled.has(vertex));
    this.#unseen.delete(current);
    const unseen = open.filter(({ vertex }) => this.#unseen.has(vertex));
    const seen = open.filter(({ vertex }) => !this.#unseen.has(vertex));

    show("alerts-note", list.alerts ? list.note(open.length) : "");
    show("alerts", ...this.#table([...unseen, ...seen], list));
    this.#signal(unseen);
  }

  markSeen() {
    this.#unseen.clear();
  }

  #noteNew({ alerts, floor = -Infinity }) {
    const previous = this.#previous;
    const vertices = new Set(alerts.map(({ vertex }) => vertex));
    for (const { vertex, score } of alerts) {
      const isNew = previous && !previous.vertices.has(vertex) && score > previous.floor;
      if (isNew) this.#unseen.add(vertex);
    }
    this.#unseen = new Set([...this.#unseen].filter((vertex) => vertices.has(vertex)));
    this.#previous = { vertices, floor };
  }

  #table(alerts, { isProbability, empty }) {
    if (!alerts.length) return [placeholder(empty)];
    const rows = alerts
      .slice(0, MAX_ROWS)
      .map((alert) => [this.#entry(alert), scoreText(alert.score, isProbability)]);
    const header = ["vertex", scoreName(isProbability)];
    const drawn = [table(header, rows, { isNumber: (column) => column === 1 })];
    if (alerts.length > MAX_ROWS)
      drawn.push(placeholder(`and ${count(alerts.length - MAX_ROWS)} more`));
    return drawn;
  }

  #entry({ vertex, reopened, at, source }) {
    const parts = [vertexLink(this.graph, vertex)];
    if (this.#unseen.has(vertex)) parts.push(tag("new"));
    if (reopened) parts.push(tag("reopened"));
    if (source) parts.push(html("small", {}, "because of ", vertexLink(this.graph, source)));
    if (at) parts.push(html("small", {}, dateAndTime(at)));
    return html("span", { class: "entry" }, ...parts);
  }

  // The count is in the tab's title too, where it shows while the reviewer is elsewhere.
  #signal(unseen) {
    document.title = unseen.length ? `(${unseen.length}) ${TITLE}` : TITLE;
    byId("mark-seen").hidden = !unseen.length;
    if (!unseen.length) {
      show("new-alerts");
      return;
    }
    const href = address(this.graph, unseen[0].vertex);
    show("new-alerts", html("a", { href }, countOf(unseen.length, "new alert")));
  }
}

// Each of the following gives { alerts, isProbability, note, empty, floor }, or only `empty` if the
// alerts are not known.

function aboveThreshold({ details }, queue) {
  const threshold = details?.settings.alert_above;
  if (!Number.isFinite(threshold)) return { empty: "A graph has alerts once it has alert_above." };
  const ranking = queue.alertRanking;
  if (!ranking) return { empty: queue.error ? "Not known, since the ranking failed" : "Ranking…" };

  const isProbability = ranking.score_is_probability;
  const alerts = ranking.vertices
    .filter(([, score]) => score > threshold)
    .map(([vertex, score]) => ({ vertex, score, reopened: isReopened(ranking, vertex) }));
  const mayBeMore = !ranking.isWhole && alerts.length === ranking.vertices.length;
  const line = scoreText(threshold, isProbability);
  return {
    alerts,
    isProbability,
    note: (shown) => `${mayBeMore ? "at least " : ""}${count(shown)} above ${line} now`,
    empty: "None",
    floor: mayBeMore ? alerts.at(-1).score : undefined,
  };
}

function published(graph) {
  const latest = new Map();
  for (const [at, alert] of graph.alerts) {
    if (!latest.has(alert.vertex)) latest.set(alert.vertex, { ...alert, at });
  }
  const alerts = [...latest.values()];
  return {
    alerts,
    isProbability: alerts[0]?.score_is_probability,
    note: () => "as they were raised",
    empty: `None seen ${sinceText(graph.since.alerts)}. A graph raises alerts once it has alert_above.`,
  };
}
