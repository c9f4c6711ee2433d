// Finding a run: the filters, and the runs that pass them, a page at a time.
import { call } from "../common/api.js";
import { fill, h, icon } from "../common/dom.js";
import { problem } from "../common/failures.js";
import { ago, duration, money } from "../common/format.js";
import { hint, label, t, text } from "../common/i18n.js";
import { KeyedList, redrawn } from "../common/keyed-list.js";

export const TONES = { answer: "good", return_direct: "good", paused: "warn", limit: "bad", error: "bad" };
const OUTCOMES = ["answer", "paused", "cancelled", "limit", "stopped", "return_direct", "unfinished"];
const PAGE_SIZE = 50;
const TYPING_MILLISECONDS = 250;
const STORAGE_KEY = "toolbind.runs";

/** `onLoad(runs, isFiltered)` follows each first page. */
export function runList(agent, onLoad) {
  const filters = filterFields(agent, () => load());
  const rows = new KeyedList(h("ul"), () => redrawn(runRow, "li"));
  const more = h("button.button.wide", { hidden: true, onclick: () => load(runs.at(-1).id) }, text("runs.older"));
  const note = h("div.note");
  const scroller = h("div.rows", null, rows.element, note, more);
  let runs = [];
  let chosen = null;
  let latest = 0;

  async function load(before = null) {
    const mine = ++latest;
    const query = filters.read();
    const path = `runs?${new URLSearchParams({ ...query, limit: PAGE_SIZE, ...(before && { before }) })}`;
    const page = await call("GET", path).catch((error) => ({ runs: [], next: before, error }));
    if (mine !== latest) return;
    const isFiltered = Object.keys(query).length > 0;
    const count = before ? runs.length : 0;
    runs = [...runs.slice(0, count), ...page.runs];
    mark(chosen);
    fill(note, page.error ? problem(page.error) : isFiltered && !runs.length && text("runs.noMatch", "p.muted"));
    more.hidden = !page.next;
    if (before) return rows.element.children[count]?.querySelector("a").focus();
    scroller.scrollTop = 0;
    onLoad(runs, isFiltered);
  }

  function mark(id) {
    chosen = id;
    rows.show(runs.map((run) => ({ ...run, key: run.id, title: titleOf(run), when: ago(run.started) })));
    runs.forEach((run, index) => (rows.element.children[index].firstChild.ariaCurrent = run.id === id ? "page" : null));
  }

  return { element: [filters.element, scroller], load, mark };
}

/** They outlast a reload of this tab. */
function filterFields(agent, onChange) {
  const option = (value, key) => Object.assign(text(key, "option"), { value });
  const fields = {
    search: h("input.field", { type: "search", ...hint("runs.search") }),
    tool: h("input.field", { type: "search", list: "tool-names", ...hint("runs.tool") }),
    outcome: h(
      "select.field",
      hint("runs.outcome"),
      option("", "runs.anyOutcome"),
      option("failed", "runs.failed"),
      OUTCOMES.map((reason) => option(reason, `reason.${reason}`)),
    ),
    since: h("input.field", { type: "date", max: "9999-12-31" }),
    until: h("input.field", { type: "date", max: "9999-12-31" }),
  };
  const saved = JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? {};
  for (const [name, field] of Object.entries(fields)) field.value = saved[name] ?? "";

  let timer = null;
  function oninput() {
    clearTimeout(timer);
    timer = setTimeout(onChange, TYPING_MILLISECONDS);
  }

  function read() {
    const typed = Object.entries(fields).map(([name, field]) => [name, field.value.trim()]);
    const query = Object.fromEntries(typed.filter(([, value]) => value));
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(query));
    // The days are the reader's own, whatever the server's time zone.
    if (query.since) query.since = new Date(`${query.since}T00:00`) / 1000;
    if (query.until) query.until = new Date(`${query.until}T24:00`) / 1000;
    return query;
  }

  const refresh = h("button.icon-button", { ...label("runs.refresh"), onclick: onChange }, icon("refresh"));
  const element = h(
    "div.filters",
    { role: "search", oninput },
    h("div.filter-row", null, fields.search, refresh),
    fields.tool,
    fields.outcome,
    h("label", null, text("runs.since", "span.caption"), fields.since),
    h("label", null, text("runs.until", "span.caption"), fields.until),
    h(
      "datalist",
      { id: "tool-names" },
      agent.tools.map(({ name }) => h("option", { value: name })),
    ),
  );
  return { element, read };
}

export function titleOf(run) {
  if (/-try-\w+$/.test(run.thread_id)) return `${t("tools.try")} · ${run.tools[0] ?? run.question}`;
  return run.question || `${run.tools.join(", ")} ${t("runs.resumed")}`;
}

function runRow(run) {
  const dot = h(`span.dot.${run.failed ? "bad" : (TONES[run.reason] ?? "plain")}`, {
    role: "img",
    "aria-label": t(run.failed ? "error" : `reason.${run.reason}`),
  });
  const facts = [run.when, duration(run.seconds), money(run.cost), run.tools.join(", ")].filter(Boolean);
  return h(
    "a.row",
    { href: `#/runs/${run.id}` },
    h("span.row-head", null, dot, h("span.row-title", null, run.title)),
    h("span.row-facts.clipped", null, facts.join(" · ")),
  );
}
