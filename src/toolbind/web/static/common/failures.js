// What went wrong, in the user's language. The developer's own words are folded away under it.
import { h, icon } from "./dom.js";
import { text } from "./i18n.js";
import { STRINGS } from "./strings.js";

export class Failure extends Error {
  /** `code` names a text of the page, `error.CODE`. */
  constructor(code, detail = "") {
    super(detail);
    this.code = code;
  }
}

/** Takes anything with a `code` and a `message`. */
export function problem({ code, message }) {
  const key = Object.hasOwn(STRINGS, `error.${code}`) ? `error.${code}` : "error.other";
  const detail = h(
    "details",
    null,
    h("summary", null, icon("chevron"), text("error.details")),
    h("pre", null, message),
  );
  return h("div.problem", { role: "alert" }, icon("alert"), h("div", null, text(key, "p"), message && detail));
}
