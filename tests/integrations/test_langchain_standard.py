"""LangChain's own conformance tests, on converted tools and models. Those on media fetch from the web, and stay off."""

from typing import Literal

import pytest
from langchain_tests.integration_tests import ChatModelIntegrationTests
from langchain_tests.integration_tests import tools as integration
from langchain_tests.unit_tests import ChatModelUnitTests
from langchain_tests.unit_tests import tools as unit
from pydantic import BaseModel

from tests.support.chat_server import ChatServer
from toolbind import ChatOpenAI, ToolRuntime, tool
from toolbind.integrations.langchain.outbound.model import ConvertedModel
from toolbind.toolkit import calculate


class Filters(BaseModel):
    order: Literal["new", "old"] = "new"


@tool(response_format="content_and_artifact")
async def search(query: str, runtime: ToolRuntime, filters: Filters | None = None):
    """Search the notes."""
    return f"1 note about {query}", [filters]


class Converted:
    @pytest.fixture(
        autouse=True,
        params=[(calculate, {"expression": "6 * 7"}), (search, {"query": "天气", "filters": {"order": "old"}})],
        ids=["plain", "async with an artifact and a runtime"],
    )
    def example(self, request):
        self.original, self.arguments = request.param

    @property
    def tool_constructor(self):
        return self.original.to_langchain()

    @property
    def tool_invoke_params_example(self):
        return self.arguments


class TestUnit(Converted, unit.ToolsUnitTests):
    pass


@pytest.mark.asyncio
@pytest.mark.filterwarnings("ignore:.*is not an async function")
class TestIntegration(Converted, integration.ToolsIntegrationTests):
    pass


def obliging_reply(body):
    """Made-up answers of the shape that each request asks for."""
    last = body["messages"][-1]
    if body.get("response_format"):
        return '{"setup": "Why?", "punchline": "Because."}'
    if not body.get("tools") or last["role"] == "tool":
        return "Hello there."
    choice = body.get("tool_choice")
    offered = [each["function"] for each in body["tools"]]
    spec = next(each for each in offered if not isinstance(choice, dict) or each["name"] == choice["function"]["name"])
    text = "你好啊集团 こんにちは株式会社"
    properties = spec["parameters"]["properties"]
    return {"name": spec["name"], "args": {k: 3 if v.get("type") == "integer" else text for k, v in properties.items()}}


class ConvertedChatModel:
    has_tool_calling = has_tool_choice = has_structured_output = supports_json_mode = True
    supports_model_override = False

    @pytest.fixture(autouse=True)
    def server(self):
        with ChatServer(obliging_reply) as server:
            self.url = server.url
            yield

    @pytest.fixture
    def benchmark(self):
        pytest.skip("Nothing is timed in the tests.")

    vcr = benchmark

    @property
    def chat_model_class(self):
        url = self.url

        class Built(ConvertedModel):
            def __init__(self, output_version=None, **options):
                super().__init__(original=ChatOpenAI("mock", base_url=url, **options), output_version=output_version)

        return Built


@pytest.mark.real
class TestModelUnit(ConvertedChatModel, ChatModelUnitTests):
    pass


@pytest.mark.real
@pytest.mark.asyncio
@pytest.mark.filterwarnings("ignore:.*is not an async function")
class TestModelIntegration(ConvertedChatModel, ChatModelIntegrationTests):
    pass
