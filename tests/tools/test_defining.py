"""The ways in which tutorials define a tool."""

import asyncio
import copy
import dataclasses
import inspect
import io
from typing import Annotated, Literal, Protocol, TypedDict

import pytest
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, SecretStr, field_validator, model_validator

from toolbind import (
    BaseTool,
    StructuredTool,
    Tool,
    ToolArgumentError,
    ToolDefinitionError,
    convert_to_openai_function,
    convert_to_openai_tool,
    create_agent,
    tool,
)
from toolbind.quality import lint
from toolbind.testing import ScriptedModel
from toolbind.tools import as_tools
from toolbind.tools.base import _ALWAYS_ON, _OPTIONS
from toolbind.tools.define.options import ToolOptions

PROPERTIES = {"city": {"type": "string", "description": "城市"}, "days": {"type": "integer", "default": 1}}
PARAMETERS = {"type": "object", "properties": PROPERTIES, "required": ["city"]}
SPEC = {"name": "weather", "description": "查天气", "parameters": PARAMETERS}


def weather(city: Annotated[str, "城市"], days: int = 1):
    """查天气"""
    return f"{city} {days}"


async def aweather(city: Annotated[str, "城市"], days: int = 1):
    return f"{city} {days}"


def bare(city, days):
    return f"{city} {days}"


class Query(BaseModel):
    """查天气"""

    city: str = Field(description="城市")
    days: int = 1


@dataclasses.dataclass
class QueryData:
    """查天气

    Args:
        city: 城市
    """

    city: str
    days: int = 1


class Inferred(BaseTool):
    name: str = "weather"
    description: str = "查天气"

    def _run(self, city: Annotated[str, "城市"], days: int = 1, run_manager=None):
        return f"{city} {days}"

    async def _arun(self, city, days=1, run_manager=None):
        return self._run(city, days, run_manager=run_manager.get_sync())


class Declared(BaseTool):
    name = "weather"
    args_schema: type[BaseModel] = Query

    def _run(self, **kwargs):
        return bare(**kwargs)

    async def _arun(self, *args, **kwargs):
        raise NotImplementedError("This tool does not support async")


class OnlyAsync(BaseTool):
    """查天气"""

    name: str = "weather"

    def _run(self, *args, **kwargs):
        raise NotImplementedError

    async def _arun(self, city: Annotated[str, "城市"], days: int = 1):
        return f"{city} {days}"


