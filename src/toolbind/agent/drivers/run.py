"""One run in this process: its loop, its stored thread and its span. The sync and async drivers share it."""

from __future__ import annotations

import contextvars
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from toolbind.agent.checkpoint import HeldThread
from toolbind.agent.core.context import make_context
from toolbind.agent.core.inputs import NewTurn, plan_for, read_input, read_thread_id
from toolbind.agent.core.loop import Loop
from toolbind.agent.core.state import State
from toolbind.agent.core.steps import CallStep, Outcome, Step
from toolbind.agent.definition import Definition
from toolbind.agent.drivers.nested import NestedRun
from toolbind.agent.drivers.presenter import Presenter
from toolbind.agent.execute import work_for
from toolbind.agent.execute.work import Work
from toolbind.agent.handle import DirectCall, RunHandle, StepHandle, current_step
from toolbind.errors import ConfigurationError, RunLimitError, StoreError
from toolbind.events import Span, listen, logger
from toolbind.tools.runtime import read_config


class Run:
    def __init__(
        self,
        definition: Definition,
        input: Any,
        config: Mapping[str, Any] | None,
        context: Any,
        stream_mode: str | Sequence[str] = (),
        direct: DirectCall | None = None,
    ) -> None:
        self.presenter = Presenter(stream_mode, definition.present)
        self.contextvars = contextvars.copy_context()
        """The caller's, plus this run's span. Each step gets a copy, so a generator never leaks them."""
        self._definition = definition
        self._input = read_input(input, definition.state_keys)
        self._id = os.urandom(8).hex()
        self._span: Span | None = None
        self._exits = ExitStack()
        self._nested: NestedRun | None = None
        parent = current_step.get()
        self._thread = self._find_thread(config, parent, is_stored=direct is None)
        checkpointer = definition.options.checkpointer
        self.blocking = bool(self._thread and checkpointer is not None and checkpointer.blocking)
        can_pause = bool(self._thread or self._nested)
        config = read_config(config)
        plan = plan_for(definition.plan, config, can_pause=can_pause)
        self.loop = Loop(replace(plan, can_pause=True, one_round=True) if direct else plan, State())
        schema = definition.options.context_schema
        if parent:
            config["configurable"] = {**parent.run.config["configurable"], **config["configurable"]}
            if context is None and (schema is None or type(parent.context) is schema):
                context = parent.context
        conversation_id = self._thread_id or self._id
        context = make_context(context, schema)
        self.handle = RunHandle(
            self.loop.state, context, config, conversation_id, can_pause, checkpointer, parent, direct
        )

    def hold_thread(self) -> None:
        if self._thread:
            self._thread.acquire()

    def load(self) -> State:
        if self._thread:
            return self._thread.load()
        return State(self._nested.records) if self._nested else self.loop.state

    def begin(self, state: State) -> None:
        self.loop.state = self.handle.state = state
        if self._nested:
            self._input = self._nested.input_for(state, self._input)
        self.loop.accept(self._input, self._id)
        if not self._thread_id:
            self.handle.conversation_id = state.run.id
        self.contextvars.run(self._open_span)

    def work(self, step: Step) -> Work:
        return work_for(step, self._definition, self.handle)

    def store(self) -> None:
        if self._thread:
            self._thread.store(self.loop.records)
            return
        if self._nested:
            self._nested.records += self.loop.records
        self.loop.records.clear()

    def keep(self, step: CallStep, outcome: Outcome) -> None:
        """Take in a call that finished just as the run was stopped."""
        if not self.loop.is_torn:
            with suppress(RunLimitError, ConfigurationError):
                self.loop.take(step, outcome)

    def stop(self, error: BaseException) -> None:
        """Leave a valid history, and let the error carry it. It does no I/O."""
        self.handle.stopped = True
        if self._span is not None:
            self.loop.stop()
            with suppress(AttributeError):  # A frozen exception of the user's.
                error.messages = list(self.loop.state.messages)  # type: ignore[attr-defined]

    def close(self, error: BaseException | None) -> None:
        """Store what is left and free the thread, however the run went. A second call does no harm."""
        self.handle.stopped = True
        try:
            if self._span is not None:
                self.store()
        except StoreError as store_error:  # The first error is the one to report.
            if not isinstance(error, StoreError):
                logger.warning("The end of a stopped run was not stored: %s", store_error)
        finally:
            if self._thread:
                self._thread.release()
            if self._span is not None:
                failure = error if isinstance(error, Exception) else None
                self._span.end(failure, reason=self.loop.reason(error), messages=self.loop.state.messages)
                self.contextvars.run(self._exits.close)

    def closing_items(self) -> list[Any]:
        """They come once the thread is free, so that the caller can answer a pause at once."""
        if self._nested:
            self._nested.hand_up_pauses(self.loop.state)
        return self.presenter.drain(self.loop)

    def _find_thread(
        self, config: Mapping[str, Any] | None, parent: StepHandle | None, *, is_stored: bool
    ) -> HeldThread | None:
        """Inside a call that can pause, a run needs no thread: the call keeps it."""
        definition = self._definition
        checkpointer = definition.options.checkpointer if is_stored else None
        suspension = parent and parent.suspension
        if suspension and not suspension.is_open:
            suspension = None
        self._thread_id = read_thread_id(config, required=checkpointer is not None and not suspension)
        own_thread = None if checkpointer is None else self._thread_id
        if parent and checkpointer is parent.run.checkpointer and own_thread == parent.run.conversation_id:
            own_thread = None  # The parent holds it.
        if own_thread is None and not isinstance(self._input, NewTurn):
            raise ConfigurationError("Only an agent with a checkpointer can resume: pass checkpointer=InMemorySaver().")
        if suspension:
            signature = f"{definition.options.name}({', '.join(definition.tools)})"
            self._nested = NestedRun(suspension, signature, self._input, own_thread)
            own_thread = self._nested.thread_id
        if checkpointer is None or own_thread is None:
            return None
        return HeldThread(checkpointer, own_thread)

    def _open_span(self) -> None:
        if self._definition.sink:
            self._exits.enter_context(listen(self._definition.sink))
        messages = self._input.messages if isinstance(self._input, NewTurn) else []
        span = Span("run", name=self._definition.options.name, thread_id=self._thread_id, messages=messages)
        self._span = self._exits.enter_context(span)
