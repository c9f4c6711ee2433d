"""LangChain's own conformance tests, run on converted tools."""

from typing import Literal

import pytest
from langchain_tests.integration_tests import tools as integration
from langchain_tests.unit_tests import tools as unit
from pydantic import BaseModel

from toolbind import ToolRuntime, tool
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
