import pytest

from tests.support.tool_services import URL_VARIABLES, tool_services


@pytest.fixture
def services(monkeypatch):
    """The loopback stand-in, set as every network tool's base URL."""
    with tool_services() as server:
        for variable in URL_VARIABLES:
            monkeypatch.setenv(variable, server.url)
        yield server


@pytest.fixture
def refusal():
    """Call a tool as a model does, and return the text of the error result that it must give."""

    def call(tool, **args):
        message = tool.invoke({"name": tool.name, "args": args, "id": "call_1", "type": "tool_call"})
        assert message.status == "error", message.content
        return message.content

    return call
