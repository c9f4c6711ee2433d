"""The Tools view's routes. Its form must be no way around the agent's rules."""

from toolbind import ToolMessage, ToolRuntime, convert_to_openai_function, create_agent, interrupt, tool
from toolbind.middleware import HumanInTheLoopMiddleware, wrap_model_call, wrap_tool_call
from toolbind.testing import ScriptedModel


def recording_tool(ran, **options):
    @tool(**options)
    def pay(amount: int, runtime: ToolRuntime) -> str:
        """Pay."""
        ran.append(amount)
        return f"{runtime.context.get('user_id')} paid {amount}"

    return pay


def try_pay(served, amount=5, **body):
    return served.http.post("/api/tools/pay", json={"args": {"amount": amount}, **body}).raise_for_status().json()


def test_tools_come_as_the_model_sees_them_with_their_findings(serve):
    pay = recording_tool([])
    [listed] = serve(create_agent(ScriptedModel([]), [pay])).get("/api/tools")["tools"]
    assert convert_to_openai_function(pay).items() <= listed.items()
    assert any("amount" in finding["message"] for finding in listed["findings"])


def test_a_trial_validates_runs_with_the_context_and_asks_no_model(serve):
    ran, model = [], ScriptedModel([])

    @wrap_model_call
    def choose_model(request, handler):
        return handler(request.override(model=model))

    agent = create_agent(model, [recording_tool(ran)], middleware=[choose_model])
    served = serve(agent, context=lambda request: {"user_id": "ann"})
    assert try_pay(served)["result"]["text"] == "ann paid 5"
    assert try_pay(served, "many")["result"]["failed"]
    assert served.http.post("/api/tools/other", json={"args": {}}).status_code == 404
    assert served.http.post("/api/tools/pay", json={"args": []}).status_code == 400
    assert (ran, model.requests) == ([5], [])


def test_a_trial_needs_the_same_approval_as_a_models_call(serve):
    ran = []
    declared = create_agent(ScriptedModel([]), [recording_tool(ran, needs_approval=True)])
    reviewer = HumanInTheLoopMiddleware(interrupt_on={"pay": True})
    for agent in (declared, create_agent(ScriptedModel([]), [recording_tool(ran)], middleware=[reviewer])):
        served = serve(agent)
        assert try_pay(served) == try_pay(served, approved="yes") == {"needs_approval": True, "result": None}
        assert not ran
        assert not try_pay(served, approved=True)["result"]["failed"]
        assert ran.pop() == 5


def test_a_trial_asks_only_if_the_condition_holds_and_asking_is_no_run(serve):
    ran = []
    served = serve(create_agent(ScriptedModel([]), [recording_tool(ran, needs_approval=lambda amount: amount > 100)]))
    assert [try_pay(served, amount)["needs_approval"] for amount in (5, 500)] == [False, True]
    assert try_pay(served, 500, approved=True)["result"]["status"] == "success"
    assert (ran, len(served.get("/api/runs")["runs"])) == ([5, 500], 2)


def test_a_trial_of_a_tool_that_asks_a_question_says_so(serve):
    @tool
    def book():
        """Book."""
        return interrupt("When?")

    response = serve(create_agent(ScriptedModel([]), [book])).http.post("/api/tools/book", json={"args": {}})
    assert response.json()["error"]["code"] == "needs_conversation"


def test_a_trial_cannot_reach_a_tool_that_middleware_blocks_or_withholds(serve):
    ran = []

    @wrap_tool_call
    def block(request, handler):
        return ToolMessage("Not for you.", tool_call_id=request.tool_call["id"], status="error")

    @wrap_model_call
    def withhold(request, handler):
        return handler(request.override(tools=[]))

    for middleware in (block, withhold):
        served = serve(create_agent(ScriptedModel([]), [recording_tool(ran)], middleware=[middleware]))
        assert try_pay(served, approved=True)["result"]["failed"]
    assert not ran


def test_a_trial_of_a_call_that_may_not_be_approved_is_refused(serve):
    ran, reviewer = [], HumanInTheLoopMiddleware(interrupt_on={"pay": {"allowed_decisions": ["reject"]}})
    http = serve(create_agent(ScriptedModel([]), [recording_tool(ran)], middleware=[reviewer])).http
    assert (http.post("/api/tools/pay", json={"args": {"amount": 5}, "approved": True}).status_code, ran) == (403, [])
