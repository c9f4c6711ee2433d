// The buttons under a call that waits for approval.
import { fill, h, icon, isPlainEnter } from "./dom.js";
import { hint, label, t, text } from "./i18n.js";
import { isObject, jsonOrText, prettyJson } from "./json.js";
import { badge, problem } from "./widgets.js";

/** Show the controls on `card`, and resolve to the user's decision in the agent's own format. */
export function askForDecision(card, request) {
  return new Promise((resolve) => {
    const controls = h("div.approval-controls");
    const allows = (type) => request.allowed.includes(type);
    const button = (style, iconName, key, onclick) =>
      h(`button.button${style}`, { type: "button", onclick }, icon(iconName), text(key));

    function decide(decision) {
      card.rejected = decision.type === "reject";
      if (decision.edited_action) card.call = { ...card.call, args: decision.edited_action.args };
      fill(
        controls,
        card.rejected ? badge("call.rejected", "plain", "cross") : badge("approval.given", "good", "check"),
      );
      resolve(decision);
    }

    function choose() {
      const onkeydown = (event) => isPlainEnter(event) && reject();
      const reason = h("input.field.reason", { ...hint("approval.reason"), onkeydown });
      const reject = () => decide({ type: "reject", ...(reason.value.trim() && { message: reason.value.trim() }) });
      fill(
        controls,
        allows("approve") && button(".primary", "check", "approval.approve", () => decide({ type: "approve" })),
        allows("edit") && button("", "edit", "approval.edit", edit),
        allows("reject") && [button(".danger", "cross", "approval.reject", reject), reason],
      );
    }

    function edit() {
      const source = prettyJson(request.args);
      const rows = Math.min(source.split("\n").length + 1, 14);
      const editor = h("textarea.field.mono", { ...label("arguments"), rows, spellcheck: "false" }, source);
      const complaint = h("div.complaint");
      const confirm = () => {
        const args = jsonOrText(editor.value);
        if (isObject(args)) decide({ type: "edit", edited_action: { name: request.name, args } });
        else fill(complaint, problem(t("approval.notObject")));
      };
      fill(
        controls,
        editor,
        complaint,
        button(".primary", "check", "approval.confirm", confirm),
        button("", "back", "cancel", choose),
      );
      editor.focus();
    }

    choose();
    card.ask([request.description && h("p.approval-note", null, request.description), controls]);
  });
}
