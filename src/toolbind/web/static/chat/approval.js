// The controls under a call that waits for a person: to decide on a call, or to answer a question.
import { fill, h, isPlainEnter } from "../common/dom.js";
import { problem } from "../common/failures.js";
import { hint, label, text } from "../common/i18n.js";
import { isObject, jsonOrText, parseJson, prettyJson } from "../common/json.js";
import { decisiveButton as button } from "../common/presses.js";
import { badge, captioned, codeBlock } from "../common/widgets.js";

const DECIDED = { approve: "good", edit: "good", reject: "plain", respond: "plain" };

/** `send` gives the server an answer. What is shown afterwards comes from the server. */
export function askView(ask, send) {
  const controls = h("fieldset.approval-controls");
  const complaint = h("div.complaint");
  const form = {
    show: (...content) => fill(controls, content) && fill(complaint),
    complain: (failure) => fill(complaint, problem(failure)),
    async submit(answer) {
      const focused = document.activeElement;
      const card = controls.closest(".call");
      (card.querySelector(":scope > details > summary") ?? card).focus({ preventScroll: true }); // Never the next Approve.
      controls.disabled = true;
      fill(complaint);
      try {
        await send(ask, answer);
      } catch (error) {
        controls.disabled = false;
        form.complain(error);
        focused.focus();
      }
    },
  };
  if ("answer" in ask) form.show(givenAnswer(ask));
  else if ("question" in ask) offerAnswers(form);
  else offerDecisions(ask, form);
  return h("div.approval", null, subject(ask), controls, complaint);
}

function subject(ask) {
  if ("question" in ask) {
    return typeof ask.question === "string" ? h("p.asked", { dir: "auto" }, ask.question) : codeBlock(ask.question);
  }
  return [
    ask.is_nested && [h("p", null, text("approval.nested"), " ", h("code.name", null, ask.name)), codeBlock(ask.args)],
    ask.description && h("p.approval-note", null, ask.description),
  ];
}

function givenAnswer(ask) {
  const { answer } = ask;
  const waits = text("approval.others", "span.muted");
  if ("question" in ask) return [badge("decided.respond", "good"), waits, codeBlock(answer)];
  return [
    badge(`decided.${answer.type}`, DECIDED[answer.type]),
    waits,
    answer.message && h("p.approval-note", null, answer.message),
    answer.edited_action && captioned("call.editedArguments", codeBlock(answer.edited_action.args)),
  ];
}

function offerDecisions({ name, args, allowed }, form) {
  function choose() {
    const reason = h("input.field.reason", {
      ...hint("approval.reason"),
      onkeydown: (event) => isPlainEnter(event) && reject(),
    });
    const reject = () => form.submit({ type: "reject", ...(reason.value.trim() && { message: reason.value.trim() }) });
    const editing = allowed.includes("edit") && button("", "edit", "approval.edit", edit);
    const responding = allowed.includes("respond") && button("", "chat", "approval.respond", respond);
    form.show(
      allowed.includes("approve") &&
        button(".primary", "check", "approval.approve", () => form.submit({ type: "approve" })),
      editing,
      responding,
      allowed.includes("reject") && [button(".danger", "cross", "approval.reject", reject), reason],
    );
    return editing || responding;
  }

  function edit() {
    const source = prettyJson(args);
    const rows = Math.min(source.split("\n").length + 1, 14);
    const editor = h("textarea.field.mono", { ...label("arguments"), rows, spellcheck: "false", onkeydown }, source);
    const confirm = () => {
      const edited = jsonOrText(editor.value);
      if (isObject(edited)) form.submit({ type: "edit", edited_action: { name, args: edited } });
      else form.complain({ code: "not_object" });
    };
    form.show(editor, button(".primary", "check", "approval.confirm", confirm), cancel());
    editor.focus();
  }

  function respond() {
    const editor = h("textarea.field", { ...hint("approval.response"), rows: 2, onkeydown });
    const confirm = () => {
      if (editor.value.trim()) form.submit({ type: "respond", message: editor.value.trim() });
      else editor.focus();
    };
    form.show(editor, button(".primary", "send", "approval.answer", confirm), cancel());
    editor.focus();
  }

  const cancel = () => button("", "back", "cancel", () => choose().focus());
  const onkeydown = (event) => event.key === "Escape" && !event.isComposing && choose().focus();
  choose();
}

/** `interrupt()` takes any value: text, or JSON such as `false`. */
function offerAnswers(form) {
  const onkeydown = (event) => {
    if (!isPlainEnter(event)) return;
    event.preventDefault();
    confirm();
  };
  const editor = h("textarea.field", { ...hint("approval.yourAnswer"), rows: 1, onkeydown });
  const asJson = h("input", { type: "checkbox" });
  function confirm() {
    if (!editor.value.trim()) return editor.focus();
    try {
      form.submit(asJson.checked ? parseJson(editor.value, { exact: true }) : editor.value.trim());
    } catch (error) {
      form.complain({ code: "not_json", message: error.message });
    }
  }
  form.show(
    editor,
    button(".primary", "send", "approval.answer", confirm),
    h("label.toggle", null, asJson, text("approval.asJson")),
  );
}
