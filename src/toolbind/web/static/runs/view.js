// The Runs view: recorded runs beside the details of one.
import { call } from "../common/api.js";
import { h } from "../common/dom.js";
import { ago, count, duration, moment } from "../common/format.js";
import { t, text } from "../common/i18n.js";
import { MarkdownView } from "../common/markdown.js";
import { errorView, timeline } from "./timeline.js";
import { backLink, badge, emptyState, latestInto, panel, splitView } from "../common/widgets.js";

const TONES = { answer: "good", return_direct: "good", paused: "warn", limit: "bad", error: "bad" };

export function runsView(agent) {
  const rows = h("ul.rows");
  const detail = h("div.page");
  const failedOnly = h("input", { type: "checkbox", onchange: () => show(asked) });
  const refresh = h("button.button.quiet", { onclick: () => show(asked) }, text("runs.refresh"));
  const head = h("div.list-head", null, h("label.toggle", null, failedOnly, text("runs.failedOnly")), refresh);
  const element = splitView("runs", [head, rows], h("div.scroller", null, detail));
  let asked = "";

  const drawDetail = latestInto(detail, async (id) =>
    id
      ? runPage(await call("GET", `runs/${encodeURIComponent(id)}`))
      : emptyState("runs", agent.trace ? "runs.none" : "runs.off"),
  );

  const drawList = latestInto(rows, async () => {
    const { runs } = await call("GET", `runs?failed=${failedOnly.checked}`);
    const chosen = asked || runs[0]?.id;
    element.dataset.pane = asked || !(chosen || failedOnly.checked) ? "detail" : "list";
    drawDetail(chosen);
    return runs.map((run) => runRow(run, run.id === chosen));
  });

  function show(id) {
    asked = id;
    element.dataset.pane = id ? "detail" : "list";
    drawList();
  }

  return { element, show, address: () => "#/runs" };
}

function titleOf(run) {
  if (/-try-\w+$/.test(run.thread_id)) return `${t("tools.try")} · ${run.tools[0] ?? run.question}`;
  return run.question || `${[...new Set(run.tools)].join(", ")} ${t("runs.resumed")}`;
}

function runRow(run, isChosen) {
  const dot = h(`span.dot.${run.failed ? "bad" : (TONES[run.reason] ?? "plain")}`, {
    role: "img",
    "aria-label": t(run.failed ? "error" : `reason.${run.reason}`),
  });
  const facts = [ago(run.started), duration(run.seconds), [...new Set(run.tools)].join(", ")].filter(Boolean);
  return h(
    "li",
    null,
    h(
      "a.row",
      { href: `#/runs/${run.id}`, "aria-current": isChosen && "page" },
      h("span.row-head", null, dot, h("span.row-title", null, titleOf(run))),
      h("span.row-facts.clipped", null, facts.join(" · ")),
    ),
  );
}

function runPage(run) {
  const figures = {
    "runs.duration": duration(run.seconds) || "–",
    "runs.modelCalls": count(run.model_calls),
    "runs.toolCalls": count(run.spans.filter((span) => span.kind === "tool").length),
    "runs.inputTokens": count(run.input_tokens),
    "runs.outputTokens": count(run.output_tokens),
  };
  const answer = new MarkdownView();
  answer.show(run.answer_blocks);
  return [
    backLink("runs"),
    h(
      "div.page-head",
      null,
      h("h2", null, titleOf(run).slice(0, 200)),
      badge(`reason.${run.reason}`, TONES[run.reason]),
      h("p.muted", null, [moment(run.started), run.model, run.id].filter(Boolean).join(" · ")),
    ),
    run.reason !== "cancelled" && errorView(run.error),
    h(
      "dl.figures",
      null,
      Object.entries(figures).map(([key, value]) => h("div", null, text(key, "dt"), h("dd", null, value))),
    ),
    panel("runs.timeline", timeline(run)),
    run.answer && panel("runs.reply", answer.element),
  ];
}
