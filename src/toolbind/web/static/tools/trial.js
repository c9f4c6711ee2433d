// Trying one tool by hand.
import { call } from "../common/api.js";
import { fill, h, isPlainEnter } from "../common/dom.js";
import { problem } from "../common/failures.js";
import { text } from "../common/i18n.js";
import { jsonOrText } from "../common/json.js";
import { mediaList } from "../common/media.js";
import { decisiveButton } from "../common/presses.js";
import { statusBadge } from "../common/statuses.js";
import { captioned, codeBlock } from "../common/widgets.js";
import { schemaForm } from "./schema-form.js";

/** It is no `<form>`, whose own properties a field hides by being named `append` or `action`. */
export function trialForm({ name, parameters }) {
  const form = schemaForm(parameters);
  const outcome = h("div.outcome", { "aria-live": "polite", tabindex: -1 });
  const fields = h("div.trial", { oninput: withdraw, onchange: withdraw, onkeydown }, form.element);
  let isRunning = false;
  let edits = 0;

  /** An approval is for the arguments that were shown. */
  function withdraw() {
    edits++;
    if (outcome.querySelector(".approval-controls")) fill(outcome);
  }

  function onkeydown(event) {
    if (!isPlainEnter(event) || !(event.ctrlKey || event.metaKey || event.target.matches("input"))) return;
    event.preventDefault();
    run(form.read, false);
  }

  async function run(readArgs, approved) {
    if (isRunning) return;
    isRunning = true;
    if (approved) outcome.focus();
    fill(outcome, statusBadge("running"));
    try {
      const [args, editsBefore] = [readArgs(), edits];
      const { result } = await call("POST", `tools/${encodeURIComponent(name)}`, { args, approved });
      if (result) fill(outcome, resultView(result));
      else fill(outcome, edits === editsBefore && approvalView(args));
    } catch (error) {
      fill(outcome, problem(approved && error.code === "connection" ? { code: "call_unknown" } : error));
    }
    isRunning = false;
    outcome.scrollIntoView({ block: "nearest" });
  }

  function approvalView(args) {
    const approve = decisiveButton(".primary", "check", "approval.approve", () => run(() => args, true));
    const cancel = decisiveButton("", "back", "cancel", () => fill(outcome) && submit.focus());
    return [statusBadge("waiting"), codeBlock(args), h("div.approval-controls", null, approve, cancel)];
  }

  const submit = decisiveButton(".primary", "play", "tools.run", () => run(form.read, false));
  const controls = h("div.approval-controls", null, submit, text("tools.real", "span.muted"));
  return h("div.trial", { role: "group", "aria-label": name }, fields, controls, outcome);
}

function resultView({ text: content, status, media }) {
  if (status !== "success") return [statusBadge(status), problem({ code: `call_${status}`, message: content })];
  return [content && captioned("result", codeBlock(jsonOrText(content))), mediaList(media)];
}
