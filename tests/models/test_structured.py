import asyncio
from dataclasses import dataclass
from datetime import date
from typing import Annotated, TypedDict

import pytest
from pydantic import BaseModel, Field

from toolbind import ConfigurationError, InMemorySaver, StructuredOutputError, SystemMessage, create_agent
from toolbind.testing import ScriptedModel


class City(BaseModel):
    """A city."""

    name: str
    people: int = Field(0, ge=0)


class CityDict(TypedDict):
    name: str


@dataclass
class 城市:
    name: str


GOOD, BAD = {"name": "City", "args": {"name": "北京"}}, {"name": "City", "args": {"name": "北京", "people": -1}}
SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}


def answer(args):
    return lambda body: {"name": body["tools"][0].get("function", body["tools"][0])["name"], "args": args}


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (City, City(name="北京")),
        (CityDict, {"name": "北京"}),
        (城市, 城市("北京")),
        (SCHEMA, {"name": "北京"}),
        ({"title": "A city", **SCHEMA}, {"name": "北京"}),
    ],
)
def test_every_kind_of_schema_is_checked(serve, schema, expected):
    model, server = serve([answer({}), answer({"name": "北京"})], "openai:gpt-4.1")
    assert model.with_structured_output(schema).invoke("首都？") == expected
    objection = server.requests[1].body["messages"][-1]
    assert objection["role"] == "tool" and "name" in objection["content"]


@pytest.mark.parametrize("method", ["function_calling", "json_schema", "json_mode"])
@pytest.mark.parametrize(
    "name", ["deepseek:m", "glm:m", "kimi:kimi-k2.5", "anthropic:claude-opus-5-6", "openai:gpt-6-luna", "llamacpp:m"]
)
def test_also_where_a_call_cannot_be_forced(serve, name, method):
    text = '```json\n{"name": "北京"}\n```'
    model, server = serve(["It is Beijing.", lambda body: GOOD if "tools" in body else text, text], name)
    structured = model.with_structured_output(City, method=method, strict=True)
    assert (
        structured.invoke([SystemMessage("s"), "首都？"])
        == asyncio.run(structured.ainvoke("首都？"))
        == City(name="北京")
    )
    assert len(server.requests) == 3


def test_json_schema_is_sent_where_it_is_taken(serve):
    model, server = serve(['{"name": "北京"}'], "openai:gpt-4.1")
    model.with_structured_output(City, method="json_schema").invoke("q")
    shape = server.requests[0].body["response_format"]["json_schema"]
    assert (shape["name"], list(shape["schema"]["properties"])) == ("City", ["name", "people"])


def test_a_null_that_strict_json_forced_gives_the_default(serve):
    model, _ = serve(['{"name": "北京", "people": null}'], "openai:gpt-4.1")
    assert model.with_structured_output(City, method="json_schema", strict=True).invoke("q") == City(name="北京")


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (BAD, "people"),
        ([GOOD, {"name": "City", "args": {"name": "上海"}}], "several different"),
        ({"role": "assistant", "content": '{"name": "北', "finish_reason": "length"}, "length limit"),
    ],
)
def test_three_faults_are_an_error(serve, reply, fault):
    model, server = serve(lambda body: reply)
    with pytest.raises(StructuredOutputError, match=fault) as caught:
        model.with_structured_output(City).invoke("q")
    assert len(server.requests) == [message.type for message in caught.value.messages].count("ai") == 3


def test_include_raw_batch_and_stream(serve):
    model, _ = serve(lambda body: BAD if body["messages"][0]["content"] == "bad" else GOOD)
    good, bad = model.with_structured_output(City, include_raw=True).batch(["good", "bad"])
    assert (good["parsed"], good["parsing_error"], good["raw"].type) == (City(name="北京"), None, "ai")
    assert (bad["parsed"], type(bad["parsing_error"])) == (None, StructuredOutputError)
    assert list(model.with_structured_output(City).stream("good")) == [City(name="北京")]


@pytest.mark.parametrize("name", ["deepseek:m", "dashscope:qwen-plus", "anthropic:claude-opus-5-6"])
def test_an_agents_answer_where_a_call_cannot_be_forced(serve, name):
    def capital() -> str:
        """The capital."""
        return "北京"

    model, server = serve([{"name": "capital"}, "Beijing.", BAD, GOOD], name)
    assert create_agent(model, [capital], response_format=City).invoke("q")["structured_response"] == City(name="北京")
    assert len(server.requests) == 4


