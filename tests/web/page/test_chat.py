"""Asking, and what becomes of the answer."""

from base64 import b64decode

import pytest
from playwright.sync_api import expect

from tests.support.page import PHONE, PIXEL, Halting, ask, button, live_and_reloaded
from tests.support.runs import call
from toolbind import AIMessage, ModelConnectionError, RateLimitError, create_agent, tool
from toolbind.testing import ScriptedModel

pytestmark = pytest.mark.real

HOSTILE = (
    '<img src="/leak" onerror="document.title=1"><script>document.title=1</script>\n\n'
    "![chart](http://127.0.0.1:9/leak.png) [click](javascript:document.title=1) "
    r"\(\href{javascript:document.title=1}{x} \text{<img src=/leak>}\)"
)


@tool
def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return HOSTILE if city == "hostile" else f"{city} 晴"


def test_a_chat_shows_calls_and_markdown_and_is_saved_and_traced(visit):
    replies = [
        {"name": "get_weather", "args": "{'city': '北京'}"},
        "**北京：**晴\n\n| 日 | 度 |\n|---|--:|\n| 今 | 21 |",
    ]
    page = visit(create_agent(ScriptedModel(replies), [get_weather], system_prompt="Be kind."))
    ask(page, "北京天气？")
    for _ in live_and_reloaded(page):
        expect(page.locator(".reply strong")).to_have_text("北京：")
        expect(page.locator(".reply td.right")).to_have_text("21")
        expect(page.locator(".call summary")).to_have_text('get_weathercity="北京"RepairedDone')
        expect(page.locator(".chat .row-title")).to_have_text("北京天气？")
        assert "token" not in page.url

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


def test_output_is_never_html_and_loads_nothing(visit):
    page = visit(create_agent(ScriptedModel([call("get_weather", city="hostile"), HOSTILE]), [get_weather]))
    ask(page, HOSTILE)
    expect(page.locator(".reply mtext")).to_contain_text("<img")
    expect(page.locator(".reply")).to_contain_text("[click](javascript:")
    page.locator(".call summary").click()
    expect(page.locator(".call pre").last).to_contain_text("<script>")
    expect(page.locator(".reply [href]")).to_have_text(["chart"])
    page.get_by_role("link", name="Runs").click()
    page.locator(".span.tool summary").click()
    expect(page.locator(".span.tool")).to_contain_text("<script>")
    assert (page.title(), page.locator("main img, main script").count()) == ("toolbind", 0)


def test_a_double_click_on_send_stops_nothing_and_a_reload_misses_nothing(visit):
    page = visit(create_agent(model := Halting("First half, ", ["second half."])))
    page.locator(".composer textarea").fill("Go.")
    button(page, "Send").dblclick(delay=150)
    for _ in live_and_reloaded(page):
        expect(page.locator(".reply .markdown")).to_have_text("First half,")
    model.released.set()
    expect(page.locator(".reply .markdown")).to_have_text("First half, second half.")
    expect(page.locator(".question")).to_have_text(["Go."])


def test_a_stopped_answer_stays_and_is_marked(visit):
    page = visit(create_agent(model := Halting("First half", ["Next answer."], RuntimeError())))
    ask(page, "Go.")
    expect(page.locator(".reply .markdown")).to_have_text("First half")
    page.get_by_label("Stop").click()
    for _ in live_and_reloaded(page):
        expect(page.locator(".reply .notice")).to_have_text("Stopped here.")
    model.released.set()
    ask(page, "Something else.")
    expect(page.locator(".reply .markdown")).to_have_text(["First half", "Next answer."])
    expect(button(page, "Continue")).to_have_count(0)


def test_continuing_a_broken_stream_gives_the_text_once(visit):
    model = Halting("First half", ["First half, and the rest."], ModelConnectionError("It broke."))
    model.released.set()
    page = visit(create_agent(model))
    ask(page, "Go.")
    expect(page.locator(".reply .notice")).to_have_text("The reply broke off here.")
    button(page, "Continue").click()
    for _ in live_and_reloaded(page):
        expect(page.locator(".reply .markdown")).to_have_text(["First half, and the rest."])


def test_a_message_that_could_not_be_sent_is_kept_and_is_sent_once(visit, serve):
    page = visit(agent := create_agent(ScriptedModel(["Got it.", "Got that too."])))
    expect(page.locator(".welcome")).to_be_visible()
    page.served.stop()
    ask(page, "Are you there?")
    expect(page.locator(".unsent")).to_contain_text("Not sent")
    serve(agent, port=page.served.port)
    page.reload()
    expect(page.locator(".chat .row-title")).to_have_text("Are you there?")
    button(page, "Send again").click()
    expect(page.get_by_text("Got it.")).to_be_visible()

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    page.route("**/api/threads/*", lose_the_reply, times=1)
    ask(page, "And now?")
    expect(page.get_by_text("Got that too.")).to_be_visible()
    expect(page.locator(".question")).to_have_text(["Are you there?", "And now?"])


