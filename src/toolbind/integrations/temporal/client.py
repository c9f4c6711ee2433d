"""`TemporalAgent`: an agent's own methods, for an agent that runs on workers."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Generator, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar, Unpack

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import WorkflowExecutionStatus
from temporalio.service import TLSConfig

from toolbind._internal.event_loops import own_loop
from toolbind._internal.threads import run_blocking
from toolbind.agent.answers import answer_format, with_typed_answer
from toolbind.agent.core.inputs import NewTurn, StateEdit, read_thread_id
from toolbind.agent.core.pauses import names_pauses
from toolbind.agent.core.state import State
from toolbind.agent.core.steps import NO_AGENT, Plan
from toolbind.agent.drivers.presenter import Presenter
from toolbind.agent.history import StateSnapshot, ThreadHistory
from toolbind.agent.run_options import RunOptions, StreamMode, presenter_for
from toolbind.errors import ConfigurationError, StoreError
from toolbind.events import Span
from toolbind.integrations.temporal.connection import (
    NotFoundError,
    TemporalConnection,
    ThreadHandle,
    patiently,
    read_feed,
)
from toolbind.integrations.temporal.feed import Entries, state_of
from toolbind.integrations.temporal.follower import Follower
from toolbind.integrations.temporal.history import latest_turn
from toolbind.integrations.temporal.protocol import DEFAULT_TASK_QUEUE
from toolbind.integrations.temporal.turn import TemporalTurn, cancel_turn, thread_workflow_id
from toolbind.models.batching import Batching, Config
from toolbind.tools.command import Command, read_update
from toolbind.tools.runtime import read_config

T = TypeVar("T")

_CANCEL_SECONDS = 5


class TemporalAgent(Batching[Any]):
    """Runs the agent of the workers on `task_queue`, which this process need not import.

    Args:
        address: The server, as HOST:PORT. Like the next three it defaults to Temporal's own variable
            (TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_TLS, TEMPORAL_API_KEY); then to localhost:7233.
        namespace: The Temporal namespace.
        tls: True, or a `temporalio.service.TLSConfig` with certificates. An API key turns it on.
        api_key: For Temporal Cloud.
        task_queue: What the workers were given as --task-queue.
        response_format: The agent's own, to get a structured answer as that type and not as a dict.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        namespace: str | None = None,
        tls: bool | TLSConfig | None = None,
        api_key: str | None = None,
        task_queue: str = DEFAULT_TASK_QUEUE,
        response_format: Any = None,
    ) -> None:
        self.name = self._task_queue = task_queue
        self._connection = TemporalConnection(address, namespace, tls, api_key)
        self._present = partial(with_typed_answer, answer_format(response_format))

    def invoke(self, input: Any, config: Config = None, *, context: Any = None, **options: Unpack[RunOptions]) -> Any:
        """Run to an answer or a pause. As with a local agent, Ctrl-C or cancelling stops the run."""
        attended = self._attend(input, config, context, (), options)
        deque(attended.drive(), maxlen=0)
        return attended.follower.result()

    async def ainvoke(
        self, input: Any, config: Config = None, *, context: Any = None, **options: Unpack[RunOptions]
    ) -> Any:
        attended = self._attend(input, config, context, (), options)
        async for _ in attended.adrive():
            pass
        return attended.follower.result()

    def stream(
        self,
        input: Any,
        config: Config = None,
        *,
        context: Any = None,
        stream_mode: StreamMode = "updates",
        **options: Unpack[RunOptions],
    ) -> Generator[Any, None, None]:
        return self._attend(input, config, context, stream_mode, options).drive()

    def astream(
        self,
        input: Any,
        config: Config = None,
        *,
        context: Any = None,
        stream_mode: StreamMode = "updates",
        **options: Unpack[RunOptions],
    ) -> AsyncGenerator[Any, None]:
        return self._attend(input, config, context, stream_mode, options).adrive()

    def start(self, input: Any, config: Config = None, *, context: Any = None) -> TemporalRun:
        """Hand a run to the server and return at once. It goes on whatever becomes of this process."""
        return _wait(self.astart(input, config, context=context))

    async def astart(self, input: Any, config: Config = None, *, context: Any = None) -> TemporalRun:
        turn = TemporalTurn(input, config, context, findable=True)
        workflow_id = turn.workflow_id(self._task_queue)
        await turn.open(await self._connection.client(), self._task_queue)
        return self.get_run(f"{workflow_id}#{turn.id}")

    def get_run(self, run_id: str) -> TemporalRun:
        """The run with this `id`, from any process."""
        return TemporalRun(self, run_id)

    def get_state(self, config: Config) -> StateSnapshot:
        return _wait(self.aget_state(config))

    async def aget_state(self, config: Config) -> StateSnapshot:
        return (await self._history(config)).snapshot()

    def get_state_history(
        self,
        config: Config,
        *,
        filter: Mapping[str, Any] | None = None,
        before: Config = None,
        limit: int | None = None,
    ) -> Iterator[StateSnapshot]:
        return _wait(self._history(config)).snapshots(filter, before, limit)

    async def aget_state_history(
        self,
        config: Config,
        *,
        filter: Mapping[str, Any] | None = None,
        before: Config = None,
        limit: int | None = None,
    ) -> AsyncIterator[StateSnapshot]:
        for snapshot in (await self._history(config)).snapshots(filter, before, limit):
            yield snapshot

    def update_state(self, config: Config, values: Any, as_node: str | None = None) -> dict[str, Any]:
        return _wait(self.aupdate_state(config, values, as_node))

    async def aupdate_state(self, config: Config, values: Any, as_node: str | None = None) -> dict[str, Any]:
        read_thread_id(config, required=True)
        attended = self._attend(StateEdit(*read_update(values), as_node), config, None, (), {})
        async for _ in attended.items():
            pass
        loop = attended.follower.loop
        assert loop
        return ThreadHistory(loop.state, config, loop.plan, self._present).latest_config()

    def delete_thread(self, thread_id: str) -> None:
        """End a thread's workflow and remove its history."""
        _wait(self._delete(thread_workflow_id(self._task_queue, thread_id)))

    def __repr__(self) -> str:
        return f"TemporalAgent(address={self._connection.address!r}, task_queue={self._task_queue!r})"

    def _attend(self, input: Any, config: Config, context: Any, mode: StreamMode, options: RunOptions) -> _Attended:
        presenter = presenter_for(mode, self._present, options)
        presenter.metadata = read_config(config).get("metadata") or {}
        before, after = options.get("interrupt_before"), options.get("interrupt_after")
        settings = {"inner_modes": presenter.inner_modes, "before": before, "after": after}
        return _Attended(self, TemporalTurn(input, config, context, findable=False, **settings), presenter)

    async def _load_state(self, thread_id: str) -> State:
        return state_of(await self._entries(thread_id))

    async def _history(self, config: Config) -> ThreadHistory:
        entries = await self._entries(str(read_thread_id(config, required=True)))
        plan = next((Plan(**entry["plan"]) for entry in reversed(entries) if "plan" in entry), NO_AGENT)
        return ThreadHistory(state_of(entries), config, plan, self._present)

    async def _entries(self, thread_id: str) -> Entries:
        thread = await self._thread(thread_workflow_id(self._task_queue, thread_id))
        entries: Entries = []
        with suppress(NotFoundError):
            if (await patiently(thread.describe)).status == WorkflowExecutionStatus.RUNNING:
                await read_feed(thread, entries)
        return entries

    async def _delete(self, workflow_id: str) -> None:
        client, thread = await self._connection.client(), await self._thread(workflow_id)
        with suppress(NotFoundError):
            execution = WorkflowExecution(workflow_id=workflow_id, run_id=(await patiently(thread.describe)).run_id)
            with suppress(NotFoundError):  # Deleting takes the server a while, and this is at once.
                await patiently(thread.terminate)
            request = DeleteWorkflowExecutionRequest(namespace=client.namespace, workflow_execution=execution)
            await patiently(lambda: client.workflow_service.delete_workflow_execution(request))

    async def _thread(self, workflow_id: str) -> ThreadHandle:
        return (await self._connection.client()).get_workflow_handle(workflow_id)


