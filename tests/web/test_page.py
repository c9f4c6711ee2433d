"""The page, in Chromium."""

import asyncio
import re
import shutil
import threading
from typing import Literal

import pytest

from toolbind import ModelError, create_agent, tool
from toolbind.testing import ScriptedModel

pytestmark = pytest.mark.real

HOSTILE = (
    '<img src="/leak" onerror="document.title=1"><script>document.title=1</script>\n\n'
    "![chart](http://127.0.0.1:9/leak.png) [click](javascript:document.title=1)"
)
LONG_ID = 12345678901234567891


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not executable:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-background-networking"])


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    return expect


@pytest.fixture
def visit(browser, serve):
    """Opens an agent's page. Afterwards, checks that no script failed and that nothing else was asked for."""
    contexts, faults = [], []

    def open_page(agent, path="/?token=test-token", **options):
        served = serve(agent)
        contexts.append(browser.new_context(base_url=served.url, **{"locale": "en-US", **options}))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        own = re.compile(rf"{served.url}/(\?|#|$|static/|api/)")
        page.on("request", lambda request: own.match(request.url) or faults.append(request.url))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@tool
def get_weather(city: str, unit: Literal["celsius", "fahrenheit"] = "celsius", days: list[int] | None = None) -> str:
    """Get the weather in a city."""
    return HOSTILE if city == "hostile" else f"{city} {unit} {days}"


def ask(page, question):
    page.locator(".composer textarea").fill(question)
    page.locator(".composer textarea").press("Enter")


def test_a_chat_shows_calls_and_markdown_and_is_saved_and_traced(visit, expect):
    replies = [
        {"name": "get_weather", "args": "{'city': '北京'}"},
        "**北京：**晴\n\n| 日 | 度 |\n|---|--:|\n| 今 | 21 |",
    ]
    page = visit(create_agent(ScriptedModel(replies), [get_weather], system_prompt="Be kind."))
    ask(page, "北京天气？")
    for _ in ("live", "after a reload"):
        expect(page.locator(".reply strong")).to_have_text("北京：")
        expect(page.locator(".reply td.end")).to_have_text("21")
        expect(page.locator(".call summary")).to_contain_text('get_weathercity="北京"RepairedDone')
        expect(page.locator(".chat .row-title")).to_have_text("北京天气？")
        assert "token" not in page.url
        page.reload()

    page.get_by_role("link", name="Runs").click()
    expect(page.locator(".span .name")).to_have_text(["scripted", "get_weather", "scripted"])
    page.locator(".span summary").first.click()
    expect(page.locator(".repair").first).to_contain_text("{'city': '北京'}")
    page.get_by_text("Request, exactly as sent").click()
    expect(page.locator(".more").first).to_contain_text("Be kind.")

    page.get_by_role("link", name="Chat", exact=True).click()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Delete chat").click()
    expect(page.get_by_text("Your chats are saved here.")).to_be_visible()


def test_output_is_never_html_and_loads_nothing(visit, expect):
    model = ScriptedModel([{"name": "get_weather", "args": {"city": "hostile"}}, HOSTILE])
    page = visit(create_agent(model, [get_weather]))
    ask(page, HOSTILE)
    expect(page.locator(".reply").last).to_contain_text("[click](javascript:")
    page.locator(".call summary").click()
    expect(page.locator(".call pre").last).to_contain_text("<script>")
    expect(page.locator(".reply a")).to_have_text(["chart"])
    page.get_by_role("link", name="Runs").click()
    page.locator(".span.tool summary").click()
    expect(page.locator(".span.tool")).to_contain_text("<script>")
    assert (page.title(), page.locator("main img, main script").count()) == ("toolbind", 0)


def test_each_call_is_approved_edited_or_rejected_by_itself(visit, expect):
    paid = []

    @tool(needs_approval=True)
    def pay(account: int, amount: int) -> str:
        """Pay."""
        paid.append((account, amount))
        return "paid"

    calls = [{"name": "pay", "args": {"account": LONG_ID, "amount": amount}} for amount in (1, 2, 3)]
    model = ScriptedModel([calls, "All settled."])
    page = visit(create_agent(model, [pay]))
    ask(page, "Pay them.")
    expect(page.get_by_role("button", name="Approve")).to_have_count(3)
    page.reload()
    first, second, third = (page.locator(".call").nth(index) for index in range(3))
    expect(first).to_contain_text(str(LONG_ID))
    expect(first).not_to_contain_text("Args:")
    first.get_by_role("button", name="Approve").click()
    second.get_by_role("button", name="Edit").click()
    editor = second.get_by_label("Arguments")
    editor.fill(editor.input_value().replace('"amount": 2', '"amount": 20'))
    second.get_by_role("button", name="Approve with changes").click()
    assert not paid
    third.get_by_label("Reason for rejecting").fill("太多了")
    third.get_by_role("button", name="Reject").click()
    expect(page.get_by_text("All settled.")).to_be_visible()
    expect(page.locator(".call summary .badge")).to_have_text(["Done", "Done", "Rejected"])
    assert sorted(paid) == [(LONG_ID, 1), (LONG_ID, 20)]
    assert "太多了" in model.requests[1].messages[-1].content