def test_an_empty_filtered_or_cut_off_reply_says_so(visit):
    endings = [("", "stop"), ("", "content_filter"), ("Half", "length")]
    replies = [AIMessage(text, response_metadata={"finish_reason": reason}) for text, reason in endings]
    page = visit(create_agent(ScriptedModel(replies)))
    for number in range(3):
        ask(page, "Go.")
        expect(page.locator(".notice")).to_have_count(number + 1)
    for _ in live_and_reloaded(page):
        expect(page.locator(".notice")).to_contain_text(["was empty", "content filter", "cut off"])


def test_each_conversation_keeps_its_own_draft(visit):
    page = visit(create_agent(ScriptedModel(["Hello."])))
    box = page.locator(".composer textarea")
    ask(page, "First.")
    box.fill("for the first")
    page.get_by_role("link", name="New chat").click()
    expect(box).to_have_value("")
    box.fill("for a new one")
    page.locator(".chat .row").click()
    for _ in live_and_reloaded(page):
        expect(box).to_have_value("for the first")
    page.get_by_role("link", name="New chat").click()
    expect(box).to_have_value("for a new one")


def test_a_chinese_phone_gets_formulas_wide_tables_and_errors_in_its_own_words(visit):
    table = "|" + "城市名称|" * 16 + "\n|" + "-|" * 16 + "\n|" + "乌鲁木齐市天山区|" * 16
    answer = f"单价*数量*折扣 = $2\\frac{{1}}{{2}}$\n\n{table}\n\n{'x' * 300}\n```\n{'y' * 300}\n```"
    page = visit(create_agent(ScriptedModel([answer, RateLimitError("429 from upstream")]), [get_weather]), **PHONE)
    box = page.get_by_label("输入消息")
    box.fill("ni hao")
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(box).to_have_value("ni hao")
    box.press("Enter")
    expect(page.locator(".reply pre")).to_contain_text("y" * 300)
    expect(page.locator(".reply p").first).to_contain_text("单价*数量*折扣")
    top, bottom = (page.locator("mfrac mn").nth(index).bounding_box() for index in (0, 1))
    assert top["y"] + top["height"] <= bottom["y"]
    assert page.locator(".table").evaluate("table => table.scrollWidth > 2 * table.clientWidth")
    assert page.locator("td").first.bounding_box()["height"] < 40

    ask(page, "再来")
    for _ in live_and_reloaded(page):
        expect(page.get_by_text("模型请求过于频繁")).to_be_visible()
        expect(page.get_by_text("429 from upstream")).to_be_hidden()
    page.get_by_text("详细信息").click()
    expect(page.get_by_text("429 from upstream")).to_be_visible()

    overflow = "[...document.querySelectorAll('html, .scroller')].some(e => e.scrollWidth > e.clientWidth)"
    for place in ("#/threads", "#/runs", "#/tools/get_weather"):
        assert not page.evaluate(overflow)
        page.goto(f"{page.served.url}/{place}")
        expect(page.locator(".row:visible, .trial").first).to_be_visible()
    assert not page.evaluate(overflow)

    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.get_by_label("切换浅色").click()
    button(page, "English").click()
    expect(page.get_by_text("What the model sees")).to_be_visible()
    page.reload()
    expect(page.locator("html[lang=en]")).to_have_attribute("data-theme", "light")


def test_images_are_attached_and_come_back_in_results(visit):
    @tool
    def draw():
        """Draw."""
        outside = {"type": "image", "url": "http://127.0.0.1:9/outside.png"}
        return [{"type": "image", "base64": PIXEL, "mime_type": "image/png"}, outside]

    page = visit(create_agent(model := ScriptedModel([call("draw"), "Drawn."]), [draw]))
    picker = page.locator("input[type=file]")
    picker.set_input_files({"name": "notes.txt", "mimeType": "text/plain", "buffer": b"text"})
    expect(page.get_by_role("alert")).to_contain_text("Only PNG")
    picker.set_input_files({"name": "dot.png", "mimeType": "image/png", "buffer": b64decode(PIXEL)})
    expect(page.locator(".thumbnail")).to_be_visible()
    ask(page, "Like this.")
    for _ in live_and_reloaded(page):
        expect(page.get_by_text("Drawn.")).to_be_visible()
        for place in (".question", ".call"):
            expect(page.locator(f"{place} img")).to_have_js_property("naturalWidth", 1)
        expect(page.get_by_role("link", name="outside.png")).to_be_visible()
    assert model.requests[0].messages[0].content[1]["base64"] == PIXEL


def test_a_wrong_token_gets_a_message_and_another_try(visit):
    page = visit(create_agent(ScriptedModel([])), "/")
    expect(page.get_by_role("alert")).to_be_hidden()
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not right")
    page.get_by_label("Token").fill(" test-token ")
    page.keyboard.press("Enter")
    expect(page.locator(".welcome")).to_be_visible()

    page.evaluate("localStorage.setItem('toolbind.token', 'from before a restart')")
    ask(page, "Still here?")
    page.get_by_role("dialog").get_by_label("Token").fill("test-token")
    page.keyboard.press("Enter")
    page.wait_for_function("() => localStorage.getItem('toolbind.token') === 'test-token'")
    expect(page.locator(".unsent")).to_contain_text("Still here?")
