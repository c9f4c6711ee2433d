"""The page's threads and approvals, and keeping users apart."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from starlette.exceptions import HTTPException

from toolbind import InMemorySaver, ModelError, ToolRuntime, create_agent, interrupt, tool
from toolbind.agent.checkpoint import load_state
from toolbind.agent.core.inputs import ONE_OFF
from toolbind.middleware import SummarizationMiddleware
from toolbind.store.paths import data_dir
from toolbind.store.traces import TraceStore
from toolbind.testing import ScriptedModel

PAY = {"name": "pay", "args": {"amount": 5}}
APPROVE = [{"type": "approve"}]
QUESTION = {"messages": [{"role": "user", "content": "hi"}]}
ANN, BO = {"x-user": "ann"}, {"x-user": "bo"}


def by_header(request):
    return {"user_id": request.headers.get("x-user")}


@pytest.fixture
def paid():
    return []


@pytest.fixture
def paying_agent(paid):
    @tool(needs_approval=True)
    def pay(amount: int) -> str:
        """Pay."""
        paid.append(amount)
        return f"paid {amount}"

    return create_agent(ScriptedModel(lambda messages: PAY if messages[-1].type == "human" else "好了"), [pay])


class Remote:
    """Only what the server may ask of an agent that runs elsewhere. It sends whole messages, never pieces."""

    def __init__(self, agent):
        self.saver = InMemorySaver()
        self._agents = {True: agent, False: agent.with_options(checkpointer=self.saver)}
        self.delete_thread = self.saver.delete_thread

    async def _load_state(self, thread_id):
        return load_state(self.saver, thread_id)

    async def ainvoke(self, input, config, *, context):
        return await self._agents[ONE_OFF in config].ainvoke(input, config, context=context)

    async def astream(self, input, config, *, context, stream_mode):
        async for update in self._agents[ONE_OFF in config].astream(input, config, context=context):
            yield "updates", update


def test_threads_are_streamed_saved_across_restarts_and_deleted(serve):
    agent = create_agent(ScriptedModel(lambda messages: f"这是第 {len(messages)} 条消息，请查收"))
    served = serve(agent)
    *pieces, whole = served.turn("a", message="第一个\n问题")
    assert len(pieces) > 1
    assert "".join(piece["text"] for piece in pieces) == whole["message"]["text"]
    served.turn("b", message="other")
    served = serve(agent)
    assert "3" in served.turn("a", message="again")[-1]["message"]["text"]
    assert [(row["id"], row["title"]) for row in served.get("/api/threads")["threads"]] == [
        ("a", "第一个 问题"),
        ("b", "other"),
    ]
    assert [message["role"] for message in served.get("/api/threads/a")["messages"]] == ["user", "assistant"] * 2
    assert serve(agent, app_id="another").get("/api/threads") == {"threads": []}
    assert served.http.delete("/api/threads/a").status_code == 204
    assert served.http.get("/api/threads/a").status_code == 404


def test_an_agents_own_checkpointer_is_used_but_its_other_threads_stay_private(serve):
    agent = create_agent(ScriptedModel(lambda messages: "ok"), checkpointer=InMemorySaver())
    agent.invoke("private", {"configurable": {"thread_id": "a"}})
    served = serve(agent)
    served.turn("b", message="hi")
    served.http.post("/v1/chat/completions", json=QUESTION).raise_for_status()
    assert len(agent.checkpointer.list_threads()) == 2
    assert [row["id"] for row in served.get("/api/threads")["threads"]] == ["b"]
    assert served.http.get("/api/threads/a").status_code == 404


@pytest.mark.parametrize("wrap", [lambda agent: agent, Remote], ids=["local", "remote"])
def test_an_approval_counts_once_and_only_for_the_call_that_was_shown(serve, paying_agent, paid, wrap):
    served = serve(wrap(paying_agent))
    stale = served.turn("t", message="付款")[-1]["approval"]
    approval = served.turn("t", message="再付一次")[-1]["approval"]
    assert served.get("/api/threads/t")["approval"] == approval
    assert served.get("/api/threads")["threads"][0]["title"] == "付款"
    assert served.http.post("/api/threads/t", json={"approval": stale["id"], "decisions": APPROVE}).status_code == 409
    other_tool = {"type": "edit", "edited_action": {"name": "other_tool", "args": {}}}
    malformed = ["approve", None, {"type": "批准"}, {"type": ["approve"]}, {"type": "edit"}, {"type": "respond"}]
    for decisions in ([], [other_tool], *([decision] for decision in malformed)):
        answer = {"approval": approval["id"], "decisions": decisions}
        assert served.http.post("/api/threads/t", json=answer).status_code == 400
    assert not paid
    edit = {"type": "edit", "edited_action": {"name": "pay", "args": {"amount": 3}}}
    assert served.turn("t", approval=approval["id"], decisions=[edit])[-1]["message"]["text"] == "好了"
    assert served.http.post("/api/threads/t", json={"approval": approval["id"], "decisions": [edit]}).status_code == 409
    assert paid == [3]


def test_a_remote_agent_keeps_neither_api_runs_nor_deleted_threads(serve, paying_agent, paid):
    served = serve(remote := Remote(paying_agent))
    served.turn("t", message="付款")
    assert served.http.delete("/api/threads/t").status_code == 204
    for stream in (False, True):
        assert "好了" in served.http.post("/v1/chat/completions", json={**QUESTION, "stream": stream}).text
    assert (paid, remote.saver.list_threads()) == ([], [])
    assert served.get("/api/tools") == {"tools": []}


def test_a_failed_turn_can_be_continued(serve):
    served = serve(create_agent(ScriptedModel([ModelError("Down."), "Up."])))
    assert served.turn("t", message="hi")[-1]["error"]["message"] == "Down."
    assert served.get("/api/threads/t")["unfinished"]
    assert served.turn("t", resume=True)[-1]["message"]["text"] == "Up."
    assert not served.get("/api/threads/t")["unfinished"]


def test_a_message_that_is_sent_twice_is_answered_once(serve):
    served = serve(create_agent(ScriptedModel(["Once."])))
    served.turn("t", message="hi", id="m1")
    again = {"message": "hi", "id": "m1"}
    assert served.http.post("/api/threads/t", json={**again, "stream": False}).status_code == 202
    assert served.http.post("/api/threads/t", json=again).status_code == 409
    assert [message["text"] for message in served.get("/api/threads/t")["messages"]] == ["hi", "Once."]


def test_of_two_tabs_that_decide_one_call_only_the_first_counts(serve, paying_agent, paid):
    served = serve(paying_agent)
    pause = served.turn("t", message="付款")[-1]["approval"]["id"]

    def decide(index=0, kind="approve"):
        answer = {"pause": pause, "index": index, "answer": {"type": kind}}
        return served.http.post("/api/page/threads/t/answers", json=answer).status_code

    assert (decide(index=1), decide(index=-1), decide(kind="yes")) == (400, 400, 400)
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(decide, [0] * 4)) == [202, 409, 409, 409]
    assert "好了" in served.http.get("/api/page/threads/t").text
    assert paid == [5]


def test_a_page_is_sent_only_the_entries_that_it_lacks(serve):
    served = serve(create_agent(ScriptedModel(lambda messages: "ok")))

    def updates(**query):
        lines = served.http.get("/api/page/threads/t", params=query).text.splitlines()
        return [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: {")]

    for question in "ab":
        served.turn("t", message=question)
    [first] = updates()
    known = {"seen": first["revision"], "settled": first["settled"]}
    assert updates(**known) == []
    served.turn("t", message="c")
    [later] = updates(**known)
    assert (later["keep"], [entry["text"] for entry in later["entries"]]) == (2, ["b", "ok", "c", "ok"])
    served.http.delete("/api/threads/t")
    served.turn("t", message="anew")
    assert [update["keep"] for update in updates(**known)] == [0]


def test_the_pages_notes_are_no_thread_and_go_with_theirs(serve):
    agent = create_agent(ScriptedModel([ModelError("Down.")]), checkpointer=InMemorySaver())
    served = serve(agent)
    served.turn("t", message="hi")
    assert (len(agent.checkpointer.list_threads()), len(served.get("/api/threads")["threads"])) == (2, 1)
    served.http.delete("/api/threads/t")
    assert agent.checkpointer.list_threads() == []


def test_bad_turns_are_refused(serve):
    http = serve(create_agent(ScriptedModel([]))).http
    for thread, body in [("t", {}), ("t", {"message": " "}), ("t", {"message": 1}), ("a.b", {"message": "hi"})]:
        assert http.post(f"/api/threads/{thread}", json=body).status_code == 400
    for more in (
        {"id": 5},
        {"images": "x"},
        {"images": ["https://a.example/a.png"]},
        {"images": ["data:image/png;base64,a"]},
    ):
        assert http.post("/api/threads/t", json={"message": "hi", **more}).status_code == 400
    assert http.post("/api/threads/t", json={"resume": True}).status_code == 404


def test_each_user_has_their_own_threads_approvals_and_runs(serve, paying_agent, paid):
    served = serve(paying_agent, context=by_header)
    approval = served.turn("t", ANN, message="付款")[-1]["approval"]
    served.http.post("/v1/chat/completions", json=QUESTION, headers=ANN).raise_for_status()
    runs = served.get("/api/runs", headers=ANN)["runs"]
    assert len(runs) == 2
    for other in (BO, {"x-user": "an"}, {"x-user": "None"}, {}):
        assert served.get("/api/threads", headers=other) == {"threads": []}
        assert served.get("/api/runs", headers=other) == {"runs": []}
        for path in ("threads/t", f"runs/{runs[0]['id']}", f"runs/{runs[1]['id'][:4]}"):
            assert served.http.get(f"/api/{path}", headers=other).status_code == 404
        answer = {"approval": approval["id"], "decisions": APPROVE}
        assert served.http.post("/api/threads/t", json=answer, headers=other).status_code == 409
        assert "付款" not in served.http.get("/api/page/threads/t", headers=other).text
        answer = {"pause": approval["id"], "index": 0, "answer": APPROVE[0]}
        assert served.http.post("/api/page/threads/t/answers", json=answer, headers=other).status_code == 409
        served.http.delete("/api/threads/t", headers=other)
    assert not paid
    served.turn("t", ANN, approval=approval["id"], decisions=APPROVE)
    assert paid == [5]


def test_tools_get_the_context_and_a_conversation_that_no_other_user_shares(serve):
    seen = []

    @dataclass
    class Context:
        user_id: str

    async def context(request):
        return Context(request.headers["x-user"])

    @tool
    def look(runtime: ToolRuntime) -> str:
        """Look."""
        seen.append((runtime.context.user_id, runtime.conversation_id))
        return "ok"

    model = ScriptedModel(lambda messages: {"name": "look", "args": {}} if messages[-1].type == "human" else "ok")
    served = serve(create_agent(model, [look]), context=context)
    for headers in (ANN, ANN, BO):
        served.turn("t", headers, message="hi")
        served.http.post("/v1/chat/completions", json=QUESTION, headers=headers).raise_for_status()
    assert [user for user, _ in seen] == ["ann"] * 4 + ["bo"] * 2
    assert seen[0] == seen[2]
    assert len({conversation for _, conversation in seen}) == 5


@pytest.mark.parametrize(
    ("outcome", "status"),
    [
        (PermissionError("Sign in first."), 403),
        (HTTPException(401, "Sign in first."), 401),
        (KeyError("x-user"), 500),
        ({"user": object()}, 500),
    ],
)
def test_a_context_function_that_refuses_or_fails_lets_nothing_through(serve, outcome, status):
    def context(request):
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    model = ScriptedModel([])
    http = serve(create_agent(model), context=context).http
    for response in (http.post("/v1/chat/completions", json=QUESTION), http.get("/api/threads"), http.get("/api/runs")):
        assert response.status_code == status
        assert ("Sign in first." in response.json()["error"]["message"]) == (status < 500)
    assert not model.requests


@dataclass
class Account:
    email: str


@pytest.mark.parametrize("context_of", [lambda name: {"username": name}, Account, str], ids=["dict", "object", "text"])
def test_a_context_that_names_no_user_gets_no_threads_or_runs(serve, context_of):
    agent = create_agent(ScriptedModel(lambda messages: "ok"))
    served = serve(agent, context=lambda request: context_of(request.headers["x-user"]))
    served.http.post("/v1/chat/completions", json=QUESTION, headers=ANN).raise_for_status()
    [run] = TraceStore().runs()
    routes = [("POST", "threads/t"), ("DELETE", "threads/t"), ("GET", "threads/t"), ("GET", "threads")]
    for method, path in [*routes, ("GET", "runs"), ("GET", f"runs/{run['id']}")]:
        response = served.http.request(method, f"/api/{path}", json={"message": "hi"}, headers=BO)
        assert (response.status_code, "'user_id'" in response.text) == (500, True)
    assert serve(agent).get("/api/runs") == {"runs": []}


def test_decisions_without_their_pauses_id_are_refused(serve, paying_agent, paid):
    served = serve(paying_agent)
    approval = served.turn("t", message="付款")[-1]["approval"]
    for beside in ({}, {"approval": None}, {"approval": ""}, {"resume": True}, {"message": "yes"}):
        response = served.http.post("/api/threads/t", json={"decisions": APPROVE, **beside})
        assert (response.status_code, response.json()["error"]["param"]) == (400, "approval")
    assert served.turn("t", resume=True)[-1]["approval"] == approval
    assert not paid


@pytest.mark.parametrize("traces_at_deletion", [True, False])
def test_a_deleted_thread_leaves_no_text_in_any_file(serve, traces_at_deletion):
    agent = create_agent(ScriptedModel(lambda messages: "ok"), trace=data_dir() / "the agent's own.db")
    served = serve(agent)
    served.turn("kept", message="a plain question")
    served.turn("gone", message="a private question")
    assert serve(agent, trace=traces_at_deletion).http.delete("/api/threads/gone").status_code == 204
    assert [run["question"] for run in served.get("/api/runs")["runs"]] == ["a plain question"]
    assert [path.name for path in data_dir().iterdir() if b"private" in path.read_bytes()] == []


def test_without_traces_no_run_is_recorded_or_served(serve):
    agent = create_agent(ScriptedModel(lambda messages: "ok"), trace=True)
    serve(agent).turn("t", message="earlier")
    served = serve(agent, trace=False)
    served.turn("t", message="later")
    [run] = TraceStore().runs()
    assert served.get("/api/runs") == {"runs": []}
    for path in (run["id"], f"{run['id']}/requests/{TraceStore().get()['spans'][0]['id']}"):
        assert served.http.get(f"/api/runs/{path}").status_code == 404


def test_a_question_is_answered_over_http_and_a_breakpoint_is_resumed(serve):
    @tool
    def book():
        """Book."""
        return interrupt("When?")

    model = ScriptedModel(lambda messages: {"name": "book"} if messages[-1].type == "human" else messages[-1].text)
    served = serve(create_agent(model, [book], interrupt_before=["tools"]))
    served.turn("t", message="Book.")
    assert served.get("/api/threads/t")["unfinished"]
    pause = served.turn("t", resume=True)[-1]["approval"]
    assert (pause["question"], pause["requests"]) == ("When?", [])
    assert served.http.post("/api/threads/t", json={"approval": pause["id"], "decisions": []}).status_code == 400
    assert served.turn("t", approval=pause["id"], answer="Friday")[-1]["message"]["text"] == "Friday"


def test_runs_come_in_pages_and_bad_filters_are_refused(serve):
    served = serve(create_agent(ScriptedModel(lambda messages: "ok")), context=by_header)
    for question in "abc":
        served.turn("t", message=question)
    first = served.get("/api/runs?limit=2")
    rest = served.get(f"/api/runs?limit=2&before={first['next']}")
    assert ([run["question"] for run in first["runs"] + rest["runs"]], "next" in rest) == (["c", "b", "a"], False)
    assert served.http.get(f"/api/runs?before={first['next']}", headers=BO).status_code == 404
    for query in ("limit=-1", "limit=1000", "since=nan", "until=today", "outcome=good"):
        assert served.http.get(f"/api/runs?{query}").status_code == 400, query


def test_a_summary_is_neither_the_title_nor_shown_as_the_users_words(serve):
    summaries = SummarizationMiddleware(
        ScriptedModel(["用户问过天气。"]), trigger=("messages", 3), keep=("messages", 1)
    )
    served = serve(create_agent(ScriptedModel(["晴。", "有雨。"]), middleware=[summaries]))
    served.turn("a", message="北京天气？")
    served.turn("a", message="上海呢？")
    assert served.get("/api/threads")["threads"][0]["title"] == "北京天气？"
    update = json.loads(served.http.get("/api/page/threads/a").text.splitlines()[0].removeprefix("data: "))
    shown = [(entry["kind"], entry.get("notice")) for entry in update["entries"]]
    assert shown == [("reply", "summary"), ("question", None), ("reply", None)]
