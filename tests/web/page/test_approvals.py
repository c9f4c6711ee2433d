"""Deciding on calls."""

import pytest
from playwright.sync_api import expect

from tests.support.page import Bank, ask, button, live_and_reloaded, statuses
from tests.support.runs import call
from toolbind import AIMessage, create_agent
from toolbind.testing import ScriptedModel

pytestmark = pytest.mark.real

LONG_ID = 12345678901234567891


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.parametrize("second_count", [2, 1], ids=["double click", "two taps"])
def test_a_second_click_never_lands_on_the_button_that_took_the_place(visit, second_count):
    def click_twice(first, taker):
        """The second click goes to the very button that must not act, wherever the layout has put it."""
        first.click()
        page.evaluate(
            """([name, detail]) => [...document.querySelectorAll("button")].find((b) => b.textContent === name)
                .dispatchEvent(new MouseEvent("click", {detail}))""",
            [taker, second_count],
        )

    bank = Bank()
    page = visit(
        create_agent(ScriptedModel([AIMessage("line\n\n" * 60, tool_calls=[call("pay", amount=5)])]), [bank.pay])
    )
    ask(page, "Pay.")
    button(page, "Edit").dblclick(delay=30)
    expect(page.get_by_label("Arguments")).to_be_visible()
    button(page, "Cancel").dblclick(delay=30)
    click_twice(button(page, "Edit"), "Approve with changes")
    click_twice(button(page, "Cancel"), "Reject")
    page.reload()
    expect(statuses(page)).to_have_text("Needs approval")
    assert not bank.paid


def test_an_edit_is_checked_and_is_shown_as_what_ran(visit):
    bank = Bank()
    page = visit(create_agent(ScriptedModel([call("pay", account=LONG_ID, amount=2), "Settled."]), [bank.pay]))
    ask(page, "Pay.")
    button(page, "Edit").click()
    editor = page.get_by_label("Arguments")
    source = editor.input_value()
    editor.fill(source.replace('"amount": 2', '"amount": "lots"'))
    button(page, "Approve with changes").click()
    expect(page.get_by_role("alert")).to_contain_text("do not fit the tool")
    editor.fill(source.replace('"amount": 2', '"amount": 20'))
    button(page, "Approve with changes").click()
    for _ in live_and_reloaded(page):
        expect(page.locator(".call summary")).to_have_text(f"payaccount={LONG_ID}, amount=20EditedDone")
    page.locator(".call summary").click()
    expect(page.locator(".call pre")).to_contain_text(['"amount": 20', '"amount": 2', "paid 20"])
    assert bank.paid == [(LONG_ID, 20)]


def test_an_approved_call_goes_on_through_a_reload_and_in_another_tab(visit):
    bank = Bank(slow=True)
    page = visit(create_agent(ScriptedModel([call("pay", amount=5), "Settled."]), [bank.pay]))
    ask(page, "Pay.")
    expect(button(page, "Approve")).to_be_visible()
    other = visit(beside=page)
    expect(button(other, "Approve")).to_be_visible()
    button(page, "Approve").click()
    for _ in live_and_reloaded(page):
        expect(statuses(page)).to_have_text("Running")
    expect(statuses(other)).to_have_text("Running")
    bank.is_open.set()
    for tab in (page, other):
        expect(tab.get_by_text("Settled.")).to_be_visible()
        expect(statuses(tab)).to_have_text("Done")
    assert bank.paid == [5]


def test_each_decision_is_kept_through_a_reload_and_a_restart(visit, serve):
    bank = Bank()
    model = ScriptedModel([[call("pay", amount=amount) for amount in (1, 2, 3)], "Settled."])
    page = visit(agent := create_agent(model, [bank.pay]))
    ask(page, "Pay them.")
    first, second, third = (page.locator(".call").nth(index) for index in range(3))
    third.get_by_label("Reason for rejecting").fill("太多了")
    button(first, "Approve").click()
    expect(first).to_contain_text("Approved")
    button(third, "Reject").click()
    expect(third).to_contain_text("Rejected")
    page.served.stop()
    serve(agent, port=page.served.port)
    page.reload()
    expect(statuses(page)).to_have_text(["Decided", "Needs approval", "Decided"])
    assert not bank.paid
    button(second, "Reply instead").click()
    page.keyboard.type("Paid by hand.")
    button(second, "Answer").click()
    for _ in live_and_reloaded(page):
        expect(statuses(page)).to_have_text(["Done", "Done", "Rejected"])
    expect(page.get_by_text("Settled.")).to_be_visible()
    assert bank.paid == [1]
    assert ["Paid by hand." in m.text or "太多了" in m.text for m in model.requests[1].messages[-2:]] == [True, True]


def test_a_call_that_was_stopped_as_it_ran_has_an_unknown_outcome(visit):
    page = visit(create_agent(ScriptedModel([call("pay", amount=5)]), [Bank(slow=True).pay]))
    ask(page, "Pay.")
    button(page, "Edit").click()
    page.get_by_label("Arguments").fill('{"amount": 7}')
    button(page, "Approve with changes").click()
    expect(statuses(page)).to_have_text("Running")
    page.get_by_label("Stop").click()
    for _ in live_and_reloaded(page):
        expect(page.locator(".call summary")).to_have_text("payamount=7EditedOutcome unknown")


def test_calls_are_decided_by_keyboard_and_a_second_enter_approves_nothing(visit):
    bank = Bank()
    page = visit(create_agent(ScriptedModel([[call("pay", amount=1), call("pay", amount=2)], "Done."]), [bank.pay]))
    ask(page, "Pay.")
    button(page, "Approve").first.focus()
    page.keyboard.press("Enter")
    expect(statuses(page)).to_have_text(["Decided", "Needs approval"])
    expect(page.locator(".call summary").first).to_be_focused()
    page.keyboard.press("Enter")
    button(page, "Edit").press("Enter")
    page.keyboard.press("Escape")
    expect(button(page, "Edit")).to_be_focused()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(statuses(page)).to_have_text(["Done", "Rejected"])
    assert bank.paid == [1]
