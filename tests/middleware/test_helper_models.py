"""A model that selects tools, and one that emulates them. Tests that take `lib` also run on the real LangChain."""

import pytest

from tests.support.runs import add, call, results
from toolbind import ConfigurationError, create_agent
from toolbind.middleware import LLMToolEmulator, LLMToolSelectorMiddleware
from toolbind.testing import ScriptedModel


def three_tools(lib, runs):
    def weather(city: str) -> str:
        """查询天气"""
        runs.append("weather")
        return "real weather"

    def stock(code: str) -> str:
        """Look up a price."""
        runs.append("stock")
        return "real price"

    def clock() -> str:
        """Tell the time."""
        return "noon"

    return [lib.tool(each) for each in (weather, stock, clock)]


def offered(lib, answers, **options):
    model = lib.model(["ok"])
    selector = lib.LLMToolSelectorMiddleware(model=lib.model(answers), **options)
    lib.run(lib.create_agent(model, three_tools(lib, []), middleware=[selector]), "北京天气？")
    return {each["function"]["name"] for each in lib.bodies(-2)[0].get("tools", ())}


def test_only_the_selected_tools_are_offered(lib):
    options = {"max_tools": 1, "always_include": ["clock"], "system_prompt": "Pick well."}
    assert offered(lib, ['{"tools": ["weather", "stock"]}'], **options) == {"weather", "clock"}
    asked = lib.bodies(1)[0]
    assert asked["messages"][0]["content"].startswith("Pick well.") and asked["messages"][-1]["content"] == "北京天气？"
    assert "查询天气" in str(asked) and "clock" not in str(asked)


@pytest.mark.parametrize(
    ("on_failure", "expected"),
    [
        ("all", {"weather", "stock", "clock"}),
        ("none", set()),
        (["stock"], {"stock"}),
        (lambda last: last["x"], {"clock"}),
    ],
)
def test_after_answers_of_the_wrong_form(lib, on_failure, expected):
    assert offered(lib, ['{"x": ["clock"]}'] * 2, on_parsing_failure=on_failure, max_tools=1) == expected
    assert len(lib.bodies(1)) == 2


def test_by_default_a_wrong_answer_raises(lib):
    with pytest.raises(ValueError):
        offered(lib, ['{"tools": ["made_up"]}'], max_retries=0)


def test_the_agents_model_selects_sees_the_turn_before_and_is_not_streamed(deploy):
    model = ScriptedModel([call("ToolSelectionResponse", tools=["nope"]), '{"tools": ["add"]}', "4"])
    agent = deploy(create_agent(model, [add], middleware=[LLMToolSelectorMiddleware()]))
    chunks = agent.stream(["1+2?", ("ai", "3"), "and 2+2?"], stream_mode="messages")
    assert "".join(chunk.text for chunk, _ in chunks) == "4"
    assert [message.text for message in model.requests[0].messages[1:]] == ["1+2?", "3", "and 2+2?"]
    assert [spec["name"] for spec in model.requests[2].tools] == ["add"]


def test_an_emulated_tool_never_runs(lib):
    runs = []
    model = lib.model([[call("weather", city="北京"), call("stock", code="X")], "done"])
    emulator = lib.LLMToolEmulator(tools=["weather"], model=lib.model(["晴"]))
    state = lib.run(lib.create_agent(model, three_tools(lib, runs), middleware=[emulator]), "go")
    assert [(m.name, m.content) for m in state["messages"][2:4]] == [("weather", "晴"), ("stock", "real price")]
    assert runs == ["stock"] and all(word in str(lib.bodies(1)) for word in ("weather", "查询天气", "北京"))


def test_the_agents_model_emulates_but_not_a_call_that_the_tool_would_refuse(deploy):
    model = ScriptedModel([call("add", a="x", b=1), call("add", a=1, b=1), "11", "done"])
    refused, made_up = results(deploy(create_agent(model, [add], middleware=[LLMToolEmulator()])).invoke("go"))
    assert (refused.status, made_up.text, made_up.response_metadata["emulated"]) == ("error", "11", True)


def test_a_long_made_up_result_is_read_and_not_made_up_again():
    model = ScriptedModel(
        [{**call("add", a=1, b=1), "id": "c1"}, call("read_result", call_id="c1", find="end"), "done"]
    )
    emulator = LLMToolEmulator(model=ScriptedModel(["word " * 20_000 + "the end"]))
    assert "the end" in results(create_agent(model, [add], middleware=[emulator]).invoke("go"))[1].text


@pytest.mark.parametrize("each", [LLMToolEmulator(tools=["ad"]), LLMToolSelectorMiddleware(always_include=["ad"])])
def test_a_misspelt_name_is_an_error(each):
    with pytest.raises(ConfigurationError, match="names ad,"):
        create_agent(ScriptedModel(), [add], middleware=[each])
