// Asking for the token again, after the server has restarted with a new one. Drafts and the address are kept.
import { h } from "./dom.js";
import { hint, text } from "./i18n.js";

export function askForToken() {
  if (document.querySelector("dialog.sign-in")) return;
  const form = h(
    "form",
    { action: `./${location.hash}` },
    text("error.invalid_api_key", "p"),
    h("input.field", { name: "token", type: "password", required: true, ...hint("signIn.token") }),
    h("button.button.primary", null, text("signIn.open")),
  );
  const dialog = h("dialog.sign-in", { onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}
