// One thread: loading it, running its turns, and answering its approvals.
import { call, events } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { label, text } from "./i18n.js";
import { Transcript } from "./transcript.js";
import { problem } from "./widgets.js";

export class Conversation {
  #transcript = new Transcript();
  #footer = h("div.footer");
  #running = null;
  #onChange;
  element = h("div.conversation", null, this.#transcript.element, this.#footer);

  /** `onChange` is called when a turn starts and when it ends. */
  constructor(id, onChange) {
    this.id = id;
    this.#onChange = onChange;
  }

  get busy() {
    return this.#running !== null;
  }

  async load() {
    try {
      const thread = await call("GET", `threads/${this.id}`);
      for (const message of thread.messages) this.#transcript.add(message, "stopped");
      if (thread.approval) this.#awaitApproval(thread.approval);
      else if (thread.unfinished) fill(this.#footer, this.#continueButton());
    } catch (error) {
      fill(this.#footer, problem(error.message));
    }
  }

  ask(question) {
    this.#transcript.mark("rejected", "waiting"); // The agent rejects what a new question leaves pending.
    this.#transcript.add({ role: "user", text: question });
    return this.#run({ message: question });
  }

  stop() {
    this.#running?.abort();
  }

  async #awaitApproval({ id, requests }) {
    const decisions = await this.#transcript.askForApproval(requests);
    this.#transcript.mark("running", "waiting", "stopped");
    await this.#run({ approval: id, decisions });
  }

  async #run(turn) {
    this.#running = new AbortController();
    this.#transcript.element.setAttribute("aria-busy", "true");
    fill(this.#footer, h("div.working", { role: "status", ...label("chat.working") }, h("i"), h("i"), h("i")));
    this.#onChange();
    let approval = null;
    try {
      for await (const event of events(`threads/${this.id}`, turn, this.#running.signal)) {
        if (event.type === "message") this.#transcript.add(event.message);
        else if (event.type === "approval") approval = event.approval;
        else this.#transcript.stream(event.type, event.text);
      }
      fill(this.#footer);
    } catch (error) {
      fill(this.#footer, error.name === "AbortError" ? text("chat.stopped", "p.muted") : problem(error.message));
      if (error.name !== "AbortError") this.#offerRetry();
    }
    this.#running = null;
    this.#transcript.element.removeAttribute("aria-busy");
    this.#transcript.mark("stopped", "running");
    if (approval) this.#awaitApproval(approval);
    this.#onChange();
  }

  /** Only the server knows what a failed turn left behind. */
  async #offerRetry() {
    const thread = await call("GET", `threads/${this.id}`).catch(() => null);
    if (!thread || this.busy) return;
    if (thread.approval) this.#awaitApproval(thread.approval);
    else if (thread.unfinished) this.#footer.append(this.#continueButton());
  }

  #continueButton() {
    return h("button.button", { onclick: () => this.#run({ resume: true }) }, icon("play"), text("chat.continue"));
  }
}
