// The entries of one conversation, as the server last gave them.
import { fill, h, icon } from "../common/dom.js";
import { text } from "../common/i18n.js";
import { KeyedList, redrawn } from "../common/keyed-list.js";
import { MarkdownView } from "../common/markdown.js";
import { mediaList } from "../common/media.js";
import { copyButton } from "../common/widgets.js";
import { askView } from "./approval.js";
import { CallCard } from "./call-card.js";

export function transcript(thread) {
  const views = {
    question: () => redrawn((entry) => question(entry.text, mediaList(entry.media, thread.bytesOf))),
    reply: () => new Reply(thread),
    call: () => new CallCard(thread),
    ask: () => redrawn((ask) => askView(ask, thread.answer), "div.call.by-itself", { tabindex: -1 }),
  };
  return new KeyedList(h("div.transcript", { role: "log" }), (entry) => views[entry.kind]());
}

export function question(words, media) {
  return h("div.question", null, media, words && h("div.bubble", { dir: "auto" }, words));
}

class Reply {
  #text = "";
  #thread;
  #markdown = new MarkdownView();
  #thoughts = h("div.thoughts");
  #reasoning = h(
    "details.reasoning",
    null,
    h("summary", null, icon("chevron"), text("chat.reasoning")),
    this.#thoughts,
  );
  #ending = h("div.reply-end");
  element = h("div.reply", null, this.#reasoning, this.#markdown.element, this.#ending);

  constructor(thread) {
    this.#thread = thread;
  }

  update({ text: words, reasoning, blocks, media, notice, is_answer }) {
    this.#text = words;
    this.#reasoning.hidden = !reasoning;
    this.#thoughts.textContent = reasoning;
    this.#markdown.show(blocks);
    fill(
      this.#ending,
      mediaList(media, this.#thread.bytesOf),
      notice && h("p.notice", null, icon("alert"), text(`notice.${notice}`)),
      is_answer && words && copyButton(() => this.#text),
    );
  }
}
