// Requests to the server. They bear its token, once the user has entered one in this tab.

const STATE_TIMEOUT_MS = 10_000;
const WRITE_TIMEOUT_MS = 30_000;
const READ_TIMEOUT_MS = 120_000;

export function setToken(text) {
  const headerSafe = text.replace(/[^ -~]/g, "").trim();
  sessionStorage.setItem("token", headerSafe);
}

export const hasToken = () => sessionStorage.getItem("token") !== null;

// Each of the following gives the reply's JSON, or throws. The error has a `status` only if it came
// from the server, and not from the network or a proxy.

export function getState(graph) {
  return request("state", { graph }, STATE_TIMEOUT_MS);
}

export function getFromGraph(graph, route, query) {
  return request(`graphs/-/${route}`, { graph, ...query }, READ_TIMEOUT_MS);
}

// Returns once the event has been applied.
export function postEvent(graph, event) {
  return request("graphs/-/events", { graph, wait: true }, WRITE_TIMEOUT_MS, event);
}

async function request(path, query, timeoutMs, body) {
  const token = sessionStorage.getItem("token");
  const parameters = Object.entries(query).filter(([, value]) => value !== undefined);
  const response = await fetch(`${path}?${new URLSearchParams(parameters)}`, {
    method: body ? "POST" : "GET",
    body: JSON.stringify(body),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(timeoutMs),
  });
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.error), { status: response.status });
  return reply;
}
