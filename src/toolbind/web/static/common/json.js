// JSON that stays as it was written. The browser's own rounds long integers and moves keys such as "2024" to the front,
// but an approval must show, and send back, the very arguments that the call holds.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const ORDER = Symbol("the keys, in their own order");

class ExactNumber {
  constructor(source) {
    this.source = source;
  }
}

/** With `exact`, every number keeps its spelling, and is good only for showing and sending. */
export function parseJson(text, { exact = false } = {}) {
  JSON.parse(text); // The marks below would mend some mistakes.
  const marked = text.replace(TOKEN, (token) => (token[0] === '"' ? `"s${token.slice(1)}` : `"n${token}"`));
  return unmarked(JSON.parse(marked), exact);
}

function unmarked(value, exact) {
  if (Array.isArray(value)) return value.map((item) => unmarked(item, exact));
  if (isObject(value))
    return objectOf(Object.entries(value).map(([key, item]) => [key.slice(1), unmarked(item, exact)]));
  if (typeof value !== "string") return value;
  const source = value.slice(1);
  if (value[0] === "s") return source;
  return exact || Math.abs(source) > Number.MAX_SAFE_INTEGER ? new ExactNumber(source) : Number(source);
}

export function objectOf(entries) {
  return Object.defineProperty(Object.fromEntries(entries), ORDER, { value: entries.map(([key]) => key) });
}

export function entriesOf(object) {
  return (object[ORDER] ?? Object.keys(object)).map((key) => [key, object[key]]);
}

export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/** On one line, unless `margin` is given: then each item gets a line that starts with it. */
export function jsonText(value, margin = null) {
  if (value instanceof ExactNumber) return value.source;
  if (typeof value !== "object" || value === null) return JSON.stringify(value ?? null);
  const inner = margin === null ? null : `${margin}  `;
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const items = Array.isArray(value)
    ? value.map((item) => jsonText(item, inner))
    : entriesOf(value).map(([key, item]) => `${JSON.stringify(key)}: ${jsonText(item, inner)}`);
  if (margin === null || !items.length) return open + items.join(", ") + close;
  return `${open}\n${inner}${items.join(`,\n${inner}`)}\n${margin}${close}`;
}

export function prettyJson(value) {
  return jsonText(value, "");
}

/** A result's text as a value if it is a JSON object or array, else unchanged. */
export function jsonOrText(text) {
  try {
    return /^\s*[[{]/.test(text) ? parseJson(text, { exact: true }) : text;
  } catch {
    return text;
  }
}
