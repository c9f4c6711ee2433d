"""Trying tools by hand."""

from typing import Any, Literal

import pytest
from playwright.sync_api import expect

from tests.support.page import Bank, button
from toolbind import create_agent, tool
from toolbind.testing import ScriptedModel
from toolbind.toolkit import WriteFileTool

pytestmark = pytest.mark.real


def open_tool(visit, tool):
    return visit(create_agent(ScriptedModel([]), [tool]), f"/?token=test-token#/tools/{tool.name}")


def test_a_field_may_have_any_name_and_several_lines(visit, tmp_path):
    page = open_tool(visit, WriteFileTool(root_dir=str(tmp_path)))
    page.locator("[name=file_path]").fill("a.txt")
    page.locator("[name=append]").select_option(label="true")
    page.locator("[name=content]").press_sequentially("one\ntwo")
    expect(page.locator(".outcome")).to_be_empty()
    page.keyboard.press("Control+Enter")
    expect(page.locator(".outcome")).to_contain_text("a.txt")
    assert (tmp_path / "a.txt").read_text(encoding="utf-8") == "one\ntwo"


def test_each_value_is_sent_exactly(visit):
    @tool
    def echo(
        value: int | str | None = "default",
        note: str = "",
        unit: Literal["c", "f"] | None = "c",
        days: list[int] | None = None,
        anything: Any = 0,
    ):
        """Echo."""
        return repr((value, unit, days, anything))

    page = open_tool(visit, echo)
    cases = [("integer", "5", 5), ("string", "5", "5"), ("string", "", ""), ("string", "null", "null")]
    cases += [("integer", "12345678901234567891", 12345678901234567891), ("null", None, None)]
    for mode, typed, value in [*cases, ("not sent", None, "default")]:
        page.get_by_label("value: send as").select_option(label=mode)
        if typed is not None:
            page.locator("[name=value]").fill(typed)
        page.locator("[name=value]").press("Control+Enter")
        expect(page.locator(".outcome pre")).to_have_text(repr((value, "c", None, 0)))
    page.get_by_label("unit: send as").select_option(label="null")
    page.locator("[name=days]").fill("[1, 2")
    page.get_by_label("anything: send as").select_option(label="JSON")
    page.locator("[name=anything]").fill('{"2": 1.0, "1": 2}')
    button(page, "Run").click()
    expect(page.get_by_role("alert")).to_contain_text("not a valid")
    page.locator("[name=days]").fill("[1, 2]")
    button(page, "Run").click()
    expect(page.locator(".outcome pre")).to_have_text("('default', None, [1, 2], {'2': 1.0, '1': 2})")


def test_a_json_result_keeps_its_order_and_its_numbers(visit):
    @tool
    def sales():
        """Sales."""
        return {"total": 1.0, "2025": 2, "2024": {"10": 1e-7, "9": []}, "__proto__": 1}

    page = open_tool(visit, sales)
    button(page, "Run").click()
    expected = '{ "total": 1.0, "2025": 2, "2024": { "10": 1e-07, "9": [] }, "__proto__": 1 }'
    expect(page.locator(".outcome pre")).to_have_text(expected)


def test_a_guarded_tool_runs_once_with_the_arguments_that_were_approved(visit):
    bank = Bank()
    page = open_tool(visit, bank.pay)
    page.locator("[name=amount]").fill("5")
    page.keyboard.press("Enter")
    expect(button(page, "Approve")).to_be_visible()
    page.locator("[name=amount]").fill("50")
    expect(button(page, "Approve")).to_have_count(0)
    button(page, "Run").click()
    button(page, "Approve").dblclick()
    expect(page.locator(".outcome")).to_contain_text("paid 50")
    assert bank.paid == [50]
    assert [run["failed"] for run in page.served.get("/api/runs")["runs"]] == [False]
