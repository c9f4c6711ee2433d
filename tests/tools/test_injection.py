import dataclasses
from typing import Annotated

import pytest
from pydantic import BaseModel, ConfigDict, Field

from toolbind import (
    ConfigurationError,
    InjectedState,
    InjectedToolArg,
    InjectedToolCallId,
    RunnableConfig,
    ToolArgumentError,
    ToolDefinitionError,
    ToolRuntime,
    tool,
)
from toolbind.testing import ScriptedModel
from toolbind.tools.run.executor import execute

CITY = {"city": {"type": "string"}}


@dataclasses.dataclass
class Context:
    user: str


class Query(BaseModel):
    city: str


class OpenQuery(Query):
    model_config = ConfigDict(extra="allow")


class QueryWithRuntime(Query):
    runtime: ToolRuntime[Context]


class QueryWithUser(Query):
    user: Annotated[str, InjectedToolArg] = Field(description="Who asks")


def call(**args):
    return {"name": "it", "args": args, "id": "c1", "type": "tool_call"}


def make(function, **options):
    return tool("it", description="Do it.", **options)(function)


@pytest.mark.parametrize(
    "annotation",
    [ToolRuntime, ToolRuntime[Context], ToolRuntime[Context, dict], ToolRuntime | None, "ToolRuntime[NotImported]"],
)
@pytest.mark.parametrize(
    "schema", [None, Query, OpenQuery, QueryWithRuntime, CITY, {"properties": CITY, "additionalProperties": True}]
)
def test_the_model_can_neither_see_nor_forge_the_runtime(annotation, schema):
    def where(city: str, runtime: annotation):
        runtime.stream_writer("looking")
        return f"{city} {runtime.context.user} {runtime.tool_call_id} {runtime.config}"

    it = make(where, args_schema=schema)
    assert list(it.args) == ["city"]
    assert "runtime" not in str(it.get_input_jsonschema())
    assert it.invoke(call(city="北京"), {"a": 1}, context=Context("张三")).content == "北京 张三 c1 {'a': 1}"
    with pytest.raises(ToolArgumentError, match="unknown argument"):
        it.invoke(call(city="北京", runtime={"context": {"user": "root"}}), context=Context("张三"))


def test_a_test_can_pass_its_own_runtime_or_none():
    def who(it: ToolRuntime):
        return it.context

    assert make(who).invoke({"it": ToolRuntime(context={"user": "a"})}) == {"user": "a"}
    assert make(who).invoke({}) == {}


def test_a_schema_that_offers_a_hidden_parameter_fails_at_definition():
    def where(city: ToolRuntime):
        pass

    with pytest.raises(ToolDefinitionError, match="the model must not set"):
        make(where, args_schema=Query)


def marked(city: str, user: Annotated[str, InjectedToolArg]):
    return f"{city} {user}"


@pytest.mark.parametrize("it", [make(marked), make(lambda city, user: f"{city} {user}", args_schema=QueryWithUser)])
def test_an_injected_argument_comes_from_the_program(it):
    assert list(it.args) == list(it.tool_call_schema.model_json_schema()["properties"]) == ["city"]
    assert it.invoke({"city": "a", "user": "u"}) == it.invoke("a", context=Context("u")) == "a u"
    assert it.invoke(call(city="a", user="u")).content == "a u"
    assert execute(it, call(city="a"), ToolRuntime(context={"user": "u"})).content == "a u"
    assert "unknown argument" in execute(it, call(city="a", user="root"), ToolRuntime()).content
    [written] = ScriptedModel([call(city="a", user="root") | {"name": it.name}]).bind_tools([it]).invoke("?").tool_calls
    assert written["args"] == {"city": "a"}
    with pytest.raises(ToolArgumentError, match="unknown argument"):
        it.invoke(call(city="a", user="root"), context={"user": "u"})
    with pytest.raises(ConfigurationError, match="nothing supplied it"):
        it.invoke("a")


def test_the_other_markers():
    def read(
        call_id: Annotated[str, InjectedToolCallId],
        state: Annotated[dict, InjectedState],
        messages: Annotated[list, InjectedState("messages")],
        config: RunnableConfig,
        role: Annotated[str, InjectedToolArg] = "guest",
        callbacks=None,
    ):
        return [call_id, state, messages, config, role, callbacks]

    message = execute(make(read), call(), ToolRuntime({"messages": [1]}, tool_call_id="c1"))
    assert make(read).args == {}
    assert message.content == '["c1", {"messages": [1]}, [1], {"configurable": {}}, "guest", null]'
