// Where the keyboard and the screen go, so that the card is in view and its keys work.

import { currentAddress } from "./address.js";
import { byId } from "./dom.js";

export const isTyping = (event) => event.target.matches("input, select");

export function focusCard() {
  const card = byId("case");
  card.focus({ preventScroll: true });
  const { top } = card.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) card.scrollIntoView();
}

export function startFocus() {
  addEventListener("keydown", onKey);
  // A link to the vertex that is already in the address changes no hash, so clicks count too.
  addEventListener("click", (event) => {
    if (event.target.closest("main a")) focusCard();
  });
  addEventListener("hashchange", () => {
    if (currentAddress().vertex !== undefined) focusCard();
  });
  for (const menu of document.querySelectorAll(".menus select")) releaseAfterPointer(menu);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (isTyping(event)) {
    const endsText = event.key === "Enter" && event.target.matches("#note, #analyst");
    if (endsText || event.key === "Escape") focusCard();
  } else if (event.key === "/" || event.key === "n") {
    event.preventDefault();
    const field = event.key === "n" ? byId("note") : byId("look-up").elements[0];
    field.focus();
  }
}

// A menu that kept the focus would take the verdict keys. Arrow keys need it to keep it, though.
function releaseAfterPointer(menu) {
  let usedPointer = false;
  menu.addEventListener("pointerdown", () => (usedPointer = true));
  menu.addEventListener("keydown", () => (usedPointer = false));
  menu.addEventListener("change", () => {
    if (usedPointer) focusCard();
  });
}
