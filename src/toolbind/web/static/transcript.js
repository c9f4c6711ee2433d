// The messages of one conversation, drawn as they arrive.
import { askForDecision } from "./approval.js";
import { CallCard } from "./call-card.js";
import { h, icon } from "./dom.js";
import { text } from "./i18n.js";
import { MarkdownView } from "./markdown.js";
import { copyButton } from "./widgets.js";

export class Transcript {
  element = h("div.transcript", { role: "log" });
  #unanswered = [];
  #replies = new Map();
  #reply = null;

  add(message, callState = "running") {
    if (this.#replies.has(message.id)) {
      this.#replies.get(message.id).finish(message); // A hook changed a reply that is on show.
    } else if (message.role === "user") {
      this.element.append(h("div.question", { dir: "auto" }, message.text));
    } else if (message.role === "assistant") {
      this.#openReply().finish(message);
      this.#replies.set(message.id, this.#reply);
      this.#reply = null;
      for (const call of message.calls) this.#addCard(call, callState);
    } else {
      const index = this.#unanswered.findIndex((card) => card.call.id === message.call_id);
      if (index >= 0) this.#unanswered.splice(index, 1)[0].finish(message);
    }
  }

  /** Add a piece of the reply under way. `part` is "text" or "reasoning". */
  stream(part, piece) {
    this.#openReply().grow(part, piece);
  }

  /** Put each request on its call's card, and resolve to the decisions once all are made. */
  askForApproval(requests) {
    const free = [...this.#unanswered];
    const decisions = requests.map((request) => {
      const same = ({ call }) =>
        call.name === request.name && JSON.stringify(call.args) === JSON.stringify(request.args);
      const index = free.findIndex(same);
      return askForDecision(index >= 0 ? free.splice(index, 1)[0] : this.#addCard(request, "waiting"), request);
    });
    return Promise.all(decisions);
  }

  /** Give the calls with no result a new state, if they are in one of the states `from`. */
  mark(state, ...from) {
    this.#reply = null;
    for (const card of this.#unanswered) if (from.includes(card.state)) card.setState(state);
  }

  #openReply() {
    if (!this.#reply) this.element.append((this.#reply = new Reply()).element);
    return this.#reply;
  }

  #addCard(call, state) {
    const card = new CallCard(call, state);
    this.#unanswered.push(card);
    this.element.append(card.element);
    return card;
  }
}

class Reply {
  #parts = { text: "", reasoning: "" };
  #markdown = new MarkdownView();
  #thoughts = h("div.thoughts");
  #reasoning = h(
    "details.reasoning",
    null,
    h("summary", null, icon("chevron"), text("chat.reasoning")),
    this.#thoughts,
  );
  #copy = copyButton(() => this.#parts.text);
  #frame = 0;
  element = h("div.reply", { hidden: true }, this.#reasoning, this.#markdown.element);

  grow(part, piece) {
    this.#parts[part] += piece;
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  finish({ text, reasoning, calls }) {
    this.#parts = { text, reasoning };
    this.#draw();
    if (text && !calls.length) this.element.append(this.#copy ?? "");
  }

  #draw() {
    const { text, reasoning } = this.#parts;
    this.#frame = 0;
    this.element.hidden = !text.trim() && !reasoning;
    this.#reasoning.hidden = !reasoning;
    this.#thoughts.textContent = reasoning;
    this.#markdown.show(text);
  }
}
