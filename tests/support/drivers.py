"""One sync face for every driver, so that the same behaviour tests run against each."""

import asyncio
from contextlib import ExitStack

import pytest

from tests.support.temporal import DevServer, working


class Awaited:
    """Calls an agent's async methods."""

    def __init__(self, agent):
        self.agent = agent

    def invoke(self, *args, **options):
        return asyncio.run(self.agent.ainvoke(*args, **options))

    def stream(self, *args, **options):
        async def collect():
            return [item async for item in self.agent.astream(*args, **options)]

        return asyncio.run(collect())

    def get_state_history(self, *args, **options):
        async def collect():
            return [snapshot async for snapshot in self.agent.aget_state_history(*args, **options)]

        return asyncio.run(collect())

    def update_state(self, *args, **options):
        return asyncio.run(self.agent.aupdate_state(*args, **options))

    def batch(self, *args, **options):
        return asyncio.run(self.agent.abatch(*args, **options))

    def get_state(self, config):
        return asyncio.run(self.agent.aget_state(config))


@pytest.fixture(params=["sync", "async"])
def local(request):
    """Gives an agent to a driver in this process."""
    return Awaited if request.param == "async" else lambda agent: agent


@pytest.fixture(scope="session")
def temporal_address():
    with DevServer() as server:
        yield server.address


@pytest.fixture(params=["sync", "async", pytest.param("temporal", marks=pytest.mark.real)])
def deploy(request):
    """Gives an agent to any driver."""
    if request.param != "temporal":
        yield Awaited if request.param == "async" else lambda agent: agent
        return
    address = request.getfixturevalue("temporal_address")
    with ExitStack() as workers:
        yield lambda agent: workers.enter_context(working(agent, address))
