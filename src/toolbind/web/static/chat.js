// The Chat view: saved threads beside the open conversation.
import { call } from "./api.js";
import { composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { fill, h, icon } from "./dom.js";
import { ago } from "./format.js";
import { label, t, text, translate } from "./i18n.js";
import { latestInto, splitView } from "./widgets.js";

const NEAR_END_PIXELS = 60;

export function chatView(agent) {
  const running = new Map(); // A run goes on while another thread is in view.
  let current = null;
  let following = true;

  const threads = h("ul.rows");
  const content = h("div.column");
  const scroller = h("div.scroller", { onscroll }, content);
  const box = composer({ onSend, onStop: () => current.stop() });
  const newChat = (style) => h(`a.button${style}`, { href: "#/chat" }, icon("plus"), text("chat.new"));
  const showList = h("a.button.quiet", { href: "#/threads" }, icon("list"), text("list.chat"));
  const element = splitView(
    "chat",
    [h("div.list-head", null, newChat(".wide")), threads],
    [h("div.phone-only.phone-bar", null, showList, newChat(".quiet")), scroller, h("div.column", null, box.element)],
  );
  new ResizeObserver(() => following && scroller.scrollTo(0, scroller.scrollHeight)).observe(content);
  content.addEventListener("click", (event) => event.target.closest("summary") && (following = false));

  let lastTop = 0;
  function onscroll() {
    const { scrollTop, scrollHeight, clientHeight } = scroller;
    // Text that arrives fast also moves the end away, so only scrolling up counts as leaving it.
    following = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS || (following && scrollTop >= lastTop);
    lastTop = scrollTop;
  }

  const drawThreads = latestInto(threads, async () => {
    const saved = (await call("GET", "threads")).threads;
    return saved.length ? saved.map(threadRow) : text("chat.noThreads", "li.muted.note");
  });

  function threadRow({ id, title, updated }) {
    const onclick = async () => {
      if (!confirm(`${t("chat.confirmDelete")}\n\n${title}`)) return;
      await call("DELETE", `threads/${id}`).catch((error) => alert(error.message));
      if (id === current?.id && !current.busy) location.hash = "#/chat";
      drawThreads();
    };
    const link = { href: `#/chat/${id}`, "aria-current": id === current?.id && "page" };
    return h(
      "li",
      null,
      h("a.row", link, h("span.row-title", null, title), h("span.row-facts", null, ago(updated))),
      h("button.icon-button.delete", { ...label("chat.delete"), onclick }, icon("trash")),
    );
  }

  function open(id) {
    const conversation = new Conversation(id, () => {
      if (conversation.busy) running.set(id, conversation);
      else running.delete(id);
      box.setBusy(current?.busy ?? false);
      if (!conversation.busy) drawThreads();
    });
    return conversation;
  }

  function display(conversation) {
    current = conversation;
    following = true;
    translate(fill(content, conversation?.element ?? welcome(agent)));
    box.setBusy(conversation?.busy ?? false);
  }

  function onSend(question) {
    if (!current) {
      display(open(newThreadId()));
      location.hash = `#/chat/${current.id}`;
    }
    following = true;
    current.ask(question);
  }

  function show(id, listOnly) {
    element.dataset.pane = listOnly ? "list" : "detail";
    if (!id) {
      if (!listOnly || !current) display(null);
    } else if (id !== current?.id) {
      display(running.get(id) ?? open(id));
      if (!current.busy) current.load();
    }
    drawThreads();
    box.focus();
  }

  return { element, show, address: () => (current ? `#/chat/${current.id}` : "#/chat") };
}

function newThreadId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, "0")).join("");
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
