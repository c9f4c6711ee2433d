"""One run in this process: its loop, its stored thread and its span. The sync and async drivers share it."""

from __future__ import annotations

import contextvars
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from toolbind.agent.checkpoint import HeldThread
from toolbind.agent.core.context import make_context
from toolbind.agent.core.inputs import NewTurn, StateEdit, plan_for, read_input, read_thread_id, take_checkpoint_id
from toolbind.agent.core.loop import Loop
from toolbind.agent.core.state import State
from toolbind.agent.core.steps import CallStep, ModelStep, Outcome, Plan, Step
from toolbind.agent.definition import Definition
from toolbind.agent.drivers.nested import NestedRun, inherited_config
from toolbind.agent.drivers.presenter import TASK_MODES, Presenter
from toolbind.agent.drivers.task_stream import TaskStream
from toolbind.agent.execute import work_for
from toolbind.agent.execute.work import Work
from toolbind.agent.handle import DirectCall, RunHandle, StepHandle, Streamed, current_step
from toolbind.errors import ConfigurationError, RunLimitError, RunStateError, StoreError
from toolbind.events import Span, listen, logger, watchers
from toolbind.messages import AIMessageChunk
from toolbind.tools.runtime import merged_configs, read_config

if TYPE_CHECKING:
    from toolbind.callbacks.reporting import Reporting

POLL_SECONDS = 0.005
"""How often a paused inner run looks whether those beside it have got as far as they can."""