@pytest.mark.parametrize(("schema", "method"), [(list[str], "function_calling"), (None, "json_schema"), (City, "xml")])
def test_mistakes(serve, schema, method):
    with pytest.raises(ConfigurationError):
        serve()[0].with_structured_output(schema, method=method)


class Trip(TypedDict):
    to: CityDict
    day: Annotated[date, ..., "出发日期"]
    seats: Annotated[int | None, None, "座位数"]


TRIP = {"to": {"name": "北京"}, "day": "2026-03-01"}


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (Trip, {**TRIP, "day": date(2026, 3, 1)}),
        ({"properties": {"to": SCHEMA, "day": {"type": "string"}}, "required": ["to", "day"]}, TRIP),
    ],
)
def test_schemas_with_several_fields(schema, expected):
    name = getattr(schema, "__name__", "Answer")
    script = [{"name": name, "args": {**TRIP, "to": {}}}, {"name": name, "args": TRIP}]
    assert ScriptedModel(script).with_structured_output(schema).invoke("q") == expected
    assert create_agent(ScriptedModel(script), response_format=schema).invoke("q")["structured_response"] == expected


def test_an_invalid_json_schema_fails_at_definition():
    with pytest.raises(ConfigurationError):
        ScriptedModel().with_structured_output({"properties": {"a": {"type": "text"}}})


class Line(BaseModel):
    item: str
    quantity: int = 1


class Order(Line):
    extras: list[Line] = []


@dataclass
class Plain:
    item: str
    quantity: int = 1


def through_the_model(model, schema):
    return model.with_structured_output(schema).invoke("?")


def through_an_agent(model, schema):
    return create_agent(model, response_format=schema).invoke("?")["structured_response"]


@pytest.mark.parametrize("get", [through_the_model, through_an_agent])
@pytest.mark.parametrize(
    ("schema", "slip"),
    [(Order, {"quantiy": 12}), (Plain, {"quantiy": 12}), (Order, {"extras": [{"item": "milk", "quantiy": 2}]})],
)
def test_a_misspelt_key_goes_back_to_the_model(get, schema, slip):
    model = ScriptedModel(
        [{"name": schema.__name__, "args": {"item": "tea", **args}} for args in (slip, {"quantity": 12})]
    )
    assert get(model, schema) == schema(item="tea", quantity=12)
    assert 'unknown argument "quantiy"' in model.requests[1].messages[-1].text


def test_a_class_keeps_its_own_rules():
    class Visit(BaseModel, strict=True, extra="ignore"):
        day: date

    model = ScriptedModel([{"name": "Visit", "args": {"day": "2026-03-01", "note": "?"}}])
    assert through_the_model(model, Visit) == Visit(day=date(2026, 3, 1))


def test_a_stored_answer_with_a_key_that_its_class_lacks_still_opens():
    saver, thread = InMemorySaver(), {"configurable": {"thread_id": "t"}}
    model = ScriptedModel([{"name": "Order", "args": {"item": "tea", "extras": []}}])
    create_agent(model, response_format=Order, checkpointer=saver).invoke("?", thread)
    state = create_agent(model, response_format=Line, checkpointer=saver).get_state(thread)
    assert state.values["structured_response"] == Line(item="tea")


@pytest.mark.parametrize("get", [through_the_model, through_an_agent])
@pytest.mark.parametrize(
    "form",
    [
        "\ufeff%s",
        "``` json\n%s\n```",
        "\ufeff```JSON\r\n\ufeff%s\r\n```",
        "~~~json\n%s\n~~~",
        "So:\n````\n%s\n````\nDone.",
    ],
)
def test_an_answer_in_text_is_read_however_it_is_fenced(get, form):
    assert get(ScriptedModel([form % '{"item": "```tea```"}']), Line) == Line(item="```tea```")


def test_two_fenced_answers_are_not_chosen_from():
    model = ScriptedModel(['```json\n{"item": "a"}\n```\nor\n```json\n{"item": "b"}\n```', '{"item": "c"}'])
    assert through_the_model(model, Line) == Line(item="c")
