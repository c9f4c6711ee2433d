"""One step of a run, carried out on a worker."""

from __future__ import annotations

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import asdict
from types import SimpleNamespace
from typing import Any

from temporalio import activity
from temporalio.common import RawValue

from toolbind._internal.event_loops import own_loop
from toolbind._internal.redaction import redact_error
from toolbind.agent.agent import Agent
from toolbind.agent.core.context import make_context
from toolbind.agent.core.loop import UNKNOWN
from toolbind.agent.core.records import VERSION, encode, json_text
from toolbind.agent.core.steps import CallStep, HookStep, Outcome, Plan, Step
from toolbind.agent.core.stored_context import check_storable
from toolbind.agent.execute import work_for
from toolbind.agent.handle import RunHandle
from toolbind.errors import ConfigurationError, StoreError
from toolbind.events import listen, logger
from toolbind.integrations.temporal import protocol
from toolbind.integrations.temporal.connection import patiently, read_feed
from toolbind.integrations.temporal.feed import Entries, state_of
from toolbind.integrations.temporal.protocol import MAX_PAYLOAD_BYTES, dump_error, pack, pack_text, unpack
from toolbind.integrations.temporal.streamed import StreamedItems
from toolbind.tools.runtime import read_config

HEARTBEAT_SECONDS = 1.0
_STARTED = "started"
_CACHE_BYTES = 200_000_000
_KEPT_CHARS = 200_000
_STEPS = {name: kind for kind, name in protocol.STEP_ACTIVITIES.items()}


class Activities:
    def __init__(self, agent: Agent) -> None:
        self._definition = agent._definition
        self._sinks = [self._definition.sink] if self._definition.sink else []
        self._feeds = _FeedCache()

    def all(self) -> list[Callable[..., Any]]:
        async def plan() -> RawValue:
            return pack(plan=asdict(self._definition.plan), keys=sorted(self._definition.state_keys))

        def named(name: str) -> Callable[..., Any]:
            async def step(payload: RawValue) -> RawValue:
                return await self._attempt(_STEPS[name], unpack(payload))

            return activity.defn(name=name)(step)

        return [activity.defn(name=protocol.PLAN_ACTIVITY)(plan), *map(named, _STEPS)]

    async def _attempt(self, kind: type[Step], about: dict[str, Any]) -> RawValue:
        entries = about.get("entries") or await self._feeds.read(about["total"], about["size"])
        step = kind(**about["step"])
        if isinstance(step, CallStep) and about["once"] and not await _claim():
            step = CallStep(step.call, UNKNOWN)
        # On a loop of its own, an async tool that blocks cannot silence the heartbeats.
        work = asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(self._result(step, about, entries), own_loop("temporal steps"))
        )
        try:
            while not (await asyncio.wait([work], timeout=HEARTBEAT_SECONDS))[0]:
                activity.heartbeat(_STARTED)
        finally:
            work.cancel()
        return pack_text(work.result())

    async def _result(self, step: Step, about: dict[str, Any], entries: Entries) -> str:
        """The outcome as JSON, or the error with no key in it."""
        try:
            return _fitted(step, await self._carry_out(step, about, entries))
        except (Exception, SystemExit) as error:
            logger.warning("A step of %s failed: %s", activity.info().workflow_id, redact_error(repr(error)))
            dumped = dump_error(error)
            return json_text({"v": VERSION, "error": {**dumped, "message": redact_error(dumped["message"])}})

    async def _carry_out(self, step: Step, about: dict[str, Any], entries: Entries) -> Outcome:
        if isinstance(step, HookStep):
            step = self._own_hook(step, about["hook"])
        state = state_of(entries)
        turn, plan = next((entry["turn"], entry["plan"]) for entry in reversed(entries) if "turn" in entry)
        definition, streamed = self._definition, StreamedItems()
        handle = RunHandle(
            plan=Plan(**plan),
            state=state,
            context=self._context(turn["context"]),
            config=read_config(turn["config"]),
            conversation_id=turn["thread"] or state.run.id,
            store=definition.options.store,
            budgets=definition.budgets,
            checkpointer=definition.checkpointer,
            on_streamed=streamed.add,
            inner_modes=turn.get("inner_modes", ()),
        )
        try:
            with listen(*self._sinks):
                outcome = await work_for(step, definition, handle).arun()
        finally:
            handle.stopped = True
        streamed.end_replies()
        if streamed.stored:
            outcome["streamed"] = streamed.stored
        return outcome

    def _own_hook(self, step: HookStep, name: str) -> HookStep:
        """A deploy may have moved the hook since the run began."""
        names = self._definition.plan.hooks[step.phase]
        if names[step.position : step.position + 1] == [name]:
            return step
        if name not in names:
            raise ConfigurationError(f"This run began with the hook {name}.{step.phase}, which the worker lacks.")
        return HookStep(step.phase, names.index(name))

    def _context(self, given: dict[str, Any] | None) -> Any:
        schema = self._definition.options.context_schema
        if given and given["object"] and schema is None:
            return SimpleNamespace(**given["value"])
        return make_context(given and given["value"], schema)


async def _claim() -> bool:
    """Whether this attempt may start a call that must not run twice.

    The server keeps the last heartbeat for the next attempt, and refuses one from an attempt that it has given up. So a
    call that only waited at a dead worker still runs, and one that may have begun does not.
    """
    info = activity.info()
    if _STARTED in info.heartbeat_details:
        return False
    handle = activity.client().get_async_activity_handle(task_token=info.task_token)
    await patiently(lambda: handle.heartbeat(_STARTED))
    return True


def _fitted(step: Step, outcome: Outcome) -> str:
    check_storable(outcome.get("context", ()))
    text = encode(outcome)
    if len(text.encode()) > MAX_PAYLOAD_BYTES and isinstance(step, CallStep) and "messages" in outcome:
        [result] = outcome["messages"]
        note = f"\n[Cut: a result and its artifact may take {MAX_PAYLOAD_BYTES:,} bytes on Temporal.]"
        logger.warning("The result of %s is too large for Temporal, and was cut.", result.name)
        cut = {"content": result.text[:_KEPT_CHARS] + note * (len(result.text) > _KEPT_CHARS)}
        artifact = getattr(result, "artifact", None)
        marker = None if artifact is None else {"not_stored": type(artifact).__qualname__}
        text = encode({**outcome, "messages": [result.model_copy(update={**cut, "artifact": marker})]})
    if len(text.encode()) > MAX_PAYLOAD_BYTES:
        raise StoreError(f"A step's outcome is over the {MAX_PAYLOAD_BYTES:,} bytes that it may take on Temporal.")
    return text


class _FeedCache:
    """The long feeds that this worker has read, so that a step fetches only what is new."""

    def __init__(self) -> None:
        self._feeds: OrderedDict[str | None, tuple[Entries, int]] = OrderedDict()
        self._size = 0

    async def read(self, total: int, size: int) -> Entries:
        info = activity.info()
        entries, known_size = self._feeds.pop(info.workflow_run_id, ([], 0))
        self._feeds[info.workflow_run_id] = entries, size
        self._size += size - known_size
        while self._size > _CACHE_BYTES:
            self._size -= self._feeds.popitem(last=False)[1][1]
        if len(entries) < total:
            thread = activity.client().get_workflow_handle(str(info.workflow_id), run_id=info.workflow_run_id)
            await read_feed(thread, entries)
        return entries[:total]
