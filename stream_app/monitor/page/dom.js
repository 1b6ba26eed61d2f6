// Text reaches the page only as text nodes, never as markup.

export const count = (value) => value.toLocaleString("en");
export const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;
export const percent = (value, digits = 1) => (Number.isFinite(value) ? `${(100 * value).toFixed(digits)}%` : "–");
export const decimal = (value) => (Number.isFinite(value) ? value.toFixed(3) : "–");
export const clock = (seconds) => new Date(1000 * seconds).toLocaleTimeString("en-GB");
export const byId = (id) => document.getElementById(id);

export function ago(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(Math.max(0, seconds) / size)} ${unit} ago`;
}

// Spells out what would act or hide. A joiner after anything but ASCII is part of a word or an emoji.
export const printable = (text) =>
  text.replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu, (character, at) => {
    const code = character.codePointAt(0);
    const joins = code === 0x200c || code === 0x200d || (code >= 0xe0020 && code < 0xe0080);
    if (joins && text.charCodeAt(at - 1) > 127) return character;
    const [letter, digits] = code < 0x100 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
    return `\\${letter}${code.toString(16).padStart(digits, "0")}`;
  });

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.map((child) => (typeof child === "string" ? printable(child) : child)));
  return node;
}
export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const none = (text) => html("span", { class: "none" }, text);

// A user's text. A long one keeps both ends, since that is where two of them most often differ.
export function shortened(text, most = 90) {
  const characters = [...text];
  return characters.length <= most ? text : [...characters.slice(0, most / 2), "…", ...characters.slice(-most / 2)].join("");
}
export const user = (text) => html("bdi", { title: printable(text) }, shortened(text));

export const address = (graph, vertex) =>
  `#${[graph, vertex].filter((part) => part !== undefined).map((part) => encodeURIComponent(part.toWellFormed())).join("/")}`;
export const vertexLink = (graph, vertex) => html("a", { href: address(graph, vertex) }, user(vertex));

// Changes only the nodes that differ, so that focus, scrolling and selected text survive.
function patch(part, next) {
  const wanted = [...next.childNodes];
  while (part.childNodes.length > wanted.length) part.lastChild.remove();
  wanted.forEach((node, place) => {
    const old = part.childNodes[place];
    if (!old) part.append(node);
    else if (old.nodeName !== node.nodeName || !old.attributes) old.isEqualNode(node) || old.replaceWith(node);
    else if (!old.isEqualNode(node)) {
      for (const { name } of [...old.attributes]) if (!node.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of node.attributes) old.setAttribute(name, value);
      patch(old, node);
    }
  });
}

export function show(id, ...children) {
  patch(byId(id), html("div", {}, ...children));
}

// `isNumber` says which columns are set right, and never broken.
export function table(header, rows, isNumber = () => false, empty = "None seen") {
  if (!rows.length) return none(empty);
  const line = (tag, cells) =>
    html("tr", {}, ...cells.map((cell, column) => html(tag, isNumber(column) ? { class: "number" } : {}, cell)));
  return html("table", {}, line("th", header), ...rows.map((cells) => line("td", cells)));
}

// The first six colours are chosen. Any further one is a step of the golden angle from the last.
const hues = new CSSStyleSheet();
document.adoptedStyleSheets = [hues];
export function colour(place) {
  for (let next = 6 + hues.cssRules.length; next <= place; next++) {
    hues.insertRule(`.c${next} { --c: oklch(${next % 2 ? 0.55 : 0.72} 0.15 ${(next * 137.5) % 360}); }`);
  }
  return `c${place}`;
}

// Gives the reply, or throws an error that has its status.
export async function ask(path, query = {}, body = undefined) {
  const token = sessionStorage.getItem("token");
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const response = await fetch(`${path}?${new URLSearchParams(given)}`, {
    method: body ? "POST" : "GET",
    body: JSON.stringify(body),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(path === "state" ? 10000 : 120000),
  });
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.error), { status: response.status });
  return reply;
}
