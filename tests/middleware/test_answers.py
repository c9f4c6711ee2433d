"""Middleware beside structured answers, under every driver."""

import pytest
from pydantic import BaseModel, Field

from tests.support.runs import add, assert_valid_history, call, new_thread
from toolbind import AIMessage, ConfigurationError, InMemorySaver, create_agent
from toolbind.middleware import ModelResponse, ToolCallLimitMiddleware, after_agent, after_model, wrap_model_call
from toolbind.testing import ScriptedModel


class City(BaseModel):
    name: str = Field(alias="城市")


@pytest.fixture
def answer(deploy):
    """The answer of a run, which must also be the stored one."""

    def run(replies, middleware):
        model, thread = ScriptedModel(replies), new_thread()
        options = {"middleware": [middleware], "response_format": City, "checkpointer": InMemorySaver()}
        agent = deploy(create_agent(model, [add], **options))
        result = agent.invoke("首都？", thread)
        model.assert_done()
        assert_valid_history(result["messages"])
        assert agent.get_state(thread).values["structured_response"] == result["structured_response"]
        return City.model_validate(result["structured_response"]).name

    return run


def test_a_hook_may_hand_the_answer_back_or_change_it(answer):
    script = [call("City", 城市="南京")]
    assert answer(script, after_agent(lambda state, runtime: state)) == "南京"
    assert answer(script, after_agent(lambda state, runtime: {"structured_response": City(城市="北京")})) == "北京"
    with pytest.raises(ConfigurationError, match="does not fit"):
        answer(script, after_agent(lambda state, runtime: {"structured_response": "北京"}))


def test_a_wrapper_sees_the_answer_and_may_give_its_own(answer):
    @wrap_model_call
    def extend(request, handler):
        response = handler(request)
        response.structured_response.name += "市"
        return response

    assert answer([call("City", 城市="北京")], extend) == "北京市"
    cached = ModelResponse([AIMessage("北京")], City(城市="北京"))
    assert answer([], wrap_model_call(lambda request, handler: cached)) == "北京"


def test_an_answer_that_a_hook_sent_back_is_not_returned(answer):
    @after_model
    def check(state, runtime):
        if state.get("structured_response") == City(城市="南京"):
            return {"messages": ["再想想"], "jump_to": "model"}
        return None

    assert answer([call("City", 城市="南京"), "嗯", call("City", 城市="北京")], check) == "北京"


def test_calls_that_a_hook_answered_are_not_bad_answers(answer):
    script = [*(call("add", a=a, b=1) for a in range(5)), call("City", 城市="北京")]
    assert answer(script, ToolCallLimitMiddleware(run_limit=0)) == "北京"
