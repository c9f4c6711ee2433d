import asyncio
import operator
from contextlib import ExitStack
from functools import reduce

import pytest

from tests.support.chat_server import ChatServer
from tests.support.provider_servers import KEY, server_for
from toolbind import ChatOpenAI, init_chat_model
from toolbind.models.remote.http import exchange


@pytest.fixture
def serve(monkeypatch):
    """Starts a server with a script, and gives a model on it: a plain one, or the named provider's."""
    monkeypatch.setattr(exchange, "FIRST_DELAY", 0.001)
    with ExitStack() as servers:

        def start(replies=(), name=None, **options):
            server = servers.enter_context(server_for(name, replies) if name else ChatServer(replies))
            options = {"base_url": server.url, "api_key": KEY, **options}
            return init_chat_model(name, **options) if name else ChatOpenAI("mock", **options), server

        yield start


async def _astreamed(model, messages):
    return reduce(operator.add, [chunk async for chunk in model.astream(messages)])


_WAYS = {
    "invoke": lambda model, messages="hi": model.invoke(messages),
    "ainvoke": lambda model, messages="hi": asyncio.run(model.ainvoke(messages)),
    "stream": lambda model, messages="hi": reduce(operator.add, model.stream(messages)),
    "astream": lambda model, messages="hi": asyncio.run(_astreamed(model, messages)),
}


@pytest.fixture(params=_WAYS)
def ask(request):
    """Gets a whole reply, in each of the four ways."""
    return _WAYS[request.param]


@pytest.fixture(params=["invoke", "astream"])
def ask_briefly(request):
    """The two ways that share the least code."""
    return _WAYS[request.param]


@pytest.fixture(params=["stream", "astream"])
def ask_streamed(request):
    return _WAYS[request.param]
