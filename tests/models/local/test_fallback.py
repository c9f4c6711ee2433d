"""The real SmolLM3-3B. Every test has the same tools, so the model reads them once."""

import pytest

from tests.support.scripted_writer import called
from toolbind import AIMessage, ChatLocal, HumanMessage, create_agent, tool
from toolbind.models.local.sources import FALLBACK
from toolbind.toolkit import calculate

pytestmark = pytest.mark.real


@tool
def get_weather(city: str) -> str:
    """Get the current weather in a city."""
    return f"{city}: 晴, 23°C"


@tool
def get_user_location() -> str:
    """Get the city that the user is in."""
    return "Hangzhou"


TOOLS = [calculate, get_weather, get_user_location]
PARIS = [HumanMessage("巴黎天气？"), *called("get_weather", {"city": "巴黎"}, "晴, 23°C"), AIMessage("晴，23°C。")]


@pytest.mark.parametrize(
    ("question", "names", "in_answer"),
    [
        ("175 * 23 + 456 等于多少？", ["calculate"], "4481"),
        ("What is the weather where I am?", ["get_user_location", "get_weather"], "23"),
    ],
)
def test_everyday_questions(question, names, in_answer):
    messages = create_agent(ChatLocal(FALLBACK), TOOLS).invoke(question)["messages"]
    assert [message.name for message in messages if message.type == "tool"] == names
    assert in_answer in messages[-1].text


@pytest.mark.parametrize(
    ("history", "message", "cities"),
    [(PARIS, "那上海呢？", ["上海"]), (PARIS, "谢谢", []), ([HumanMessage("北京天气？")], "你好", [])],
    ids=["follow-up", "thanks", "after a stopped question"],
)
def test_turns_of_a_conversation(history, message, cities):
    reply = ChatLocal(FALLBACK, max_tokens=20).bind_tools(TOOLS).invoke([*history, HumanMessage(message)])
    assert [call["args"] for call in reply.tool_calls] == [{"city": city} for city in cities]
