"""The real SmolLM3-3B."""

import pytest

from toolbind import AIMessage, ChatLocal, HumanMessage, ToolMessage, create_agent, tool
from toolbind.models.local.sources import FALLBACK
from toolbind.toolkit import calculate, get_current_time

pytestmark = pytest.mark.real


@tool
def get_weather(city: str) -> str:
    """Get the current weather in a city."""
    return f"{city}: 晴, 23°C"


@tool
def search(query: str) -> str:
    """Search the web for news, prices and other recent facts."""
    return "The iPhone 18 starts at $899."


@tool
def get_user_location() -> str:
    """Get the city that the user is in."""
    return "Hangzhou"


@tool
def multiply(a: int, b: int) -> int:
    """Multiply two numbers."""
    return a * b


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


EVERYDAY_TOOLS = [calculate, get_current_time, get_weather, search]


def ask(question, tools, **options):
    """The calls of each reply, and the answer."""
    messages = create_agent(ChatLocal(FALLBACK, **options), tools).invoke(question)["messages"]
    return [message.tool_calls for message in messages[:-1] if message.type == "ai"], messages[-1].text


@pytest.mark.parametrize(
    ("question", "names", "in_answer"),
    [
        ("175 * 23 + 456 等于多少？", ["calculate"], "4481"),
        ("现在几点了？", ["get_current_time"], ":"),
        ("北京今天天气怎么样？", ["get_weather"], "23"),
        ("How much is the newest iPhone?", ["search"], "899"),
        ("Weather in Beijing and Shanghai?", ["get_weather", "get_weather"], "23"),
        ("How are you?", [], "thank"),
    ],
)
def test_everyday_questions(question, names, in_answer):
    replies, answer = ask(question, EVERYDAY_TOOLS)
    assert [call["name"] for calls in replies for call in calls] == names
    assert in_answer in answer.lower()


GREETING = [HumanMessage("Hi!"), AIMessage("Hello! How can I help you today?")]
PARIS = [
    HumanMessage("Weather in Paris?"),
    AIMessage(tool_calls=[{"name": "get_weather", "args": {"city": "Paris"}, "id": "1"}]),
    ToolMessage("Paris: sunny 23°C", tool_call_id="1"),
    AIMessage("It is sunny and 23°C in Paris."),
]


@pytest.mark.parametrize(
    ("history", "message", "cities"),
    [
        (GREETING, "北京今天天气怎么样？", ["Beijing"]),
        (PARIS, "And in Rome?", ["Rome"]),
        (PARIS, "Thanks", []),
        ([], "好的", []),
    ],
)
def test_turns_of_a_conversation(history, message, cities):
    model = ChatLocal(FALLBACK).bind_tools(EVERYDAY_TOOLS)
    reply = model.invoke([*history, HumanMessage(message)])
    assert [call["args"] for call in reply.tool_calls] == [{"city": city} for city in cities]


def test_a_turn_that_was_stopped_is_not_answered_in_place_of_the_next():
    def payment(amount, result, status):
        return [
            HumanMessage(f"Pay {amount} yuan."),
            AIMessage(tool_calls=[{"name": "pay", "args": {"amount": amount}, "id": status}]),
            ToolMessage(result, tool_call_id=status, status=status),
        ]

    history = payment(5, "The user rejected this call, so it did not run.", "error") + payment(7, "paid", "success")
    answer = ChatLocal(FALLBACK, max_tokens=40).invoke(history).text
    assert "7" in answer
    assert "rejected" not in answer


def test_a_call_waits_for_the_tool_that_supplies_its_argument():
    replies, answer = ask("What is the weather where I am?", [get_user_location, get_weather])
    assert [[call["args"] for call in calls] for calls in replies] == [[{}], [{"city": "Hangzhou"}]]
    assert "23" in answer


def test_a_call_uses_an_earlier_result():
    replies, answer = ask("What is 175 * 23 + 456?", [multiply, add])
    assert [[sorted(call["args"].values()) for call in calls] for calls in replies] == [[[23, 175]], [[456, 4025]]]
    assert "4481" in answer
