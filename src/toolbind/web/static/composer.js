// The box in which a question is typed.
import { h, icon } from "./dom.js";
import { hint, label } from "./i18n.js";

const IME_KEY_CODE = 229;

export function composer({ onSend, onStop }) {
  const input = h("textarea", { ...hint("chat.placeholder"), rows: 1, enterkeyhint: "send", oninput: fit, onkeydown });
  const send = h("button.round", { type: "submit", ...label("chat.send") }, icon("send"));
  const stop = h(
    "button.round",
    { type: "button", hidden: true, ...label("chat.stop"), onclick: onStop },
    icon("stop"),
  );
  const element = h("form.composer", { onsubmit }, input, send, stop);

  function fit() {
    input.style.height = "auto";
    input.style.height = `${input.scrollHeight}px`;
  }

  function onkeydown(event) {
    // The Enter that accepts pinyin belongs to the input method. Safari sends it after composition has ended.
    if (event.isComposing || event.keyCode === IME_KEY_CODE) return;
    if (event.key === "Enter" && !event.shiftKey) onsubmit(event);
  }

  function onsubmit(event) {
    event.preventDefault();
    const question = input.value.trim();
    if (!question || send.hidden) return;
    input.value = "";
    fit();
    onSend(question);
  }

  return {
    element,
    // On a phone, focus would raise the keyboard over the conversation.
    focus: () => matchMedia("(pointer: fine)").matches && input.focus(),
    setBusy(busy) {
      send.hidden = busy;
      stop.hidden = !busy;
    },
  };
}
