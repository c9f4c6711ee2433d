// The Runs view: recorded runs beside the details of one.
import { call } from "../common/api.js";
import { h } from "../common/dom.js";
import { count, duration, moment, money } from "../common/format.js";
import { text } from "../common/i18n.js";
import { MarkdownView } from "../common/markdown.js";
import { runList, titleOf, TONES } from "./list.js";
import { errorView, timeline } from "./timeline.js";
import { backLink, badge, emptyState, latestInto, panel, splitView } from "../common/widgets.js";

export function runsView(agent) {
  const detail = h("div.page");
  const list = runList(agent, (runs, isFiltered) => {
    if (asked) return;
    if (!runs.length && !isFiltered) element.dataset.pane = "detail";
    choose(runs[0]?.id, isFiltered);
  });
  const element = splitView("runs", list.element, h("div.scroller", null, detail));
  let asked = null;

  const drawDetail = latestInto(detail, async (id, isFiltered) => {
    if (id) return runPage(await call("GET", `runs/${encodeURIComponent(id)}`));
    return !isFiltered && emptyState("runs", agent.trace ? "runs.none" : "runs.off");
  });

  function choose(id, isFiltered) {
    list.mark(id);
    drawDetail(id, isFiltered);
  }

  /** Moving between the list and its runs keeps the pages that were loaded. */
  function show(id, { isEntered }) {
    asked = id;
    element.dataset.pane = id ? "detail" : "list";
    if (id) choose(id);
    if (isEntered) list.load();
  }

  return { element, show, address: () => "#/runs" };
}

function toolCallsIn({ kind, spans }) {
  return spans.reduce((sum, span) => sum + toolCallsIn(span), kind === "tool" ? 1 : 0);
}

function runPage(run) {
  const figures = {
    "runs.duration": duration(run.seconds) || "–",
    "runs.modelCalls": count(run.model_calls),
    "runs.toolCalls": count(toolCallsIn(run)),
    "runs.inputTokens": count(run.input_tokens),
    "runs.outputTokens": count(run.output_tokens),
    ...(run.cost && { "runs.cost": money(run.cost) }),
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
