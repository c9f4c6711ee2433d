// Small pieces that the three views share.
import { fill, h, icon } from "./dom.js";
import { problem } from "./failures.js";
import { label, text } from "./i18n.js";
import { prettyJson } from "./json.js";

const JSON_TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*":?|\btrue\b|\bfalse\b|\bnull\b|-?\d[\d.eE+-]*)/;
const MAX_COLOURED_CHARACTERS = 50_000;
// Unseen, these could make the arguments under an Approve button read as something else.
const DIRECTION_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/g;

/** Text as it is, or any other value as coloured JSON, with a copy button. */
export function codeBlock(value, copied = null) {
  const isText = typeof value === "string";
  const source = isText ? value : prettyJson(value).replace(DIRECTION_CONTROLS, escapeCharacter);
  const content = isText || source.length > MAX_COLOURED_CHARACTERS ? source : colour(source);
  return h(
    "div.code",
    null,
    h("pre", { tabindex: 0 }, h("code", null, content)),
    copyButton(() => copied ?? source),
  );
}

function escapeCharacter(character) {
  return `\\u${character.charCodeAt(0).toString(16)}`;
}

function colour(json) {
  const kind = (token) => (token.endsWith(":") ? "key" : token.startsWith('"') ? "string" : "literal");
  return json.split(/(?<=\n)/).map((source) => {
    const pieces = source.split(JSON_TOKEN);
    const line = h(
      "span.json-line",
      null,
      pieces.map((piece, index) => (index % 2 ? h(`span.json-${kind(piece)}`, null, piece) : piece)),
    );
    line.style.setProperty("--hang", `${source.search(/\S|$/) + 2}ch`); // A long line wraps under its own start.
    return line;
  });
}

export function copyButton(source) {
  if (!navigator.clipboard) return null; // Browsers offer it only on localhost and HTTPS.
  const onclick = async () => {
    await navigator.clipboard.writeText(source());
    fill(button, icon("check"));
    setTimeout(() => fill(button, icon("copy")), 1200);
  };
  const button = h("button.icon-button.copy", { type: "button", ...label("copy"), onclick }, icon("copy"));
  return button;
}

/** `tone` is good, bad, warn, busy or plain. */
export function badge(key, tone = "plain", iconName = null) {
  return h(`span.badge.${tone}`, null, iconName && icon(iconName), text(key));
}

export function captioned(key, ...content) {
  return h("div.captioned", null, text(key, "div.caption"), content);
}

export function panel(key, ...content) {
  return h("section.panel", null, text(key, "h3"), content);
}

export function emptyState(iconName, key) {
  return h("div.empty", null, icon(iconName), text(`${key}.title`, "h2"), text(`${key}.body`, "p"));
}

/** A `<details>` whose body is built when it is first opened. */
export function disclosure(selector, summary, build) {
  const body = h("div.disclosed");
  const ontoggle = () => body.hasChildNodes() || fill(body, build());
  return h(`details${selector}`, { ontoggle }, h("summary", null, icon("chevron"), summary), body);
}

/** A list beside a detail pane. A phone shows one of the two, chosen by `data-pane`. */
export function splitView(name, list, detail) {
  return h(
    `div.split.${name}`,
    null,
    h("aside.list-pane", label(`list.${name}`), list),
    h("div.detail-pane", null, detail),
  );
}

export function backLink(name) {
  return h("a.button.quiet.phone-only", { href: `#/${name}` }, icon("back"), text(`list.${name}`));
}

/** Wrap an async loader so that only its latest call draws into `target`, and a failure shows there. */
export function latestInto(target, load) {
  let latest = 0;
  return async (...args) => {
    const mine = ++latest;
    const content = await load(...args).catch(problem);
    if (mine === latest) fill(target, content);
  };
}
