"""The same code gives the same results under LangChain and under toolbind."""

import json

import pytest

LANGCHAIN = """
from langchain_core.tools import BaseTool, InjectedToolArg, StructuredTool, ToolException, tool
from langchain_core.utils.function_calling import convert_to_openai_tool
"""
TOOLBIND = """
from toolbind import BaseTool, InjectedToolArg, StructuredTool, ToolException, convert_to_openai_tool, tool
"""
DEFINITIONS = '''
from typing import Annotated, Literal, Optional
from pydantic import BaseModel, Field

class Query(BaseModel):
    """查天气"""
    city: str = Field(description="城市")
    max_days: int = Field(1, ge=1)

def plain(city: Annotated[str, "城市"], unit: Literal["c", "f"] = "c", tags: Optional[list[str]] = None):
    """查天气"""
    return {"city": city, "unit": unit}

def documented(city: str, user: Annotated[str, InjectedToolArg] = "guest"):
    """查天气

    Args:
        city: 城市
    """
    return city + user, [1]

def failing(city: str):
    """查天气"""
    raise ToolException(city)

class Own(BaseTool):
    name: str = "own"
    description: str = "查天气"
    args_schema: type[BaseModel] = Query
    times: int = 1
    def _run(self, city, max_days, run_manager=None):
        return city * self.times

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [
    tool(plain),
    tool("named", args_schema=Query, return_direct=True)(lambda city, max_days: max_days),
    tool("by_schema", description="查天气", args_schema=SCHEMA)(lambda city: city),
    tool(parse_docstring=True, response_format="content_and_artifact")(documented),
    StructuredTool.from_function(failing, handle_tool_error=True),
    Own(times="2"),
]

def seen(it):
    message = it.invoke({"name": it.name, "args": {"city": "北京"}, "id": "c1", "type": "tool_call"})
    return [
        *(it.name, it.description, it.args, it.return_direct, it.response_format, it.is_single_input),
        *(convert_to_openai_tool(it), it.invoke({"city": "北京"}), it.run({"city": "北京"}), it.batch([{"city": "a"}])),
        *(message.content, message.name, message.tool_call_id, message.artifact, message.status, message.type),
    ]

results = [*map(seen, TOOLS), TOOLS[0].args_schema.model_json_schema(), convert_to_openai_tool(Query)]
'''


@pytest.mark.real
def test_tutorial_code_sees_no_difference():
    theirs, ours = {"__name__": __name__}, {"__name__": __name__}
    exec(LANGCHAIN + DEFINITIONS, theirs)
    exec(TOOLBIND + DEFINITIONS, ours)
    assert json.loads(json.dumps(ours["results"])) == theirs["results"]
