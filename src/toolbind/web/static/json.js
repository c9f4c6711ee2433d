// JSON that keeps long integers exact: an approval must show, and send back, the very id that the call holds.

export function parseJson(text) {
  return JSON.parse(text, (key, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context?.source ? JSON.rawJSON(context.source) : value,
  );
}

export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);
}

export function prettyJson(value) {
  return JSON.stringify(value, null, 2) ?? "";
}

/** A result's text as a value if it is a JSON object or array, else unchanged. */
export function jsonOrText(text) {
  try {
    return /^\s*[[{]/.test(text) ? parseJson(text) : text;
  } catch {
    return text;
  }
}
