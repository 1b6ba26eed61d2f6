// The part of the URL that says what is shown: #GRAPH or #GRAPH/VERTEX.

export function address(graph, vertex) {
  const parts = [graph, vertex].filter((part) => part !== undefined);
  return `#${parts.map((part) => encodeURIComponent(part.toWellFormed())).join("/")}`;
}

// The graph and the vertex in the current address. Either may be undefined.
export function currentAddress() {
  const parts = location.hash ? location.hash.slice(1).split("/") : [];
  const [graph, vertex] = parts.map(percentDecoded);
  return { graph, vertex };
}

// Unlike decodeURIComponent, this does not throw on a stray % in an address that someone typed.
function percentDecoded(text) {
  const value = text.replaceAll("+", "%2B").replaceAll("&", "%26");
  return new URLSearchParams(`value=${value}`).get("value");
}
