// Talking to the server. Paths are relative, so that the page also works under a proxy's prefix.
import { Failure } from "./failures.js";
import { jsonText, parseJson } from "./json.js";

const TOKEN_KEY = "toolbind.token";

const fromLink = new URLSearchParams(location.search).get("token");
if (fromLink) {
  // Into storage, which no other origin or port can read.
  localStorage.setItem(TOKEN_KEY, fromLink.trim());
  history.replaceState(null, "", location.pathname + location.hash);
}

async function request(method, path, body, signal) {
  const token = localStorage.getItem(TOKEN_KEY) ?? ""; // Another tab may have signed in since.
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const options = { method, headers, body: body && jsonText(body), signal };
  const response = await fetch(`api/${path}`, options).catch(unreachable);
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  if (error?.code === "invalid_api_key") dispatchEvent(new Event("signedout"));
  throw error ? new Failure(error.code, error.message) : new Failure("connection", `HTTP ${response.status}`);
}

function unreachable(error) {
  throw error.name === "AbortError" ? error : new Failure("connection");
}

export async function call(method, path, body) {
  const text = await (await request(method, path, body)).text().catch(unreachable);
  return text ? parseJson(text) : null;
}

export async function download(path) {
  return (await request("GET", path)).arrayBuffer().catch(unreachable);
}

/** Yield the server-sent events at `path`, until they end or `signal` is aborted. */
export async function* events(path, signal) {
  const response = await request("GET", path, null, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await reader.read().catch(unreachable);
    if (done) throw new Failure("connection");
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) {
      signal.throwIfAborted();
      if (line === "data: [DONE]") return;
      if (!line.startsWith("data: ")) continue;
      const event = parseJson(line.slice("data: ".length));
      if (event.error) throw new Failure(event.error.code, event.error.message);
      yield event;
    }
  }
}
