// One tool call in a conversation: its arguments, its status, its result, and what it waits for.
import { fill, h, icon } from "../common/dom.js";
import { argumentLine } from "../common/format.js";
import { text } from "../common/i18n.js";
import { jsonOrText } from "../common/json.js";
import { KeyedList, redrawn } from "../common/keyed-list.js";
import { mediaList } from "../common/media.js";
import { statusBadge } from "../common/statuses.js";
import { badge, captioned, codeBlock } from "../common/widgets.js";
import { askView } from "./approval.js";

const EXPLAINED = ["error", "unknown", "rejected", "not_run"];

export class CallCard {
  #call = null;
  #summary = h("summary");
  #body = h("div.disclosed");
  #details = h("details", { ontoggle: () => this.#drawBody() }, this.#summary, this.#body);
  #progress = h("div.progress");
  #media = h("div.call-media");
  #nested;
  #asks;
  #thread;

  /** `thread` has `answer(ask, answer)` and `bytesOf(file)`. */
  constructor(thread) {
    this.#thread = thread;
    this.#nested = new KeyedList(h("div.nested"), () => new CallCard(thread));
    this.#asks = new KeyedList(h("div.asks"), () => redrawn((ask) => askView(ask, thread.answer)));
    const parts = [this.#details, this.#progress, this.#nested.element, this.#media, this.#asks.element];
    this.element = h("div.call", null, parts);
  }

  update(call) {
    const { name, args, status, asks = [] } = call;
    // Every argument is in view above the controls, for as long as they are there.
    if (isReviewed(call) !== isReviewed(this.#call)) this.#details.open = isReviewed(call);
    if (!this.#call?.result) fill(this.#media, mediaList(call.result?.media, this.#thread.bytesOf));
    this.#call = call;
    this.element.dataset.status = status;
    fill(
      this.#summary,
      icon("chevron"),
      h("code.name", null, name),
      h("code.gist", null, argumentLine(args)),
      call.repaired && badge("call.repaired", "warn"),
      call.is_edited && badge("call.edited", "busy", "edit"),
      statusBadge(status),
    );
    fill(this.#progress, progressView(call.progress));
    this.#nested.show(call.calls.map((inner, key) => ({ ...inner, key })));
    this.#asks.show(asks.map((ask) => ({ ...ask, key: `${ask.pause}/${ask.index}` })));
    this.#drawBody();
  }

  #drawBody() {
    if (!this.#details.open) return;
    const { args, original, result, status } = this.#call;
    fill(
      this.#body,
      captioned(original ? "call.editedArguments" : "arguments", codeBlock(args)),
      original && captioned("call.originalArguments", codeBlock(original)),
      EXPLAINED.includes(status) && text(`error.call_${status}`, "p.muted"),
      result?.text && captioned(status === "success" ? "result" : "call.told", codeBlock(jsonOrText(result.text))),
    );
  }
}

function isReviewed(call) {
  return call?.asks?.some((ask) => ask.is_nested === false) ?? false;
}

export function progressView(progress) {
  if (!progress) return null;
  return [
    progress.fraction != null && h("progress", { value: progress.fraction }),
    h("span.clipped", null, progress.text),
  ];
}
