// The Tools view: what the model sees of each tool, what the lint says, and a form to try it.
import { call } from "./api.js";
import { fill, h, icon, isPlainEnter } from "./dom.js";
import { hint, text } from "./i18n.js";
import { jsonOrText } from "./json.js";
import { schemaForm } from "./schema-form.js";
import { backLink, badge, captioned, codeBlock, emptyState, latestInto, panel, problem, splitView } from "./widgets.js";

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
  const withCode = (source) => source.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", null, part) : part));
  const body = h("div", null, withCode(message), h("div.muted", null, withCode(fix ?? "")));
  return h("li", null, h("code.badge.warn", null, rule), body);
}

function trialForm({ name, parameters }) {
  const form = schemaForm(parameters);
  const outcome = h("div.outcome", { "aria-live": "polite" });
  const submit = h("button.button.primary", null, icon("play"), text("tools.run"));

  async function run(readArgs, approved) {
    submit.disabled = true;
    fill(outcome, badge("call.running", "busy", "spinner"));
    try {
      const args = readArgs();
      const { result } = await call("POST", `tools/${encodeURIComponent(name)}`, { args, approved });
      fill(outcome, result ? resultView(result) : approvalView(args));
    } catch (error) {
      fill(outcome, problem(error.message));
    }
    submit.disabled = false;
  }

  function approvalView(args) {
    const approve = h(
      "button.button.primary",
      { type: "button", onclick: () => run(() => args, true) },
      icon("check"),
      text("approval.approve"),
    );
    const cancel = h("button.button", { type: "button", onclick: () => fill(outcome) }, text("cancel"));
    return [
      badge("call.waiting", "warn", "shield"),
      codeBlock(args),
      h("div.approval-controls", null, approve, cancel),
    ];
  }

  const onsubmit = (event) => {
    event.preventDefault();
    if (!submit.disabled) run(form.read, false);
  };
  return h(
    "form.trial",
    { onsubmit, onkeydown: (event) => isPlainEnter(event) && event.target.matches("textarea") && onsubmit(event) },
    form.element,
    h("div.approval-controls", null, submit, text("tools.real", "span.muted")),
    outcome,
  );
}

function resultView({ text: content, failed }) {
  return failed ? problem(content) : captioned("result", codeBlock(jsonOrText(content)));
}
