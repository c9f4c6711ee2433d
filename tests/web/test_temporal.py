"""The server in front of an agent that runs on Temporal."""

import pytest

from tests.support.runs import call
from tests.support.temporal import working
from toolbind import ToolRuntime, create_agent, tool
from toolbind.testing import ScriptedModel


@tool(needs_approval=True)
def pay(runtime: ToolRuntime):
    """Pay."""
    return f"paid by {runtime.context['user_id']}"


@pytest.mark.real
def test_the_page_and_the_api_reach_the_workers(serve, temporal_address):
    model = ScriptedModel(lambda messages: call("pay") if messages[-1].type == "human" else messages[-1].text)
    with working(create_agent(model, [pay]), temporal_address) as agent:
        served = serve(agent, context=lambda request: {"user_id": "u1"})
        approval = served.turn("a", message="付款")[-1]["approval"]["id"]
        *_, answer = served.turn("a", approval=approval, decisions=[{"type": "approve"}])
        assert answer["message"]["text"] == "paid by u1"
        assert [row["title"] for row in served.get("/api/threads")["threads"]] == ["付款"]
        pause = served.turn("a", message="再付")[-1]["approval"]["id"]
        rejection = {"pause": pause, "index": 0, "answer": {"type": "reject"}}
        served.http.post("/api/page/threads/a/answers", json=rejection).raise_for_status()
        assert '"status":"rejected"' in served.http.get("/api/page/threads/a").text
        assert len(served.get("/api/runs")["runs"]) == 4
        served.http.delete("/api/threads/a")
        assert served.http.get("/api/threads/a").status_code == 404

        chunks = served.openai().chat.completions.create(
            model="any", messages=[{"role": "user", "content": "pay"}], stream=True
        )
        assert "nobody can be asked" in "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        assert len(served.get("/api/runs")["runs"]) == 1
