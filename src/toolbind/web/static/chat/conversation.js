// One thread. The page draws what the server says of it, and keeps nothing of its own but what is unsent.
import { call, download, events } from "../common/api.js";
import { fill, h, icon } from "../common/dom.js";
import { problem } from "../common/failures.js";
import { label, text } from "../common/i18n.js";
import { KeyedList, redrawn } from "../common/keyed-list.js";
import { mediaList } from "../common/media.js";
import { decisiveButton } from "../common/presses.js";
import { progressView } from "./call-card.js";
import { dataUrl } from "./composer.js";
import { question, transcript } from "./transcript.js";
import { newId } from "./unsent.js";

// An idle page asks now and then, since a browser allows all its tabs only six open connections to one server.
const IDLE_MILLISECONDS = 2000;

export class Conversation {
  #server = { entries: [], running: false, ending: null, revision: null };
  #trouble = null; // Why the server cannot be watched.
  #refusal = null; // Why the last action failed.
  #attempts = new Map(); // By message id: "sending", "sent", or why it failed.
  #watching = null;
  #unsent;
  #hooks;
  #transcript = transcript({
    answer: ({ pause, index }, answer) => this.#post(`page/threads/${this.id}/answers`, { pause, index, answer }),
    bytesOf: ({ message, index }) =>
      download(`page/threads/${this.id}/media?${new URLSearchParams({ message, index })}`),
  });
  #ending = new KeyedList(h("div.footer"), () => redrawn((ending) => this.#endingView(ending)));
  #outbox = new KeyedList(h("div.transcript"), () => redrawn((message) => this.#unsentView(message)));
  #footer = new KeyedList(h("div.footer"), () => redrawn((state) => this.#footerView(state)));
  element = h(
    "div.conversation",
    null,
    this.#transcript.element,
    this.#ending.element,
    this.#outbox.element,
    this.#footer.element,
  );

  /** `onChange()` follows each update. `onTakeBack(message)` gets an unsent message that is to be edited. */
  constructor(id, unsent, hooks) {
    this.id = id;
    this.#unsent = unsent;
    this.#hooks = hooks;
  }

  get state() {
    const { running, revision } = this.#server;
    const isSending = [...this.#attempts.values()].some((attempt) => typeof attempt === "string");
    return { busy: (running && !this.#trouble) || isSending, canStop: running && !this.#trouble, revision };
  }

  /** Read the thread afresh, and follow it until `leave`. */
  async watch() {
    this.leave();
    const { signal } = (this.#watching = new AbortController());
    const delivered = [...this.#attempts.keys()].filter((id) => this.#attempts.get(id) === "sent");
    for (let seen = ""; !signal.aborted; await new Promise((wake) => setTimeout(wake, IDLE_MILLISECONDS))) {
      try {
        const query = new URLSearchParams({ seen, settled: this.#server.settled ?? "" });
        for await (const update of events(`page/threads/${this.id}?${query}`, signal)) this.#take(update, delivered);
        seen = this.#server.revision;
      } catch (error) {
        if (signal.aborted) return;
        [seen, this.#trouble] = ["", error];
        this.#draw();
      }
    }
  }

  leave() {
    this.#watching?.abort();
    this.#watching = null;
  }

  ask({ text, images }) {
    const message = { id: newId(), thread: this.id, text, images, written: Date.now() };
    this.#unsent.add(message);
    this.#send(message);
  }

  stop() {
    this.#act(`threads/${this.id}/stop`);
  }

  #take({ keep, entries, ...rest }, delivered) {
    this.#server = { entries: [...this.#server.entries.slice(0, keep), ...entries], ...rest };
    this.#trouble = null;
    const stored = new Set([...delivered, ...this.#server.entries.map((entry) => entry.key)]);
    for (const message of this.#unsent.messages(this.id)) if (stored.has(message.id)) this.#unsent.remove(message);
    for (const id of this.#attempts.keys()) if (stored.has(id)) this.#attempts.delete(id);
    this.#transcript.show(this.#server.entries);
    this.#draw();
  }

  /** Its id lets the server tell a retry from a new message, should only the reply have been lost. */
  async #send(message) {
    this.#attempts.set(message.id, "sending");
    this.#refusal = null;
    this.#draw();
    const body = { id: message.id, message: message.text, images: message.images.map(dataUrl), stream: false };
    const attempt = await call("POST", `threads/${this.id}`, body).then(
      () => "sent",
      (error) => error,
    );
    if (this.#attempts.has(message.id)) this.#attempts.set(message.id, attempt);
    this.#draw();
    if (this.#watching) this.watch();
    else if (attempt === "sent") this.#unsent.remove(message);
  }

  async #post(path, body) {
    this.#refusal = null;
    try {
      await call("POST", path, body);
    } catch (error) {
      if (error.code === "stale_approval") this.#refusal = error; // Its controls are about to go.
      throw error;
    } finally {
      if (this.#watching) this.watch();
    }
  }

  #act(path, body) {
    this.#post(path, body).catch((error) => {
      this.#refusal = error;
      this.#draw();
    });
  }

  #draw() {
    const { entries, running, progress, ending, revision } = this.#server;
    const stored = new Set(entries.map((entry) => entry.key));
    const unsent = this.#unsent.messages(this.id).filter((message) => !stored.has(message.id));
    this.#outbox.show(
      unsent.map((message) => ({ ...message, key: message.id, attempt: plain(this.#attempts.get(message.id)) })),
    );
    this.#ending.show(ending && !this.state.busy ? [{ ...ending, key: "ending" }] : []);
    const failure = plain(this.#trouble ?? this.#refusal);
    const isMissing = revision !== null && !entries.length && !unsent.length && !running;
    this.#footer.show([{ key: "footer", failure, isMissing, progress, isWorking: this.state.busy }]);
    this.#transcript.element.ariaBusy = running ? "true" : null;
    this.#hooks.onChange();
  }

  #unsentView({ key, attempt, ...message }) {
    const shown = question(message.text, mediaList(message.images));
    if (typeof attempt === "string") return shown;
    const takeBack = () => {
      this.#unsent.remove(message);
      this.#attempts.delete(message.id);
      this.#hooks.onTakeBack(message);
      this.#draw();
    };
    const controls = h(
      "div.approval-controls",
      null,
      h("span.notice", null, icon("alert"), text("chat.unsent")),
      decisiveButton("", "send", "chat.retry", () => this.#send(message)),
      decisiveButton("", "edit", "approval.edit", takeBack),
    );
    return h("div.unsent", null, shown, controls, attempt && attempt.code !== "connection" && problem(attempt));
  }

  #endingView({ reason, error }) {
    const resume = () => this.#act(`threads/${this.id}`, { resume: true, stream: false });
    return [
      error ? problem(error) : text(`ending.${reason}`, "p.muted"),
      decisiveButton("", "play", "chat.continue", resume),
    ];
  }

  #footerView({ failure, isMissing, progress, isWorking }) {
    if (isWorking && progress) return h("div.progress", null, progressView(progress));
    if (isWorking) return h("div.working", { role: "status", ...label("chat.working") }, h("i"), h("i"), h("i"));
    return [isMissing && text("chat.missing", "p.muted"), failure && problem(failure)];
  }
}

/** A failure as data, so that a list can tell whether it has changed. */
function plain(failure) {
  return failure instanceof Error ? { code: failure.code, message: failure.message } : failure;
}
