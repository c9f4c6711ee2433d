"""Programs that run on LangChain and on toolbind with only their imports changed.

A test takes its names from `lib`. That it passes on the real LangChain shows that its assertions are LangChain's
behaviour. Both talk to the same kind of loopback server, through their own `ChatOpenAI`.
"""

import asyncio
from contextlib import ExitStack
from importlib import import_module

import pytest

from tests.support.chat_server import ChatServer

LANGCHAIN = (
    *("langchain.agents", "langchain.agents.middleware", "langchain.tools", "langchain_core.messages"),
    *("langchain_core.exceptions", "langchain_openai", "langgraph.checkpoint.memory", "langgraph.types"),
)
TOOLBIND = ("toolbind", "toolbind.middleware")
_SLOW_SUITE_ONLY = [pytest.param(method, marks=pytest.mark.real) for method in ("langchain", "ainvoke", "stream")]


class Library:
    def __init__(self, modules, method, exits):
        self._modules = [import_module(name) for name in modules]
        self._method = method
        self._exits = exits
        self.servers = []

    def __getattr__(self, name):
        return next(getattr(module, name) for module in self._modules if hasattr(module, name))

    def model(self, replies, **options):
        """Its server is added to `servers`."""
        server = self._exits.enter_context(ChatServer(replies))
        self.servers.append(server)
        return self.ChatOpenAI(model="mock", base_url=server.url, api_key="none", max_retries=0, **options)

    def bodies(self, position=0):
        return [request.body for request in self.servers[position].requests]

    def run(self, agent, input, config=None):
        """The final state, by this library's way of running."""
        if isinstance(input, str | list):
            input = {"messages": input}
        if self._method == "invoke":
            return agent.invoke(input, config)
        if self._method == "ainvoke":
            return asyncio.run(agent.ainvoke(input, config))
        modes = {"stream_mode": ["values", "messages"]}

        async def collect():
            return [item async for item in agent.astream(input, config, **modes)]

        items = list(agent.stream(input, config, **modes)) if self._method == "stream" else asyncio.run(collect())
        return [chunk for mode, chunk in items if mode == "values"][-1]


@pytest.fixture(params=["invoke", "astream", *_SLOW_SUITE_ONLY])
def lib(request):
    with ExitStack() as exits:
        if request.param == "langchain":
            yield Library(LANGCHAIN, "invoke", exits)
        else:
            yield Library(TOOLBIND, request.param, exits)