WAYS = {
    "@tool": lambda: tool(weather),
    "@tool()": lambda: tool()(weather),
    "name and description": lambda: tool("weather", description="查天气", parse_docstring=True)(aweather),
    "model": lambda: tool("weather", args_schema=Query)(bare),
    "dataclass": lambda: tool("weather", args_schema=QueryData)(bare),
    "json schema": lambda: tool("weather", args_schema={**PARAMETERS, "title": "W", "description": "查天气"})(bare),
    "bare properties": lambda: tool("weather", description="查天气", args_schema=PROPERTIES)(bare),
    "Tool": lambda: Tool(name="weather", description="查天气", func=bare, args_schema=Query),
    "StructuredTool": lambda: StructuredTool(name="weather", coroutine=aweather, args_schema=Query),
    "from_function": lambda: StructuredTool.from_function(func=weather, coroutine=aweather),
    "Tool.from_function": lambda: Tool.from_function(aweather, "weather", "查天气"),
    "subclass": Inferred,
    "subclass with a schema": Declared,
    "async subclass": OnlyAsync,
    "a tool of a tool": lambda: tool(tool(weather)),
    "a deep copy": lambda: copy.deepcopy(tool("weather", description="查天气", args_schema=PROPERTIES)(bare)),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_gives_the_same_tool(way):
    it = WAYS[way]()
    assert convert_to_openai_tool(it) == {"type": "function", "function": SPEC}
    assert it.invoke({"city": "北京"}) == it.run("北京") == asyncio.run(it.arun("北京")) == "北京 1"
    assert it.batch([{"city": 1001, "days": "2"}, {"city": "a", "days": None}]) == ["1001 2", "a 1"]
    message = asyncio.run(it.ainvoke({"name": "weather", "args": {"city": "a"}, "id": "c1", "type": "tool_call"}))
    assert (message.content, message.tool_call_id, message.name, message.status) == ("a 1", "c1", "weather", "success")
    for wrong in ({}, {"city": "a", "days": 1.5}, {"city": "a", "days": True}, {"city": "a", "day": 2}):
        with pytest.raises(ToolArgumentError):
            it.invoke(wrong)


class QueryDict(TypedDict):
    """查天气"""

    city: Annotated[str, ..., "城市"]


@pytest.mark.parametrize(
    "value",
    [weather, Query, QueryData, SPEC, {"type": "function", "function": SPEC},
     {**PARAMETERS, "title": "w", "description": "查天气"},
     {"name": "weather", "description": "查天气", "input_schema": PARAMETERS}],
)  # fmt: skip
def test_what_a_model_can_be_given(value):
    assert {**convert_to_openai_function(value), "name": "weather"} == SPEC


def test_a_typed_dict_describes_a_tool():
    parameters = {**PARAMETERS, "properties": {"city": PROPERTIES["city"]}}
    assert convert_to_openai_function(QueryDict) == {**SPEC, "name": "QueryDict", "parameters": parameters}


def test_strict_mode_makes_what_is_optional_nullable():
    spec = convert_to_openai_function(weather, strict=True)
    assert spec["strict"] is True
    assert (spec["parameters"]["required"], spec["parameters"]["additionalProperties"]) == (["city", "days"], False)
    assert spec["parameters"]["properties"]["days"] == {"anyOf": [{"type": "integer"}, {"type": "null"}]}


@pytest.mark.parametrize("key", ["query", "__arg1", "input"])
def test_a_single_input_tool_takes_its_value_under_any_key(key):
    it = Tool(name="Search", func=lambda query: query * 2, description="Search.")
    assert it.parameters["properties"] == {"query": {"type": "string"}}
    assert it.invoke({key: "a"}) == it.invoke("a") == "aa"


@pytest.mark.parametrize("func", [lambda: "now", lambda _: "now", lambda *args, **kwargs: "now", lambda x="": "now"])
def test_a_single_input_tool_may_have_no_use_for_its_input(func):
    it = Tool("clock", func, "The time.")
    assert it.invoke("") == it.invoke({"input": "x"}) == it.invoke({}) == "now"


def test_a_tool_can_wrap_the_run_method_of_another():
    it = Tool(name="Weather", func=tool(weather).run, description="查天气")
    assert (len(it.args), it.invoke("北京")) == (1, "北京 1")


def test_a_built_in_takes_one_input():
    it = Tool("power", round, "Round.")
    assert (list(it.args), it.invoke({"__arg1": 2})) == (["number"], 2)


def test_a_validator_may_add_keys():
    class Noted(Query):
        @model_validator(mode="before")
        @classmethod
        def note(cls, data):
            return {**data, "seen": True}

    assert tool("w", args_schema=Noted, description="W.")(bare).invoke("a") == "a 1"


def test_a_model_keeps_its_validators_aliases_and_extras():
    class Trip(BaseModel):
        model_config = ConfigDict(extra="allow")
        origin: str = Field(alias="from")

        @field_validator("origin")
        @classmethod
        def known(cls, value):
            assert value != "Atlantis", "no such place"
            return value.upper()

    it = tool("trip", description="Go.", args_schema=Trip)(lambda origin, **rest: (origin, rest))
    assert list(it.args) == ["from"]
    assert it.invoke({"from": "oslo", "by": "air"}) == ("OSLO", {"by": "air"})
    with pytest.raises(ToolArgumentError, match="from: no such place"):
        it.invoke({"from": "Atlantis"})


class Shop(BaseTool):
    name: str = "shop"
    description: str = "Ask the shop."
    client: object
    key: SecretStr | None = None
    limit: int = 3
    pages: int = Field(1, ge=1)
    region: Literal["cn", "us"] = "cn"
    seen: list = []  # noqa: RUF012
    _calls: list = PrivateAttr(default_factory=list)

    @model_validator(mode="after")
    def _count_creation(self):
        self._calls.append("created")
        return self

    def _run(self, query: str):
        self.seen.append(query)
        return self.limit


def test_the_fields_of_a_subclass_behave_as_pydantic_fields():
    shop = Shop(client=print, key="sk-secret", limit="5", name="other")
    assert (shop.name, shop.invoke("a"), shop.key.get_secret_value(), shop._calls) == (
        "other",
        5,
        "sk-secret",
        ["created"],
    )
    assert "sk-secret" not in repr(shop)
    assert (shop.seen, Shop(client=None).seen) == (["a"], [])


def test_a_subclass_may_have_a_constructor_or_allow_extra_options():
    class Own(BaseTool):
        name: str = "own"
        description: str = "Ask."
        db: object

        class Config:
            extra = "allow"

        def __init__(self, db, **options):
            super().__init__(**options)
            self.db = db

        def _run(self):
            return self.db, self.colour

    assert Own("db", colour="red").invoke({}) == ("db", "red")


@dataclasses.dataclass
class Ledger:
    rows: list


class Searcher(Protocol):
    def search(self): ...


def test_a_field_keeps_the_callers_own_object_and_converts_only_what_needs_it():
    ledger, orders = Ledger([]), {"a": 1}

    class Orders(Inferred):
        UNIT = "kg"
        book: Ledger = ledger
        stock: dict[str, int]
        sizes: list[int] = Field(alias="Sizes")
        searcher: Searcher | None = None
        client: io.StringIO | None = None
        later: "Undefined" = None  # noqa: F821
        schema: str = "public"
        _token: str
        _tries: int = 0

        @model_validator(mode="before")
        @classmethod
        def with_unit(cls, given):
            return {**given, "schema": cls.UNIT}

    it = Orders(stock=orders, Sizes=["1"], searcher=print, client=print, later=1)
    assert it.book is ledger and it.stock is orders
    assert (it.sizes, it.client, it.later, it.schema, it._tries) == ([1], print, 1, "kg", 0)
    assert not hasattr(it, "_token")
    with pytest.raises(ToolDefinitionError, match="stock: Input should be a valid integer"):
        Orders(stock={"a": "many"}, sizes=[])
    with pytest.raises(ToolDefinitionError, match="Orders needs 'sizes'"):
        Orders(stock={})


def test_a_tool_keeps_its_functions_signature():
    assert inspect.signature(tool(weather)) == inspect.signature(weather)
    assert list(inspect.signature(Tool).parameters)[:2] == ["name", "func"]


def test_a_type_checker_knows_every_option():
    assert ToolOptions.__annotations__.keys() == {*_OPTIONS, *_ALWAYS_ON} - {"func"}


def test_options_can_be_changed_afterwards():
    it = tool(weather)
    other = it.model_copy(update={"name": "other", "return_direct": True})
    it.description, it.args_schema = "New.", Query
    assert (it.name, it.description, it.return_direct, it.tool_call_schema) == ("weather", "New.", False, Query)
    assert (other.name, other.description, other.return_direct) == ("other", "查天气", True)


class Forgetful(Inferred):
    def __init__(self):
        pass


@pytest.mark.parametrize(
    ("define", "says"),
    [
        (lambda: tool(weather, retry=3), "no option 'retry'.*retries"),
        (lambda: tool(weather, timeout=-1), "timeout must be a positive number"),
        (lambda: tool(weather, needs_approval="yes"), "needs_approval must be True, False or a function"),
        (lambda: tool(weather, response_format="json"), "response_format must be"),
        (lambda: tool(lambda a: a), "A lambda has no name"),
        (lambda: Tool(name="a", description="b"), "nothing to run"),
        (lambda: Tool(name="a", description="b", func="called()"), "func must be a function"),
        (lambda: tool(weather, args_schema=Query(city="a")), "A schema is a Pydantic 2 model class"),
        (lambda: tool("a", args_schema=Query)(lambda town, days: 0), r"has \['city'\].*takes \['town', 'days'\]"),
        (lambda: tool("a", args_schema=Query)(lambda city, days, unit: 0), r"needs \['unit'\]"),
        (lambda: tool(bare, args_schema={"city": {"type": "str"}}), "not a valid, self-contained JSON Schema"),
        (lambda: tool(bare, args_schema={"city": {"$ref": "other.json"}}), "self-contained"),
        (lambda: type("Mixed", (Query, BaseTool), {}), "both a tool and a Pydantic model"),
        (lambda: Shop(), "Shop needs 'client'"),
        (lambda: Shop(client=1, base_path="/"), "no option 'base_path'"),
        (lambda: Shop(client=1, limit="many"), "limit: Input should be a valid integer"),
        (lambda: Shop(client=1, pages=0), "pages: Input should be greater"),
        (lambda: Shop(client=1, region="eu"), "region: Input should be 'cn' or 'us'"),
        (lambda: as_tools([weather, Inferred()]), "Two tools are called 'weather'"),
        (lambda: as_tools(tool(weather)), "given as a list"),
        (lambda: as_tools([Inferred]), r"Pass an instance: Inferred\(\)"),
        (lambda: as_tools([Forgetful()]), r"must call super\(\).__init__"),
        (lambda: as_tools(["weather"]), "is not a tool"),
    ],
)
def test_a_mistake_fails_at_definition(define, says):
    with pytest.raises(ToolDefinitionError, match=says):
        define()


def test_a_subclass_may_use_everyday_names_for_its_helpers(local):
    class Query(BaseTool):
        description: str = "Run SQL."
        _message: str = PrivateAttr("ran ")

        def execute(self, sql):
            return self._message + self._body(sql)

        def _body(self, sql):
            return sql.upper()

        def _run(self, sql: str):
            return self.execute(sql)

    model = ScriptedModel([{"name": "Query", "args": {"sql": "select 1"}}, "ok"])
    assert local(create_agent(model, [Query()])).invoke("go")["messages"][2].text == "ran SELECT 1"


@pytest.mark.parametrize("name", ["checked_kwargs", "_bind", "_tool_body"])
def test_a_helper_cannot_take_the_place_of_a_tools_own_method(name):
    with pytest.raises(ToolDefinitionError, match=f"called '{name}'"):
        type("Query", (BaseTool,), {name: lambda self, sql: True})
    with pytest.raises(ToolDefinitionError, match=f"called '{name}'"):
        setattr(tool(weather), name, True)


def test_a_subclass_may_use_everyday_names():
    class Query(BaseTool):
        """Run a query."""

        source: str = "orders"

        def validate(self, sql):
            return sql.upper()

        def _run(self, sql: str):
            return f"{self.validate(sql)} {self.source}"

    assert Query().invoke({"sql": "from"}) == "FROM orders"
    assert {finding.file for finding in lint([Query()])} == {__file__}


def test_a_guard_in_invoke_is_warned_of():
    with pytest.warns(UserWarning, match="not its invoke"):
        type("Guarded", (BaseTool,), {"invoke": lambda self, input: None})


@pytest.mark.parametrize(("name", "pointer"), [("节点", "%E8%8A%82%E7%82%B9"), ("a/b", "a~1b")])
def test_a_recursive_reference_may_hold_escapes(name, pointer):
    reference = {"$ref": f"#/$defs/{pointer}"}
    node = {"type": "object", "properties": {"n": {"type": "integer"}, "next": reference}}
    schema = {"type": "object", "properties": {"head": reference}, "$defs": {name: node}}
    last = tool("last", lambda head: head["next"]["n"], description="Last.", args_schema=schema)
    assert last.invoke({"head": {"next": {"n": "3"}}}) == 3


def test_a_strict_schema_bears_a_parameter_that_takes_anything():
    spec = {"name": "keep", "parameters": {"type": "object", "properties": {"value": True}}}
    assert convert_to_openai_function(spec, strict=True)["parameters"]["required"] == ["value"]
