// Building and updating the page's elements. Text reaches the page only as text nodes, never as
// markup.

import { printable, shortened } from "./format.js";
import { address } from "./address.js";

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const COLOURS_IN_CSS = 6;
const GOLDEN_ANGLE = 137.5;

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(
    ...children.map((child) => (typeof child === "string" ? printable(child) : child)),
  );
  return element;
}

export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

// Faint text that stands where there is nothing to show.
export const placeholder = (text) => html("span", { class: "none" }, text);

// A word that marks a vertex, such as "new".
export const tag = (text) => html("small", { class: "tag" }, text);

// A user's text, isolated so that its writing direction cannot affect what surrounds it.
export const userText = (text, maxLength) =>
  html("bdi", { title: printable(text) }, shortened(text, maxLength));

export function vertexLink(graph, vertex) {
  return html("a", { href: address(graph, vertex) }, userText(vertex));
}

// `isNumber` says which columns are aligned right, and never broken over lines.
export function table(header, rows, { isNumber = () => false, empty = "None seen" } = {}) {
  if (!rows.length) return placeholder(empty);
  const cell = (tag, content, column) =>
    html(tag, isNumber(column) ? { class: "number" } : {}, content);
  const row = (tag, contents) =>
    html("tr", {}, ...contents.map((content, column) => cell(tag, content, column)));
  return html("table", {}, row("th", header), ...rows.map((contents) => row("td", contents)));
}

// Makes these the children of the element with this id. Only the nodes that differ are changed, so
// that focus, scrolling and selected text survive.
export function show(id, ...children) {
  patchChildren(byId(id), html("div", {}, ...children));
}

function patchChildren(element, model) {
  const wanted = [...model.childNodes];
  while (element.childNodes.length > wanted.length) element.lastChild.remove();
  wanted.forEach((node, index) => {
    const existing = element.childNodes[index];
    if (!existing) element.append(node);
    else if (!existing.isEqualNode(node)) patchNode(existing, node);
  });
}

function patchNode(node, model) {
  if (node.nodeName !== model.nodeName || node.nodeType !== Node.ELEMENT_NODE) {
    node.replaceWith(model);
    return;
  }
  for (const { name } of [...node.attributes]) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) node.setAttribute(name, value);
  patchChildren(node, model);
}

const extraColours = new CSSStyleSheet();
document.adoptedStyleSheets = [extraColours];

// The CSS class of a series' colour. Beyond those in page.css, each new hue is a step of the golden
// angle from the last.
export function colourClass(index) {
  for (let next = COLOURS_IN_CSS + extraColours.cssRules.length; next <= index; next++) {
    const lightness = next % 2 ? 0.55 : 0.72;
    const hue = (next * GOLDEN_ANGLE) % 360;
    extraColours.insertRule(`.c${next} { --c: oklch(${lightness} 0.15 ${hue}); }`);
  }
  return `c${index}`;
}
