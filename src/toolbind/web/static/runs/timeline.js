// A run's model calls and tool calls on one time axis. Each opens to what was sent and what came back.
import { call } from "../common/api.js";
import { h, icon } from "../common/dom.js";
import { problem } from "../common/failures.js";
import { argumentLine, count, duration, money } from "../common/format.js";
import { text } from "../common/i18n.js";
import { jsonOrText } from "../common/json.js";
import { statusBadge } from "../common/statuses.js";
import { badge, captioned, codeBlock, disclosure, latestInto } from "../common/widgets.js";

const ICONS = { model: "model", tool: "tools", run: "runs" };
const ERROR_CODES = {
  AuthenticationError: "model_authentication",
  ContextLengthError: "context_length_exceeded",
  ModelConnectionError: "model_connection",
  ModelError: "model_error",
  ModelTimeoutError: "model_timeout",
  QuotaError: "insufficient_quota",
  RateLimitError: "rate_limit_exceeded",
  RunLimitError: "run_limit",
  StoreError: "store_error",
  ToolArgumentError: "invalid_arguments",
  ToolTimeoutError: "call_unknown",
};

export function timeline(run) {
  const endOf = (span) => Math.max(span.started + (span.seconds ?? 0), ...span.spans.map(endOf));
  const total = Math.max(endOf(run) - run.started, 1e-6);

  function row(span) {
    const bar = h("span.bar");
    const start = Math.max(span.started - run.started, 0) / total;
    bar.style.left = `min(${start * 100}%, 100% - 4px)`;
    bar.style.width = `${(span.seconds == null ? 1 - start : span.seconds / total) * 100}%`;
    const summary = [title(span), h("span.track", null, bar), h("span.seconds", null, duration(span.seconds))];
    return h(
      `div.span.${span.kind}${span.failed ? ".failed" : ""}`,
      null,
      disclosure("", summary, () => details(run, span)),
      span.spans.length > 0 && h("div.children", null, span.spans.map(row)),
    );
  }

  return h("div", null, run.spans.map(row));
}

export function errorView(error, fallback = "other") {
  if (!error) return null;
  return [
    problem({ code: ERROR_CODES[error.type] ?? fallback, message: `${error.type}: ${error.message}` }),
    error.traceback && more("runs.traceback", () => codeBlock(error.traceback)),
  ];
}

function title(span) {
  const status = span.status ?? (span.failed ? "error" : "success");
  const tokens =
    span.input_tokens || span.output_tokens ? `${count(span.input_tokens)} → ${count(span.output_tokens)} tokens` : "";
  return h(
    "span.span-title",
    null,
    icon(ICONS[span.kind]),
    h("code.name", null, span.name),
    h(
      "code.gist",
      null,
      span.kind === "tool"
        ? argumentLine(span.args)
        : [span.question ?? tokens, money(span.cost)].filter(Boolean).join(" · "),
    ),
    span.repairs?.length > 0 && badge("call.repaired", "warn"),
    span.retries.length > 0 && badge("runs.retried", "warn"),
    status !== "success" && statusBadge(status),
  );
}

function more(key, build) {
  return disclosure(".more", text(key), build);
}

function details(run, span) {
  const retries = span.retries.map(({ error }) => h("p.muted", null, error?.message ?? error));
  return [
    errorView(span.error, { tool: "call_error", model: "model_error" }[span.kind]),
    span.notices.map((notice) => h("p.muted", null, notice)),
    retries.length > 0 && captioned("runs.retries", retries),
    span.kind === "model" && modelDetails(run, span),
    span.kind === "tool" && toolDetails(span),
    span.answer && captioned("runs.reply", codeBlock(span.answer)),
  ];
}

function modelDetails(run, span) {
  const { content, tool_calls = [], invalid_tool_calls = [] } = span.message ?? {};
  const calls = [...tool_calls, ...invalid_tool_calls].map(({ name, args, error }) =>
    [`${name}(${argumentLine(args, Infinity)})`, error].filter(Boolean).join("\n  "),
  );
  const repairs = span.repairs.map(({ kind, original }) =>
    h("div.repair", null, h("code.badge.warn", null, kind), original != null && codeBlock(original)),
  );
  return [
    content && captioned("runs.reply", codeBlock(content)),
    calls.length > 0 && captioned("runs.toolCalls", codeBlock(calls.join("\n"))),
    repairs.length > 0 && captioned("runs.repairs", repairs),
    more("runs.request", () => requests(run, span)),
    span.raw && more("runs.raw", () => codeBlock(span.raw)),
  ];
}

/** Indented for reading; the copy button gives the very bytes. */
function requests(run, span) {
  const element = h("div.repair");
  latestInto(element, async () => {
    const sent = [...new Set((await call("GET", `runs/${run.id}/requests/${span.id}`)).requests)];
    if (sent.length) return sent.map((exact) => codeBlock(jsonOrText(exact), exact));
    return codeBlock({ system: span.system, tools: span.tools, options: span.options }); // A model with no wire format.
  })();
  return element;
}

function toolDetails({ args, result, artifact }) {
  return [
    captioned("arguments", codeBlock(args)),
    result != null && captioned("result", codeBlock(jsonOrText(result))),
    artifact != null && more("runs.artifact", () => codeBlock(artifact)),
  ];
}