def test_stop_cancels_the_run_and_a_failed_one_can_be_continued(visit, expect):
    started, cancelled = threading.Event(), threading.Event()

    @tool
    async def wait() -> str:
        """Wait."""
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    page = visit(create_agent(ScriptedModel([{"name": "wait"}, ModelError("The provider is down."), "Back."]), [wait]))
    ask(page, "Wait.")
    expect(page.locator(".call")).to_contain_text("Running")
    assert started.wait(60)
    page.get_by_label("Stop").click()
    assert cancelled.wait(60)
    page.get_by_role("link", name="New chat").click()
    expect(page.locator(".welcome")).to_be_visible()
    ask(page, "Again.")
    expect(page.get_by_role("alert")).to_have_text("The provider is down.")
    page.get_by_role("button", name="Continue").click()
    expect(page.locator(".reply .markdown")).to_have_text("Back.")


def test_the_tools_form_sends_typed_arguments_and_asks_for_approval(visit, expect):
    @tool(needs_approval=True)
    def wipe() -> str:
        """Wipe."""
        return "wiped"

    page = visit(create_agent(ScriptedModel([]), [get_weather, wipe]), "/?token=test-token#/tools/get_weather")
    expect(page.locator(".findings")).to_contain_text("days")
    page.locator("[name=city]").fill("007")
    page.locator("[name=unit]").select_option(label="fahrenheit")
    page.locator("[name=days]").fill("[1, 2]")
    page.locator("[name=days]").press("Enter")
    expect(page.locator(".outcome")).to_contain_text("007 fahrenheit [1, 2]")
    page.locator(".tools .row", has_text="wipe").click()
    expect(page.locator(".page-head")).to_contain_text("wipe")
    page.get_by_role("button", name="Run").click()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".outcome")).to_contain_text("wiped")


def test_a_chinese_phone_signs_in_types_pinyin_and_never_scrolls_sideways(visit, expect):
    agent = create_agent(ScriptedModel(["很长" + "x" * 300 + "\n```\n" + "y" * 300 + "\n```"]), [get_weather])
    page = visit(agent, "/", locale="zh-CN", color_scheme="dark", viewport={"width": 360, "height": 700})
    page.get_by_label("Token").fill("test-token")
    page.keyboard.press("Enter")
    box = page.get_by_label("输入消息")
    box.fill("ni hao")
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(box).to_have_value("ni hao")
    box.press("Enter")
    expect(page.locator(".reply pre")).to_contain_text("y" * 300)
    overflow = "[...document.querySelectorAll('html, .scroller')].some(e => e.scrollWidth > e.clientWidth)"
    for place in ("#/threads", "#/runs", "#/tools/get_weather"):
        assert not page.evaluate(overflow)
        page.goto(f"/{place}")
        expect(page.locator(".row:visible, .trial").first).to_be_visible()
    assert not page.evaluate(overflow)

    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.get_by_label("切换浅色").click()
    page.get_by_role("button", name="English").click()
    expect(page.get_by_text("What the model sees")).to_be_visible()
    page.reload()
    expect(page.locator("html[lang=en]")).to_have_attribute("data-theme", "light")


MARKDOWN = {
    "a *b* **c** ***d*** ~~e~~ `f*g*`": "<p>a <em>b</em> <strong>c</strong> <strong><em>d</em></strong> <del>e</del> "
    "<code>f*g*</code></p>",
    "2**3 + 4**2, 2*3*4, a_b_c, \\*x\\*": "<p>2**3 + 4**2, 2*3*4, a_b_c, *x*</p>",
    "温度是**21°C**，湿度**40%**。": "<p>温度是<strong>21°C</strong>，湿度<strong>40%</strong>。</p>",
    "# T\none\ntwo\n\n---\n> q": "<h2>T</h2><p>one<br>two</p><hr><blockquote><p>q</p></blockquote>",
    "3. a\n  - b\n\n4. c\n\nd": "<ol><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ol><p>d</p>",
    "见 https://a.example/x_(y)。[t](https://b.example)": "<p>见 <a>https://a.example/x_(y)</a>。<a>t</a></p>",
    "|a|b|\n|-|-|\n|`x\\|y`|2|": "<div><table><thead><tr><th>a</th><th>b</th></tr></thead><tbody><tr><td>"
    "<code>x|y</code></td><td>2</td></tr></tbody></table></div>",
    r"\(175 \times 23\)，$2^{10}$，$5 or $6, \[1\]": "<p>175 × 23，2^10，$5 or $6, [1]</p>",
    "\\[\n\\frac{1+2}{3} = \\boxed{\\text{一}} \\odd\n\\]": "<p><span>(1+2)/3 = 一 \\odd</span></p>",
    "**half [written": "<p>**half [written</p>",
}


def test_markdown_is_the_same_streamed_or_whole_and_survives_abuse(visit):
    page = visit(create_agent(ScriptedModel([])))
    render = """async ([source, step]) => {
        const view = new (await import("./static/markdown.js")).MarkdownView();
        for (let end = step; end < source.length + step; end += step) view.show(source.slice(0, end));
        return view.element.innerHTML.replace(/ [a-z-]+="[^"]*"/g, "");
    }"""
    for source, html in MARKDOWN.items():
        assert page.evaluate(render, [source, 1]) == page.evaluate(render, [source, 10**6]) == html
    assert "<code>if a &lt; b:\n  **c**</code>" in page.evaluate(render, ["```py\nif a < b:\n  **c**", 1])
    for unit in ("> ", "- ", "**a ", "[a](", "a`", "|\n", " ", "$a=", "\\(", "\\[="):
        assert page.evaluate(render, [unit * 20_000 + "end", 10**6]).count("end") == 1