class Run:
    def __init__(
        self,
        definition: Definition,
        input: Any,
        config: Mapping[str, Any] | None,
        context: Any,
        presenter: Presenter,
        plan: Plan | None = None,
        direct: DirectCall | None = None,
    ) -> None:
        self.presenter = presenter
        self.contextvars = contextvars.copy_context()
        """The caller's, plus this run's span. Each step gets a copy, so a generator never leaks them."""
        self._definition = definition
        self._given = input
        self._has_begun = False
        self._input = read_input(input, definition.state_keys)
        self._id = os.urandom(8).hex()
        self._span: Span | None = None
        self._exits = ExitStack()
        self.reporting: Reporting | None = None
        self._nested: NestedRun | None = None
        parent = current_step.get()
        config = merged_configs(definition.options.config, config) if definition.options.config else read_config(config)
        self._checkpoint_id = take_checkpoint_id(config)
        self._labels = {part: config.pop(part) for part in ("run_name", "run_id") if part in config}
        if config.get("callbacks"):
            from toolbind.callbacks.reporting import Reporting

            self.reporting = Reporting(config["callbacks"])
        presenter.printed = definition.options.debug
        self._thread = self._find_thread(config, parent, is_stored=direct is None)
        checkpointer = definition.checkpointer
        self.blocking = bool(self._thread and checkpointer is not None and checkpointer.blocking)
        can_pause = bool(self._thread or (self._nested and parent and parent.run.plan.can_pause))
        plan = plan_for(plan or definition.plan, config, can_pause=can_pause)
        if direct:
            plan = replace(plan, can_pause=True, one_round=True, stop_before=(), stop_after=())
        self.loop = Loop(plan, State())
        schema, store = definition.options.context_schema, definition.options.store
        if parent:
            config = inherited_config(parent.run.config, config)
            presenter.report_to(parent)
            store = parent.run.store if store is None else store
            if context is None and (schema is None or type(parent.runtime.context) is schema):
                context = parent.runtime.context
        presenter.metadata = config.get("metadata") or {}
        self.handle = RunHandle(
            plan=plan,
            state=self.loop.state,
            context=make_context(context, schema),
            config=config,
            conversation_id=self._thread_id or self._id,
            store=store,
            budgets=definition.budgets,
            checkpointer=checkpointer,
            parent=parent,
            direct=direct,
            inner_modes=presenter.inner_modes,
        )

    def stream_into(self, inbox: Callable[[AIMessageChunk | Streamed], None]) -> None:
        """Have the steps send what the stream wants of them while they work."""
        if "messages" in self.presenter.modes:
            self.handle.on_chunk = inbox
        if any(mode in TASK_MODES for mode in self.presenter.modes):
            thread_id = self._thread_id if self._thread and not self._nested else None
            self.presenter.tasks = TaskStream(self.loop, self.presenter.modes, self._definition.present, thread_id)
        if "custom" in self.presenter.modes or self.presenter.inner_modes or self.presenter.tasks:
            self.handle.on_streamed = inbox

    def streams_during(self, step: Step) -> bool:
        return bool(self.handle.on_streamed or (self.handle.on_chunk and isinstance(step, ModelStep)))

    def starts_too_late(self) -> bool:
        """Whether another run in the same outer step has paused. This one then starts at the step's next attempt."""
        if not self._nested:
            return False
        self._nested.enter(is_streamed=self.presenter.has_reader)
        return self._nested.step_is_suspending()

    def suspends_outer_step(self) -> bool:
        return bool(self._nested and self._nested.step_is_suspending())

    def waits_for_others(self, blocked_thread: int | None = None) -> bool:
        return bool(self._nested and self._nested.others_work(blocked_thread))

    def hold_thread(self) -> None:
        if self._thread:
            self._thread.acquire()

    def load(self) -> State:
        if self._thread:
            return self._thread.load()
        return self._nested.load() if self._nested else self.loop.state

    def begin(self, state: State) -> None:
        self.loop.state = self.handle.state = state
        if self._nested:
            self._input = self._nested.input_for(state, self._input)
        is_resumed = self._nested and self._nested.is_resumed  # It has forked already.
        self.loop.accept(self._input, self._id, None if is_resumed else self._checkpoint_id)
        self._check_edits()
        self._has_begun = True
        if not self._thread_id:
            self.handle.conversation_id = state.run.id
        if not isinstance(self._input, StateEdit):
            self.contextvars.run(self._open_span)

    def work(self, step: Step) -> Work:
        if not isinstance(step, CallStep):
            self.handle.allowance = None
        if self.presenter.tasks and self.handle.on_streamed:
            for item in self.presenter.tasks.starting(step):
                self.handle.on_streamed(item)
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
        if self._has_begun:
            self.loop.stop()
            with suppress(AttributeError):  # A frozen exception of the user's.
                error.messages = list(self.loop.state.messages)  # type: ignore[attr-defined]

    def close(self, error: BaseException | None) -> None:
        """Store what is left and free the thread, however the run went. A second call does no harm."""
        self.handle.stopped = True
        try:
            if self._has_begun:
                self.store()
        except StoreError as store_error:  # The first error is the one to report.
            if not isinstance(error, StoreError):
                logger.warning("The end of a stopped run was not stored: %s", store_error)
        finally:
            if self._nested:
                self._nested.leave()
            if self._thread:
                self._thread.release()
            if self._span is not None:
                failure = error if isinstance(error, Exception) else None
                output = self.presenter.values(self.loop) if self.handle.is_watched else None
                try:
                    messages = self.loop.state.messages
                    self._span.end(failure, reason=self.loop.reason(error), messages=messages, output=output)
                finally:
                    self.contextvars.run(self._exits.close)

    def closing_items(self) -> list[Any]:
        """They come once the thread is free, so that the caller can answer a pause at once."""
        items = self.presenter.drain(self.loop)
        if self._nested and self._has_begun:
            self._nested.finish(self.loop.state)
        return items

    def _find_thread(
        self, config: Mapping[str, Any] | None, parent: StepHandle | None, *, is_stored: bool
    ) -> HeldThread | None:
        """Inside a step, a run needs no thread: the step keeps it."""
        definition = self._definition
        checkpointer = definition.checkpointer if is_stored else None
        remembers = definition.options.checkpointer is True
        outer = parent if parent and parent.suspension.is_open and not isinstance(self._input, StateEdit) else None
        if remembers and outer is None:
            raise RunStateError("checkpointer=True is for an agent inside a tool. Give this one InMemorySaver().")
        self._thread_id = read_thread_id(config, required=checkpointer is not None and outer is None)
        own_thread = None if checkpointer is None else self._thread_id
        if parent and checkpointer is parent.run.checkpointer and own_thread == parent.run.conversation_id:
            own_thread = None  # The parent holds it.
        if own_thread is None and (self._checkpoint_id or not isinstance(self._input, NewTurn)):
            raise RunStateError(
                "Only an agent with a checkpointer can resume or fork: pass checkpointer=InMemorySaver()."
            )
        if outer and (outer.run.plan.can_pause or own_thread is None):  # Or else the tool answers the pauses itself.
            signature = f"{definition.options.name}({', '.join(definition.tools)})"
            self._nested = NestedRun(outer, signature, self._input, own_thread)
            if remembers:
                self._nested.remember(definition.options.name)
            own_thread = self._nested.thread_id
        if checkpointer is None or own_thread is None:
            return None
        return HeldThread(checkpointer, own_thread)

    def _check_edits(self) -> None:
        """As in LangChain, a `per_call` pause stays open if an edit does not fit its tool. Nothing is stored yet."""
        for verdict in (each for record in self.loop.records for each in record.get("verdicts", {}).values()):
            edited = verdict.get("edited")
            if edited and (tool := self._definition.tools.get(edited["name"])) and tool._approval_rule.per_call:
                tool.checked_kwargs(edited["args"])

    def _open_span(self) -> None:
        if self._definition.sink:
            self._exits.enter_context(listen(self._definition.sink))
        if self.reporting:
            self._exits.enter_context(self.reporting)
        self.handle.is_watched = bool(watchers())
        messages = self._input.messages if isinstance(self._input, NewTurn) else []
        span = Span(
            "run",
            name=self._definition.options.name,
            thread_id=self._thread_id,
            messages=messages,
            input=self._given,
            config={**self.handle.config, **self._labels},
        )
        self._span = self._exits.enter_context(span)
