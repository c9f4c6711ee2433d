"""What the routes share: the agent, its threads and its traces."""

from __future__ import annotations

from typing import Any

from toolbind.agent.agent import Agent
from toolbind.errors import ConfigurationError
from toolbind.store.paths import data_dir
from toolbind.store.threads.sqlite import SqliteSaver
from toolbind.store.traces import TraceStore, recorder
from toolbind.web.chat.conversations import Conversations
from toolbind.web.running import Running
from toolbind.web.turn_parts import Servable


class Service:
    def __init__(self, agent: Any, *, trace: bool) -> None:
        if not (isinstance(agent, Agent) or hasattr(agent, "_load_state")):
            raise ConfigurationError(
                f"Only an agent can be served, and this is a {type(agent).__name__}. "
                "Name what create_agent(...) returns, as in app.py:agent, or serve tools with --tools."
            )
        self.name: str = getattr(agent, "name", None) or "toolbind"
        self.trace = trace
        self.traces = TraceStore()
        self.running = Running([recorder()] if trace else [])
        if isinstance(agent, Agent) and not trace:
            agent = agent.with_options(trace=False)
        self.local = agent if isinstance(agent, Agent) else None
        self.tools = {tool.name: tool for tool in self.local.tools} if self.local else {}
        own = self.local.checkpointer if self.local else None
        checkpointer = SqliteSaver(data_dir() / "serve.db") if own is None else own
        stateful = self.local.with_options(checkpointer=checkpointer) if self.local else agent
        self.conversations = Conversations(stateful, checkpointer, self.running, is_remote=not self.local)
        self.stateless: Servable = self.local.with_options(checkpointer=None) if self.local else agent
