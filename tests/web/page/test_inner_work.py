"""Progress, sub-agents and questions."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.page import Bank, ask, button, live_and_reloaded, statuses
from tests.support.runs import add, call
from toolbind import ToolRuntime, create_agent, interrupt, tool
from toolbind.middleware import before_model
from toolbind.testing import ScriptedModel

pytestmark = pytest.mark.real


def test_progress_shows_on_the_call_that_makes_it(visit):
    released = threading.Event()

    @tool
    def count(done: int, runtime: ToolRuntime):
        """Count."""
        runtime.stream_writer({"message": "正在统计", "done": done, "total": 4} if done else "准备中")
        return released.wait(60)

    page = visit(create_agent(ScriptedModel([[call("count", done=3), call("count", done=0)], "Counted."]), [count]))
    ask(page, "Count.")
    for _ in live_and_reloaded(page):
        expect(page.locator(".call .progress")).to_have_text(["75% 正在统计", "准备中"])
    expect(page.locator("progress")).to_have_js_property("value", 0.75)
    released.set()
    expect(page.get_by_text("Counted.")).to_be_visible()
    expect(page.locator(".progress:visible")).to_have_count(0)


def test_a_sub_agents_calls_and_approvals_are_under_their_parent(visit):
    bank = Bank()
    inner = create_agent(ScriptedModel([call("add", a=2, b=3), call("pay", amount=5), "Paid."]), [add, bank.pay])
    clerk = inner.as_tool("clerk", "Does the books.")
    [argument] = clerk.args
    page = visit(create_agent(ScriptedModel([call("clerk", **{argument: "Pay."}), "All done."]), [clerk]))
    ask(page, "Pay.")
    expect(page.locator(".approval")).to_contain_text('"amount": 5')
    expect(page.locator(".nested summary")).to_have_text(["adda=2, b=3Done"])
    button(page, "Approve").click()
    for _ in live_and_reloaded(page):
        expect(page.get_by_text("All done.")).to_be_visible()
        expect(page.locator(".call .nested summary")).to_have_text(["adda=2, b=3Done", "payamount=5Done"])
    assert bank.paid == [5]


def test_questions_from_a_hook_and_from_a_tool_are_answered(visit):
    answers = []

    @before_model
    def confirm(state, runtime):
        if not answers:
            answers.append(interrupt({"question": "Go on?"}))

    @tool
    def book():
        """Book."""
        return f"booked for {interrupt('哪一天？')}"

    model = ScriptedModel([[call("add", a=1, b=1), call("book")], "Booked."])
    page = visit(create_agent(model, [add, book], middleware=[confirm]))
    ask(page, "Book.")
    expect(page.locator(".approval")).to_contain_text("Go on?")
    page.get_by_label("Your answer").fill("false")
    page.get_by_label("As JSON").check()
    button(page, "Answer").click()
    for _ in live_and_reloaded(page):
        expect(statuses(page)).to_have_text(["Done", "Needs an answer"])
        expect(page.locator(".asked")).to_have_text("哪一天？")
    page.get_by_label("Your answer").fill("周五")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Booked.")).to_be_visible()
    assert (answers, model.requests[1].messages[-1].text) == ([False], "booked for 周五")
