// Talking to the server. Paths are relative, so that the page also works under a proxy's prefix.
import { t } from "./i18n.js";
import { parseJson } from "./json.js";

const token = takeToken();

/** Move the token from the address bar into storage, which no other origin or port can read. */
function takeToken() {
  const fromLink = new URLSearchParams(location.search).get("token");
  if (fromLink) {
    localStorage.setItem("toolbind.token", fromLink);
    history.replaceState(null, "", location.pathname + location.hash);
  }
  return localStorage.getItem("toolbind.token") ?? "";
}

async function request(method, path, body, signal) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(`api/${path}`, { method, headers, body: body && JSON.stringify(body), signal }).catch(
    unreachable,
  );
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error?.code === "invalid_api_key" ? t("error.token") : (error?.message ?? `HTTP ${response.status}`));
}

function unreachable(error) {
  throw error.name === "AbortError" ? error : new Error(t("error.connection"));
}

export async function call(method, path, body) {
  const text = await (await request(method, path, body)).text();
  return text ? parseJson(text) : null;
}

/** POST, and yield the server-sent events of the reply. Aborting `signal` cancels the run on the server. */
export async function* events(path, body, signal) {
  const response = await request("POST", path, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await reader.read().catch(unreachable);
    if (done) throw new Error(t("error.connection"));
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) {
      if (line === "data: [DONE]") return;
      if (!line.startsWith("data: ")) continue;
      const event = parseJson(line.slice("data: ".length));
      if (event.error) throw new Error(event.error.message);
      yield event;
    }
  }
}
