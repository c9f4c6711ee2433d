// The page's frame, and the routes between its views: #/chat/ID, #/threads, #/runs/ID and #/tools/NAME.
import { chatView } from "./chat/view.js";
import { call } from "./common/api.js";
import { fill, h, icon } from "./common/dom.js";
import { problem } from "./common/failures.js";
import { label, switchLanguage, text } from "./common/i18n.js";
import { askForToken } from "./common/sign-in.js";
import { runsView } from "./runs/view.js";
import { toolsView } from "./tools/view.js";

function switchTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = dataset.theme === "dark" ? "light" : "dark";
  localStorage.setItem("toolbind.theme", dataset.theme);
}

function start(agent) {
  const views = { chat: chatView(agent), runs: runsView(agent), tools: toolsView(agent) };
  const tabs = Object.fromEntries(
    Object.keys(views).map((name) => [name, h("a.tab", null, icon(name), text(`tab.${name}`))]),
  );

  let shown = null;
  function route() {
    const [, place, id = ""] = location.hash.split("/");
    const active = Object.hasOwn(views, place) ? place : "chat";
    const isEntered = active !== shown;
    shown = active;
    for (const [name, view] of Object.entries(views)) view.element.hidden = name !== active;
    views[active].show(decodeURIComponent(id), { isEntered, listOnly: place === "threads" });
    for (const [name, tab] of Object.entries(tabs)) {
      tab.href = views[name].address();
      tab.ariaCurrent = name === active ? "page" : null;
    }
  }

  const onLanguage = () => {
    switchLanguage();
    shown = null;
    route();
  };
  const header = h(
    "header.top",
    null,
    h(
      "div.brand",
      null,
      h("img", { src: "static/logo.svg", alt: "", width: 26, height: 26 }),
      h("h1", null, agent.name),
    ),
    h("nav.tabs", null, Object.values(tabs)),
    h(
      "div.settings",
      null,
      [agent.model, agent.user].map((fact) => fact && h("span.fact", { title: fact }, fact)),
      h("button.button.quiet", { onclick: onLanguage }, text("language.other")),
      h("button.icon-button.theme", { ...label("theme"), onclick: switchTheme }, icon("sun"), icon("moon")),
    ),
  );
  document.title = agent.name;
  fill(
    document.body,
    header,
    h(
      "main",
      null,
      Object.values(views).map((view) => view.element),
    ),
  );
  addEventListener("hashchange", route);
  route();
}

addEventListener("signedout", askForToken);
call("GET", "agent").then(start, (error) => fill(document.body, h("main.page", null, problem(error))));
