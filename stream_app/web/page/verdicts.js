// Which key gives which label, and finding out what became of a label that was sent.

import { naturalOrder } from "./format.js";
import { getFromGraph, postEvent } from "./http.js";

const KEY_COUNT = 9;

// The labels of the keys 1 to 9. Those in `assigned` keep their keys. The positive class takes the
// next key, and then the largest of the other classes do, in the graph's own order, which a
// new class does not disturb. If there are more classes than keys, they go in natural order.
export function assignKeys(assigned, details) {
  const labels = [...assigned];
  const positive = details?.settings.positive ?? null;
  if (positive !== null && !labels.includes(positive)) labels.push(positive);

  const sizes = details?.classes ?? {};
  const unassigned = Object.keys(sizes).filter((label) => !labels.includes(label));
  const largest = unassigned
    .toSorted((a, b) => sizes[b] - sizes[a])
    .slice(0, KEY_COUNT - labels.length);
  if (largest.length < unassigned.length) unassigned.sort(naturalOrder);
  labels.push(...unassigned.filter((label) => largest.includes(label)));

  if (labels.length === 1) labels.push(`not ${labels[0]}`); // so that there is a way to say no
  return labels.slice(0, KEY_COUNT);
}

// Whether the server has said that the event was not applied.
const isRefusal = (error) => error.status < 500 || error.status === 507;

// Sends a label event that has `expect`. The outcome's `kind` is one of:
//   accepted  the engine applied it
//   conflict  the vertex has another label than expected, `stored`; undefined if the vertex is gone
//   refused   it was not applied, for some other `reason`
//   unknown   no answer came, so it may have been applied, or may yet be
// `isRetry` says that the same event has had an unknown outcome before.
export async function sendLabel(graph, event, isRetry) {
  try {
    const { applied } = await postEvent(graph, { type: "label", ...event });
    return { kind: "accepted", applied };
  } catch (error) {
    if (isRefusal(error)) return explainRefusal(graph, event, isRetry, error.message);
    return { kind: "unknown", reason: error.status ? error.message : "no answer came" };
  }
}

// Looks at the vertex's label, to tell a conflict from any other refusal.
async function explainRefusal(graph, event, isRetry, reason) {
  let vertex;
  try {
    vertex = await getFromGraph(graph, "neighbours", { id: event.vertex, k: 1 });
  } catch (error) {
    if (error.status === 404) return { kind: "conflict", stored: undefined, reason: error.message };
    return { kind: isRetry ? "unknown" : "refused", reason };
  }
  const { label: stored, applied } = vertex;
  if (stored === event.expect) return { kind: "refused", reason };
  const firstAttemptArrived = isRetry && stored === event.label;
  return { kind: firstAttemptArrived ? "accepted" : "conflict", stored, applied };
}
