// Buttons that decide something. One press moves or replaces them, so the second half of a double click, or of a
// double tap, must not land on whatever has taken the place.
import { h, icon } from "./dom.js";
import { text } from "./i18n.js";

const QUIET_MILLISECONDS = 500;
let quietTimer = null;

/** Wrap a click handler. A key press has `detail` 0, and acts on the control in focus wherever that has moved. */
export function once(action) {
  return (event) => {
    event.preventDefault();
    if (event.detail > 1 || (event.detail === 1 && quietTimer)) return;
    if (event.detail === 1) beQuiet();
    action();
  };
}

export function decisiveButton(style, iconName, key, action) {
  const attributes = { type: "button", onclick: once(action), "aria-disabled": quietTimer && "true" };
  const onkeydown = (event) => event.repeat && event.key === "Enter" && event.preventDefault();
  return h(`button.button.decisive${style}`, { ...attributes, onkeydown }, icon(iconName), text(key));
}

function beQuiet() {
  const mark = (state) => document.querySelectorAll(".decisive").forEach((button) => (button.ariaDisabled = state));
  mark("true");
  quietTimer = setTimeout(() => mark((quietTimer = null)), QUIET_MILLISECONDS);
}
