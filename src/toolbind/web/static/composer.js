// The box in which a question is typed.
import { h, icon, isPlainEnter } from "./dom.js";
import { hint, label } from "./i18n.js";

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
    if (isPlainEnter(event)) onsubmit(event);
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
