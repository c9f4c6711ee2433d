// The Tools view: what the model sees of each tool, what the lint says, and a form to try it.
import { call } from "../common/api.js";
import { h, icon } from "../common/dom.js";
import { hint } from "../common/i18n.js";
import { backLink, badge, codeBlock, emptyState, latestInto, panel, splitView } from "../common/widgets.js";
import { trialForm } from "./trial.js";

export function toolsView(agent) {
  const rows = h("ul.rows");
  const detail = h("div.page");
  const filter = h("input.field", { type: "search", ...hint("tools.filter"), oninput: () => drawList() });
  const element = splitView("tools", [h("div.list-head", null, filter), rows], h("div.scroller", null, detail));
  let loading = null;
  let chosen = null;

  /** The lint reads every tool, so it is asked for only when this view is first opened. */
  function load() {
    loading ??= call("GET", "tools").then(({ tools }) => tools);
    loading.catch(() => (loading = null));
    return loading;
  }

  const drawList = latestInto(rows, async () => {
    const wanted = filter.value.trim().toLowerCase();
    const matches = (tool) => `${tool.name} ${tool.description}`.toLowerCase().includes(wanted);
    return (await load()).filter(matches).map((tool) => toolRow(tool, tool.name === chosen));
  });

  const drawDetail = latestInto(detail, async () => {
    const tool = (await load()).find(({ name }) => name === chosen);
    return tool ? toolPage(tool) : emptyState("tools", agent.remote ? "tools.remote" : "tools.none");
  });

  function show(name) {
    element.dataset.pane = name || !agent.tools.length ? "detail" : "list";
    const next = name || chosen || agent.tools[0]?.name;
    if (next !== chosen || !loading) {
      chosen = next;
      drawDetail();
    }
    drawList();
  }

  return { element, show, address: () => "#/tools" };
}

function toolRow({ name, description, needs_approval, findings }, isChosen) {
  const marks = [
    needs_approval && icon("shield"),
    findings.length > 0 && h("span.badge.warn", null, icon("alert"), findings.length),
  ];
  return h(
    "li",
    null,
    h(
      "a.row",
      { href: `#/tools/${encodeURIComponent(name)}`, "aria-current": isChosen && "page" },
      h("span.row-head", null, h("code.row-title", null, name), marks),
      h("span.row-facts.clipped", null, description),
    ),
  );
}

function toolPage(tool) {
  const { name, description, parameters, findings } = tool;
  return [
    backLink("tools"),
    h(
      "div.page-head",
      null,
      h("h2", null, h("code", null, name)),
      tool.needs_approval && badge("call.waiting", "warn", "shield"),
    ),
    h("p.description", null, description),
    panel(
      "tools.lint",
      findings.length ? h("ul.findings", null, findings.map(finding)) : badge("tools.clean", "good", "check"),
    ),
    h(
      "div.side-by-side",
      null,
      panel("tools.try", trialForm(tool)),
      panel("tools.seen", codeBlock({ name, description, parameters })),
    ),
  ];
}

function finding({ rule, message, fix }) {
  const withCode = (source) =>
    source.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", null, part) : part));
  const body = h("div", null, withCode(message), h("div.muted", null, withCode(fix ?? "")));
  return h("li", null, h("code.badge.warn", null, rule), body);
}