class TemporalRun:
    """A run that was started for later. Keep its `id`, and `TemporalAgent.get_run` finds it again."""

    def __init__(self, agent: TemporalAgent, id: str) -> None:
        self.id = id
        self._agent = agent

    def result(self) -> dict[str, Any]:
        """Wait for the answer or the next pause. Leaving the wait does not stop the run."""
        return _wait(self.aresult())

    async def aresult(self) -> dict[str, Any]:
        thread, follower = await self._find(())
        async for _ in follower.follow(thread):
            pass
        result: dict[str, Any] = follower.result()
        return result

    def stream(self, *, stream_mode: StreamMode = "updates") -> Generator[Any, None, None]:
        """The steps since the run started or was last resumed, then new ones as they finish."""
        return _blocking(self.astream(stream_mode=stream_mode))

    async def astream(self, *, stream_mode: StreamMode = "updates") -> AsyncGenerator[Any, None]:
        thread, follower = await self._find(stream_mode)
        async with aclosing(follower.follow(thread)) as items:
            async for item in items:
                yield item

    def resume(self, command: Command) -> dict[str, Any]:
        """Answer the pause, and wait as `result` does."""
        return _wait(self.aresume(command))

    async def aresume(self, command: Command) -> dict[str, Any]:
        if not isinstance(command, Command):
            raise ConfigurationError('Answer a pause with Command(resume={"decisions": [{"type": "approve"}]}).')
        pauses = (await self.aresult()).get("__interrupt__")
        if not pauses:
            raise ConfigurationError("This run has ended, so no call is waiting for approval.")
        # Keyed by its pause, the answer cannot reach a later run on the same thread.
        keyed = command.resume
        if len(pauses) == 1 and not names_pauses(keyed):
            keyed = {pauses[0].id: keyed}
        turn = TemporalTurn(Command(resume=keyed), None, None, findable=True)
        thread, follower = await self._agent._thread(self.id.rpartition("#")[0]), self._follower(turn.id, ())
        await turn.send(thread)
        async for _ in follower.follow(thread):
            pass
        result: dict[str, Any] = follower.result()
        return result

    def cancel(self) -> None:
        """Stop the run if it is under way. Whoever waits for it gets `RunCancelledError`."""
        _wait(self.acancel())

    async def acancel(self) -> None:
        thread, follower = await self._find(())
        await cancel_turn(thread, follower.turn_id)

    def __repr__(self) -> str:
        return f"TemporalRun({self.id!r})"

    async def _find(self, stream_mode: StreamMode) -> tuple[ThreadHandle, Follower]:
        workflow_id, _, first_turn = self.id.rpartition("#")
        thread = await self._agent._thread(workflow_id)
        with suppress(NotFoundError):
            if workflow_id and (turn_id := await latest_turn(thread, first_turn)):
                return thread, self._follower(turn_id, stream_mode)
        raise StoreError(f"Temporal has no run {self.id!r}. It keeps a finished one only for its retention period.")

    def _follower(self, turn_id: str, stream_mode: StreamMode) -> Follower:
        return Follower(turn_id, Presenter(stream_mode, self._agent._present))


