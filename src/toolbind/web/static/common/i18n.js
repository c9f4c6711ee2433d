// The page's language. Elements carry their keys, so that switching it disturbs no run and no draft.
import { h } from "./dom.js";
import { STRINGS } from "./strings.js";

const LANGUAGES = ["en", "zh-CN"];
const saved = localStorage.getItem("toolbind.language");
export let language = LANGUAGES.includes(saved) ? saved : navigator.language.startsWith("zh") ? "zh-CN" : "en";
document.documentElement.lang = language;

export function t(key) {
  return STRINGS[key]?.[LANGUAGES.indexOf(language)] ?? key;
}

/** An element of translated text. */
export function text(key, selector = "span") {
  return h(selector, { "data-text": key }, t(key));
}

/** Attributes that name a control with no visible text. */
export function label(key) {
  return { "data-label": key, "aria-label": t(key), title: t(key) };
}

/** Attributes that name a field and give its placeholder. */
export function hint(key) {
  return { "data-hint": key, "aria-label": t(key), placeholder: t(key) };
}

function translate(root) {
  for (const element of root.querySelectorAll("[data-text], [data-label], [data-hint]")) {
    const keys = element.dataset;
    if (keys.text) element.textContent = t(keys.text);
    else
      Object.entries(keys.label ? label(keys.label) : hint(keys.hint)).forEach((pair) => element.setAttribute(...pair));
  }
}

export function switchLanguage() {
  language = LANGUAGES.find((other) => other !== language);
  localStorage.setItem("toolbind.language", language);
  document.documentElement.lang = language;
  translate(document);
}
