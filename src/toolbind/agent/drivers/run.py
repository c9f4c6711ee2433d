"""One run in this process: its loop, its stored thread and its span. The sync and async drivers share it."""

from __future__ import annotations

import contextvars
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from toolbind.agent.core.context import make_context
from toolbind.agent.core.inputs import Question, plan_for, read_input, read_thread_id
from toolbind.agent.core.loop import Loop
from toolbind.agent.core.state import State
from toolbind.agent.core.steps import CallStep, Outcome
from toolbind.agent.drivers.presenter import Presenter
from toolbind.agent.drivers.thread import HeldThread
from toolbind.agent.execute.worker import Executor, Scope
from toolbind.errors import ConfigurationError, RunLimitError, StoreError
from toolbind.events import Sink, Span, listen, logger
from toolbind.tools.runtime import read_config


class Run:
    def __init__(
        self,
        executor: Executor,
        sink: Sink | None,
        input: Any,
        config: Mapping[str, Any] | None,
        context: Any,
        stream_mode: str | Sequence[str],
    ) -> None:
        definition = executor.definition
        self.executor = executor
        self.presenter = Presenter(stream_mode, definition.present)
        self.contextvars = contextvars.copy_context()
        """The caller's, plus this run's span. Each step gets a copy, so a generator never leaks them."""
        self._options = definition.options
        self._sink = sink
        self._checkpointer = self._options.checkpointer
        self._input = read_input(input, definition.state_keys)
        self._thread_id = read_thread_id(config, required=self._checkpointer is not None)
        if self._checkpointer is None and not isinstance(self._input, Question):
            raise ConfigurationError("Only an agent with a checkpointer can resume: pass checkpointer=InMemorySaver().")
        self._id = os.urandom(8).hex()
        self._thread: HeldThread | None = None
        self._span: Span | None = None
        self._exits = ExitStack()
        self.blocking = self._checkpointer is not None and self._checkpointer.blocking
        config = read_config(config)
        self.loop = Loop(plan_for(definition.plan, config, can_pause=self._checkpointer is not None), State())
        context = make_context(context, self._options.context_schema)
        self.scope = Scope(self.loop.state, context, config, self._thread_id or self._id)

    def hold_thread(self) -> None:
        if self._checkpointer is not None and self._thread_id is not None:
            self._thread = HeldThread(self._checkpointer, self._thread_id)

    def load(self) -> State:
        return self._thread.load() if self._thread else self.loop.state

    def begin(self, state: State) -> None:
        self.loop.state = self.scope.state = state
        self.loop.accept(self._input, self._id)
        self.contextvars.run(self._open_span)

    def store(self) -> None:
        if self._thread:
            self._thread.store(self.loop.records)
        else:
            self.loop.records.clear()

    def keep(self, step: CallStep, outcome: Outcome) -> None:
        """Take in a call that finished just as the run was stopped."""
        with suppress(RunLimitError):
            self.loop.take(step, outcome)

    def close(self, error: BaseException | None) -> None:
        """End the run, however it went. An error leaves with the messages so far."""
        self.scope.stopped = True
        try:
            if error is not None and self._span is not None:
                self._wind_up(error)
        finally:
            if self._thread:
                self._thread.release()
            if self._span is not None:
                failure = error if isinstance(error, Exception) else None
                self._span.end(failure, reason=self.loop.reason(error), messages=self.loop.state.messages)
                self.contextvars.run(self._exits.close)

    def _open_span(self) -> None:
        if self._sink:
            self._exits.enter_context(listen(self._sink))
        messages = self._input.messages if isinstance(self._input, Question) else []
        span = Span("run", name=self._options.name, thread_id=self._thread_id, messages=messages)
        self._span = self._exits.enter_context(span)

    def _wind_up(self, error: BaseException) -> None:
        self.loop.stop()
        with suppress(AttributeError):  # A frozen exception of the user's.
            error.messages = list(self.loop.state.messages)  # type: ignore[attr-defined]
        try:
            self.store()
        except StoreError as store_error:  # The first error is the one to report.
            if not isinstance(error, StoreError):
                logger.warning("The end of a stopped run was not stored: %s", store_error)