class _Attended:
    """A turn whose caller waits for it, and which stops if the caller leaves."""

    def __init__(self, agent: TemporalAgent, turn: TemporalTurn, presenter: Presenter) -> None:
        self._agent, self._turn = agent, turn
        self._workflow_id = turn.workflow_id(agent._task_queue)
        self._sent = False
        self.follower = Follower(turn.id, presenter)

    def drive(self) -> Generator[Any, None, None]:
        with self._span():
            try:
                yield from _blocking(self.items())
            finally:
                _wait(self._leave())

    async def adrive(self) -> AsyncGenerator[Any, None]:
        with self._span():
            try:
                async with aclosing(self.items()) as items:
                    async for item in items:
                        yield item
            finally:
                await asyncio.shield(self._leave())

    async def items(self) -> AsyncGenerator[Any, None]:
        client = await self._agent._connection.client()
        self._sent = True
        await self._turn.open(client, self._agent._task_queue)
        async with aclosing(self.follower.follow(client.get_workflow_handle(self._workflow_id))) as items:
            async for item in items:
                yield item

    async def _leave(self) -> None:
        if self._sent and not self.follower.ended:
            with suppress(TimeoutError, StoreError):  # The caller's own reason for leaving is the one to report.
                async with asyncio.timeout(_CANCEL_SECONDS):
                    await cancel_turn(await self._agent._thread(self._workflow_id), self._turn.id)

    @contextmanager
    def _span(self) -> Iterator[None]:
        """The steps are traced on their workers; this is the run's line in the caller's trace."""
        turn, failure = self._turn, None
        messages = turn.input.messages if isinstance(turn.input, NewTurn) else []
        span = Span("run", name=self._agent.name, thread_id=turn.label, messages=messages)
        try:
            yield
        except BaseException as error:
            failure = error
            raise
        finally:
            loop, reported = self.follower.loop, failure if isinstance(failure, Exception) else None
            if loop:
                span.end(reported, reason=loop.reason(failure), messages=loop.state.messages)
            else:
                span.end(reported, reason="error" if reported else "cancelled", messages=messages)


def _wait(awaitable: Awaitable[T]) -> T:
    """Always on the same loop, since a stream's generator cannot move between them."""
    return run_blocking(awaitable, loop=own_loop("temporal client"))


def _blocking(items: AsyncGenerator[Any, None]) -> Generator[Any, None, None]:
    done = object()
    while (item := _wait(anext(items, done))) is not done:
        try:
            yield item
        except GeneratorExit:
            _wait(items.aclose())
            raise
