"""Finding a run."""

import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.page import Bank, button
from tests.support.runs import add, call
from toolbind import AIMessage, ToolException, create_agent, tool
from toolbind.store.traces import TraceStore
from toolbind.testing import ScriptedModel

pytestmark = pytest.mark.real


@tool
def ship():
    """Ship."""
    raise ToolException("仓库已关闭")


def test_last_weeks_failed_run_of_one_tool_is_found_among_300(visit):
    def reply(messages):
        if messages[-1].type == "tool":
            return "ok"
        return call("ship") if "ship" in messages[-1].text else call("add", a=1, b=2)

    page = visit(create_agent(ScriptedModel(reply), [add, ship]))
    for question in ["ship the old order", *(f"sum {number}" for number in range(298)), "ship the new order"]:
        page.served.http.post("/v1/chat/completions", json={"messages": [{"role": "user", "content": question}]})
    store = TraceStore()
    [old] = store.runs(search="old")
    with closing(sqlite3.connect(store.path)) as database, database:
        database.execute("UPDATE toolbind_runs SET started = started - 7 * 86400 WHERE id = ?", (old["id"],))

    page.get_by_role("link", name="Runs").click()
    titles = page.locator(".runs .row-title")
    expect(titles).to_have_count(50)
    button(page, "Older runs").click()
    expect(titles.last).to_have_text("sum 199")
    titles.last.click()
    expect(page.locator(".runs h2")).to_have_text("sum 199")
    expect(titles).to_have_count(100)

    page.get_by_label("Tool", exact=True).fill("ship")
    page.get_by_label("Outcome").select_option(label="With errors")
    expect(titles).to_have_text(["ship the new order", "ship the old order"])
    for field in ("From", "To"):
        page.get_by_label(field, exact=True).fill(str(date.today() - timedelta(7)))
    expect(titles).to_have_text(["ship the old order"])
    page.get_by_label("Search runs").fill("no such words")
    expect(page.get_by_text("No run matches.")).to_be_visible()
    page.get_by_label("Search runs").fill("仓库")
    expect(titles).to_have_text(["ship the old order"])
    page.reload()
    expect(titles).to_have_text(["ship the old order"])


def test_a_run_shows_its_cost_and_a_rejected_call_as_no_failure(visit):
    usage = {"input_tokens": 1_000_000, "output_tokens": 0, "total_tokens": 1_000_000}
    model = ScriptedModel([call("pay", amount=5), AIMessage("Not paid.", usage_metadata=usage)])
    model.provider, model.model_name = "openai", "gpt-4o"
    page = visit(create_agent(model, [Bank().pay]))
    approval = page.served.turn("t", message="Pay.")[-1]["approval"]["id"]
    page.served.turn("t", approval=approval, decisions=[{"type": "reject"}])
    page.get_by_role("link", name="Runs").click()
    expect(page.locator(".span.tool .status")).to_have_text("Rejected")
    expect(page.locator(".figures")).to_contain_text("Cost$2.50")
    expect(page.locator(".dot.bad")).to_have_count(0)
