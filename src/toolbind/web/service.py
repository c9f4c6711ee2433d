"""What the routes share: the agent, its threads and its traces."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Any, Protocol

from toolbind.agent.agent import Agent
from toolbind.errors import ConfigurationError
from toolbind.store.paths import data_dir
from toolbind.store.threads.sqlite import SqliteSaver
from toolbind.store.traces import TraceStore, forget_thread, recorder
from toolbind.web.running import Running

if TYPE_CHECKING:
    from toolbind.agent.checkpoint import Checkpointer


class Servable(Protocol):
    """All that the server needs of an agent that runs elsewhere, such as on Temporal."""

    async def ainvoke(self, input: Any, config: Any, *, context: Any) -> dict[str, Any]: ...

    def astream(self, input: Any, config: Any, *, context: Any, stream_mode: Any) -> AsyncGenerator[Any]: ...

    async def aget_state(self, config: Any) -> Any: ...


class Service:
    def __init__(self, agent: Any, *, trace: bool) -> None:
        if not all(hasattr(agent, method) for method in ("ainvoke", "astream", "aget_state")):
            raise ConfigurationError(
                f"Only an agent can be served, and this is a {type(agent).__name__}. "
                "Name what create_agent(...) returns, as in app.py:agent, or serve tools with --tools."
            )
        self.name: str = getattr(agent, "name", None) or "toolbind"
        self.trace = trace
        self.traces = TraceStore()
        self.running = Running([recorder()] if trace else [])
        self.local = agent if isinstance(agent, Agent) else None
        own = self.local.checkpointer if self.local else None
        self.checkpointer: Checkpointer = SqliteSaver(data_dir() / "serve.db") if own is None else own
        """Holds the page's threads. A remote agent keeps them itself, and this only lists them."""
        if self.local and not trace:
            agent = agent.with_options(trace=False)
        self.stateful: Servable = agent.with_options(checkpointer=self.checkpointer) if self.local else agent
        self.stateless: Servable = agent.with_options(checkpointer=None) if self.local else agent
        self.titles: dict[str, str] = {}

    def delete_thread(self, thread_id: str) -> None:
        """A remote agent goes first: if it refuses, the thread stays on the list."""
        if hasattr(self.stateful, "delete_thread"):
            self.stateful.delete_thread(thread_id)
        self.checkpointer.delete_thread(thread_id)
        forget_thread(thread_id)
