"""Any callable, with any parameter names and types, becomes a tool."""

import asyncio
import dataclasses
import datetime
import decimal
import enum
import functools
import json
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, List, Literal, NamedTuple, NewType, NotRequired, Optional, TypedDict  # noqa: UP035

import jsonschema_rs
import pytest
from pydantic import BaseModel, Field

from toolbind import ToolArgumentError, ToolDefinitionError, convert_to_openai_function, tool

pytestmark = pytest.mark.filterwarnings("error")


class Size(enum.Enum):
    S = "small"
    L = "large"


class Level(enum.IntEnum):
    LOW = 1


class Line(TypedDict):
    sku: str
    qty: NotRequired[int]


class Node(BaseModel):
    title: str
    children: list["Node"] = []


@dataclasses.dataclass
class Point:
    x: int
    y: int = 0


class Pair(NamedTuple):
    left: int
    right: str


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]
    tag: str


def echo(annotation, *default):
    def function(value):
        """Echo."""
        return value

    function.__annotations__, function.__defaults__ = {"value": annotation}, default
    return tool(function)


def defined(source, **names):
    exec(source, names)
    return names["it"]


@pytest.mark.parametrize(
    ("annotation", "sent", "received"),
    [
        (Size, "large", Size.L),
        (Level, 1, Level.LOW),
        (Level, "1", Level.LOW),
        (Literal[1, 2], "2", 2),
        (Literal["a", 1, None], None, None),
        (datetime.date | None, "2026-03-01", datetime.date(2026, 3, 1)),
        (datetime.datetime, "2026-03-01 09:30", datetime.datetime(2026, 3, 1, 9, 30)),
        (datetime.time, "09:30", datetime.time(9, 30)),
        (datetime.timedelta, "PT1M", datetime.timedelta(minutes=1)),
        (decimal.Decimal, "0.10", decimal.Decimal("0.10")),
        (uuid.UUID, "0" * 32, uuid.UUID(int=0)),
        (Path, "a/b", Path("a/b")),
        (bytes, "a", b"a"),
        (set[int], [1, 1], {1}),
        (tuple[int, str], [1, 2], (1, "2")),
        (tuple[int, ...], [1], (1,)),
        (Sequence[str], ["a"], ["a"]),
        (List[int], ["1"], [1]),  # noqa: UP006
        (Optional[str], None, None),  # noqa: UP045
        (dict[int, str], {"1": "a"}, {1: "a"}),
        (dict[Size, int], {"small": 1}, {Size.S: 1}),
        (list[Line], [{"sku": "a"}], [{"sku": "a"}]),
        (Point, {"x": 1}, Point(1)),
        (Pair, [1, "a"], Pair(1, "a")),
        (Node, {"title": "a", "children": [{"title": "b"}]}, Node(title="a", children=[Node(title="b")])),
        (Annotated[Cat | Dog, Field(discriminator="kind")], {"kind": "dog", "tag": 7}, Dog(kind="dog", tag="7")),
        (NewType("UserId", int), 7, 7),
        (int | str, "7", "7"),
        (str, 1001, "1001"),
        (float, 2, 2.0),
        (bool, "false", False),
        (Any, {"a": [1]}, {"a": [1]}),
        (object, "a", "a"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_the_function_gets_the_type_that_it_declares(annotation, sent, received):
    it = echo(annotation)
    value = it.invoke({"value": sent})
    assert (value, type(value)) == (received, type(received))
    assert jsonschema_rs.meta.is_valid(json.loads(json.dumps(it.parameters, allow_nan=False)))
    assert ("$ref" in str(it.parameters)) == (annotation is Node)


@pytest.mark.parametrize(
    ("annotation", "default", "shown"),
    [
        (Size, Size.S, {"default": "small"}),
        (dict, None, {"default": None}),
        (datetime.date, datetime.date(2026, 1, 2), {"default": "2026-01-02"}),
        (dict[str, str], {"title": "untitled"}, {"default": {"title": "untitled"}}),
        (float, float("inf"), {}),
        (Any, object(), {}),
    ],
)
def test_a_default_is_shown_if_json_can_hold_it(annotation, default, shown):
    it = echo(annotation, default)
    assert {key: value for key, value in it.parameters["properties"]["value"].items() if key == "default"} == shown
    assert "required" not in it.parameters
    assert it.invoke({}) is default
    assert annotation is Any or it.invoke({"value": None}) is default


def test_optional_with_no_default_is_required_but_nullable():
    it = echo(str | None)
    assert it.parameters["required"] == ["value"]
    with pytest.raises(ToolArgumentError, match="value: missing, expected string or null"):
        it.invoke({})


def test_field_as_a_default_or_a_note():
    @tool
    def page(
        word: Annotated[str, Field(min_length=1, description="A word")],
        need: int = Field(description="Needed"),
        size: int = Field(20, ge=1, description="Rows per page"),
        seen: list[int] = Field(default_factory=list),  # noqa: B008
        q: Annotated[str, "Search words"] = "",
        n: Annotated[int, ..., "A count"] = 1,
    ):
        """List rows."""
        return size, seen

    properties = page.parameters["properties"]
    assert properties["size"] == {"type": "integer", "minimum": 1, "default": 20, "description": "Rows per page"}
    assert [properties[name]["description"] for name in ("word", "q", "n")] == ["A word", "Search words", "A count"]
    assert page.parameters["required"] == ["word", "need"]
    assert page.invoke({"word": "a", "need": 1}) == (20, [])


NAMES = """args kwargs schema json model_config model_name model_fields _id __x copy dict validate construct fields
title type properties required default description name id input config callbacks run_manager runtime context self
cls func from_ Config 城市"""


@pytest.mark.parametrize("name", NAMES.split())
@pytest.mark.parametrize("other", ["int", "Size"])
def test_any_parameter_name(name, other):
    it = tool(defined(f"def it({name}: str, n: {other} = None):\n 'Echo.'\n return {name}", Size=Size))
    assert list(it.args) == list(convert_to_openai_function(it)["parameters"]["properties"]) == [name, "n"]
    assert it.invoke({name: "a"}) == it(**{name: "a"}) == asyncio.run(it.ainvoke({name: "a"})) == "a"
    assert it.invoke({name: 7}) == "7"
    with pytest.raises(ToolArgumentError, match=f"{name}: expected string, got"):
        it.invoke({name: []})


def test_parameters_named_like_the_keys_of_a_call():
    @tool
    def launch(name: str, args: list[str], id: str, type: str = ""):
        """Launch."""
        return args

    args = {"name": "launch", "args": ["a"], "id": "1", "type": "job"}
    assert launch.invoke(args) == ["a"]
    assert launch.invoke({"name": "launch", "args": args, "id": "c", "type": "tool_call"}).content == '["a"]'


def test_positional_only_and_variable_parameters():
    @tool
    def clamp(value: int, low: int = 0, /, *rest, top: int = 10, **extra):
        """Cap a number."""
        return max(low, min(value, top))

    assert list(clamp.args) == ["value", "low", "top"]
    assert clamp.invoke({"value": 50, "top": 7}) == 7


def test_a_function_that_takes_only_unnamed_arguments_is_warned_of():
    with pytest.warns(UserWarning, match="Take a list in place of"):
        tool("total", description="Sum.")(lambda *numbers: sum(numbers))


def test_no_docstring_and_no_hints():
    with pytest.warns(UserWarning, match="'greet' has no description") as warned:

        @tool
        def greet(name, times=2):
            return name * times

    assert warned[0].filename == __file__
    assert greet.parameters["required"] == ["name"]
    assert greet.invoke({"name": "ho"}) == "hoho"


class Till:
    """Count money."""

    rate = 2

    def __init__(self, cents):
        self.cents = cents

    def __call__(self, amount: int):
        return self.cents + amount

    def plain(self, amount: int):
        """Add money."""
        return self.cents + amount

    @tool
    def decorated(self, amount: int):
        """Add money."""
        return self.cents + amount

    @tool("renamed")
    async def awaited(self, amount: int):
        """Add money."""
        return self.cents + amount

    @tool
    @classmethod
    def doubled(cls, amount: int):
        """Double money."""
        return cls.rate * amount

    @staticmethod
    @tool
    def same(amount: int):
        """Keep money."""
        return amount


@pytest.mark.parametrize("pick", [tool, lambda t: tool(t.plain), lambda t: t.decorated, lambda t: t.awaited])
def test_each_instance_has_a_tool_of_its_own(pick):
    first, second = pick(Till(100)), pick(Till(200))
    assert list(first.args) == ["amount"]
    assert first.description in ("Count money.", "Add money.")
    assert (first.invoke({"amount": 5}), second.invoke({"amount": 5})) == (105, 205)


def test_class_and_static_methods():
    assert (Till.doubled.invoke({"amount": 5}), Till.same.invoke({"amount": 5})) == (10, 5)
    with pytest.raises(ToolDefinitionError, match="Take it from an instance"):
        Till.decorated.invoke({"amount": 5})


def test_what_a_partial_binds_is_hidden_and_cannot_be_set():
    def _lookup(table: str, word: str, token: str):
        """Look a word up.

        Args:
            token: A secret.
        """
        return f"{table}:{word}:{token}"

    lookup = tool(functools.partial(_lookup, "birds", token="dummy-value"))
    spec = convert_to_openai_function(lookup)
    assert (spec["name"], spec["description"], list(lookup.args)) == ("_lookup", "Look a word up.", ["word"])
    assert "dummy-value" not in str(spec)
    assert lookup.invoke({"word": "wren"}) == "birds:wren:dummy-value"
    with pytest.raises(ToolArgumentError, match="unknown argument"):
        lookup.invoke({"word": "wren", "token": "forged"})


def logged(function):
    @functools.wraps(function)
    def inner(*args, **kwargs):
        return function(*args, **kwargs)

    return inner


@pytest.mark.parametrize("wrap", [logged, functools.cache, functools.partial])
def test_a_sync_wrapper_over_an_async_function_is_awaited(wrap):
    async def ping(label: str):
        """Echo a label."""
        return label

    it = tool(wrap(ping))
    assert (it.name, list(it.args)) == ("ping", ["label"])
    assert (it.invoke({"label": "hi"}), asyncio.run(it.ainvoke({"label": "ho"}))) == ("hi", "ho")


POSTPONED = """from __future__ import annotations
from typing import Annotated, Literal, TypedDict
from pydantic import BaseModel
from toolbind import ToolRuntime, tool
def build():
    class Point(BaseModel):
        x: int
    class Step(TypedDict):
        to: Point
        then: list[Step]
    def move(to: Point, speed: Annotated[Literal["slow", "fast"], "How"], run: ToolRuntime, step: Step = None) -> Gone:
        "Move the pen."
        return f"{to.x} {speed} {step and step['to'].x}"
    return tool(move)
it = build()
"""


def test_postponed_annotations_with_local_types():
    move = defined(POSTPONED, __name__=__name__)
    assert move.parameters["properties"]["speed"] == {"type": "string", "enum": ["slow", "fast"], "description": "How"}
    assert move.invoke({"to": {"x": 3}, "speed": "slow", "step": {"to": {"x": 4}, "then": []}}) == "3 slow 4"


@pytest.mark.parametrize(
    ("annotation", "says"),
    [("Missing", "cannot be resolved"), (Till, "A model cannot send"), (Callable[[], int], "A model cannot send")],
)
def test_a_type_that_no_model_can_send_fails_at_definition(annotation, says):
    with pytest.raises(ToolDefinitionError, match=says) as raised:
        echo(annotation)
    assert "'function'" in str(raised.value)
    assert "'value'" in str(raised.value)
