// One tool call in a conversation: its arguments, its state and its result.
import { fill, h, icon } from "./dom.js";
import { argumentLine } from "./format.js";
import { jsonOrText } from "./json.js";
import { badge, captioned, codeBlock } from "./widgets.js";

const LOOKS = {
  running: ["busy", "spinner"],
  waiting: ["warn", "shield"],
  done: ["good", "check"],
  failed: ["bad", "cross"],
  rejected: ["plain", "cross"],
  stopped: ["plain", "pause"],
};

export class CallCard {
  result = null;
  rejected = false;
  #summary = h("summary");
  #body = h("div.disclosed");
  #controls = h("div.approval", { hidden: true });
  #details = h("details", { ontoggle: () => this.#drawBody() }, this.#summary, this.#body);
  element = h("div.call", null, this.#details, this.#controls);

  constructor(call, state) {
    this.call = call;
    this.setState(state);
  }

  setState(state) {
    const { name, args, repaired } = this.call;
    if (this.state === "waiting" && state !== "waiting") this.#details.open = false;
    this.state = this.element.dataset.state = state;
    this.#controls.hidden = state !== "waiting";
    fill(
      this.#summary,
      icon("chevron"),
      h("code.name", null, name),
      h("code.gist", null, argumentLine(args)),
      repaired && badge("call.repaired", "warn"),
      badge(`call.${state}`, ...LOOKS[state]),
    );
    this.#drawBody();
  }

  finish(result) {
    this.result = result;
    this.setState(!result.failed ? "done" : this.rejected ? "rejected" : "failed");
  }

  /** Open the card, so that every argument is in view above the controls. */
  ask(controls) {
    fill(this.#controls, controls);
    this.#details.open = true;
    this.setState("waiting");
  }

  #drawBody() {
    if (!this.#details.open) return;
    const { result } = this;
    fill(
      this.#body,
      captioned("arguments", codeBlock(this.call.args)),
      result && captioned(result.failed ? "error" : "result", codeBlock(jsonOrText(result.text))),
    );
  }
}
