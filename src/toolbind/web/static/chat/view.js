// The Chat view: saved threads beside the open conversation.
import { call } from "../common/api.js";
import { fill, h, icon } from "../common/dom.js";
import { problem } from "../common/failures.js";
import { ago } from "../common/format.js";
import { label, t, text } from "../common/i18n.js";
import { KeyedList, redrawn } from "../common/keyed-list.js";
import { splitView } from "../common/widgets.js";
import { composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { newId, Unsent } from "./unsent.js";

const NEAR_END_PIXELS = 60;

export function chatView(agent) {
  const unsent = new Unsent(agent);
  let current = null;
  let following = true;

  const threads = threadList(unsent, () => current?.id);
  const content = h("div.column");
  const scroller = h("div.scroller", { onscroll }, content);
  const box = composer({
    onSend,
    onStop: () => current.stop(),
    onEdit: (draft) => unsent.keepDraft(current?.id ?? "", draft),
  });
  const newChat = (style) => h(`a.button${style}`, { href: "#/chat" }, icon("plus"), text("chat.new"));
  const showList = h("a.button.quiet", { href: "#/threads" }, icon("list"), text("list.chat"));
  const element = splitView(
    "chat",
    [h("div.list-head", null, newChat(".wide")), threads.element],
    [h("div.phone-only.phone-bar", null, showList, newChat(".quiet")), scroller, h("div.column", null, box.element)],
  );
  new ResizeObserver(() => following && scroller.scrollTo(0, scroller.scrollHeight)).observe(content);
  content.addEventListener("click", (event) => event.target.closest("summary") && (following = false));
  document.addEventListener("visibilitychange", () => (document.hidden ? current?.leave() : refresh()));
  addEventListener("focus", () => element.hidden || threads.draw());

  let lastTop = 0;
  function onscroll() {
    const { scrollTop, scrollHeight, clientHeight } = scroller;
    // Text that arrives fast also moves the end away, so only scrolling up counts as leaving it.
    following = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS || (following && scrollTop >= lastTop);
    lastTop = scrollTop;
  }

  let listedAt = null;
  function onChange() {
    const state = current?.state ?? { busy: false, canStop: false };
    box.setState(state);
    const moment = `${state.revision} ${state.busy}`;
    if (moment !== listedAt) threads.draw();
    listedAt = moment;
  }

  function open(id) {
    current?.leave();
    current = id ? new Conversation(id, unsent, { onChange, onTakeBack: box.restore }) : null;
    following = true;
    fill(content, current?.element ?? welcome(agent));
    box.show(unsent.draft(id));
    onChange();
  }

  function onSend(message) {
    if (!current) {
      open(newId());
      location.hash = `#/chat/${current.id}`;
    }
    following = true;
    current.ask(message);
  }

  function refresh() {
    current?.watch();
    threads.draw();
  }

  function show(id, { listOnly }) {
    element.dataset.pane = listOnly ? "list" : "detail";
    if (!current || (!listOnly && id !== current.id)) open(id);
    refresh();
    box.focus();
  }

  return { element, show, address: () => (current ? `#/chat/${current.id}` : "#/chat") };
}

/** The server's threads, after those whose first message has not reached it. */
function threadList(unsent, currentId) {
  const rows = new KeyedList(h("ul.rows"), () => redrawn(row, "li"));
  const complaint = h("div.complaint");
  let saved = [];
  let latest = 0;

  async function draw() {
    const mine = ++latest;
    const listed = await call("GET", "threads").catch((error) => ({ threads: saved, error }));
    if (mine !== latest) return;
    saved = listed.threads;
    fill(complaint, listed.error && listed.error.code !== "connection" && problem(listed.error));
    const all = new Map(saved.map((thread) => [thread.id, thread]));
    for (const { thread, text, written } of unsent.messages()) {
      if (!all.has(thread)) all.set(thread, { id: thread, title: text, updated: written / 1000 });
    }
    const newest = [...all.values()].sort((first, second) => second.updated - first.updated);
    const shown = newest.map(({ id, title, updated }) => ({
      key: id,
      title: title || t("media.image"),
      when: ago(updated),
      isOpen: id === currentId(),
    }));
    rows.show(shown.length ? shown : [{ key: "" }]);
  }

  async function remove(id, title) {
    if (!confirm(`${t("chat.confirmDelete")}\n\n${title}`)) return;
    try {
      await call("DELETE", `threads/${id}`);
    } catch (error) {
      return fill(complaint, problem(error));
    }
    unsent.forget(id);
    if (id === currentId()) location.hash = "#/chat";
    draw();
  }

  function row({ key: id, title, when, isOpen }) {
    if (!id) return text("chat.noThreads", "p.muted.note");
    const link = { href: `#/chat/${id}`, "aria-current": isOpen && "page" };
    return [
      h("a.row", link, h("span.row-title", null, title), h("span.row-facts", null, when)),
      h("button.icon-button.delete", { ...label("chat.delete"), onclick: () => remove(id, title) }, icon("trash")),
    ];
  }

  return { element: [complaint, rows.element], draw };
}

function welcome({ tools }) {
  const shown = tools
    .slice(0, 6)
    .map(({ name, description }) =>
      h("a.tile", { href: `#/tools/${encodeURIComponent(name)}` }, h("code", null, name), h("span", null, description)),
    );
  return h(
    "div.welcome",
    null,
    h("img", { src: "static/logo.svg", alt: "", width: 48, height: 48 }),
    text("chat.welcome.title", "h2"),
    text("chat.welcome.body", "p.muted"),
    h("div.tiles", null, shown),
  );
}
