// Buttons that have a key, which works for as long as the button can be seen.

import { el } from "../dom.js";

export function keyed(text, key, onclick, signal) {
  const letter = el("kbd", { "aria-hidden": true }, key.toUpperCase());
  const button = el("button", { onclick, "aria-keyshortcuts": key }, text, letter);
  onKey(signal, (event) => {
    const plain = !(event.ctrlKey || event.metaKey || event.altKey);
    if (!plain || event.key.toLowerCase() !== key || !button.offsetParent) return false;
    button.click();
    return true;
  });
  return button;
}

// `use(event)` says whether it took the key. What is typed into a box is left alone.
export function onKey(signal, use) {
  const listener = (event) => {
    const isTyped = event.target.matches("input[type=text], select");
    if (isTyped || event.repeat || event.defaultPrevented) return;
    if (use(event)) event.preventDefault();
  };
  addEventListener("keydown", listener, { signal, capture: true });
}
