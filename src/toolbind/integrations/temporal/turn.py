"""One input on its way to a thread's workflow."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from temporalio.client import Client
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError

from toolbind.agent.core.context import fields_of
from toolbind.agent.core.inputs import (
    ONE_OFF,
    Input,
    NewTurn,
    StateEdit,
    read_input,
    read_thread_id,
    take_checkpoint_id,
)
from toolbind.agent.core.records import dump_message, is_json
from toolbind.errors import ConfigurationError
from toolbind.integrations.temporal.connection import NotFoundError, ThreadHandle, patiently
from toolbind.integrations.temporal.protocol import CANCEL_SIGNAL, MAX_PAYLOAD_BYTES, TURN_SIGNAL, WORKFLOW, pack
from toolbind.tools.command import read_update
from toolbind.tools.runtime import read_config


def thread_workflow_id(task_queue: str, thread_id: str) -> str:
    """Agents on different task queues keep their threads apart."""
    return f"{task_queue}/thread/{thread_id}"


class TemporalTurn:
    """`findable` says whether the caller keeps a way back to a run that has no thread, so that it may pause."""

    def __init__(
        self, input: Any, config: Mapping[str, Any] | None, context: Any, *, findable: bool, **settings: Any
    ) -> None:
        self.id = os.urandom(8).hex()
        self.label = read_thread_id(config, required=False)
        self.thread_id = None if config and config.get(ONE_OFF) else self.label
        self.input = read_input(input, None)  # The worker knows the keys.
        if config and read_config(config)["configurable"].get("checkpoint_id"):  # The workflow keeps the rest.
            config = read_config(config)
            settings["checkpoint"] = take_checkpoint_id(config)
        parts = {**_dump_input(self.input), "config": config and dict(config), "context": _dump_context(context)}
        for name, part in parts.items():
            if not is_json(part):
                raise ConfigurationError(
                    f"On Temporal the {name} travels to other machines, so it must be JSON: "
                    "text, numbers, lists and dicts. Build connections and other objects on the worker."
                )
        parts.update(settings)
        self._payload = pack(id=self.id, thread=self.thread_id, can_pause=findable or bool(self.thread_id), **parts)
        if len(self._payload.payload.data) > MAX_PAYLOAD_BYTES:
            raise ConfigurationError(f"The input is over the {MAX_PAYLOAD_BYTES:,} bytes that it may take on Temporal.")

    def workflow_id(self, task_queue: str) -> str:
        if self.thread_id:
            return thread_workflow_id(task_queue, self.thread_id)
        if not isinstance(self.input, NewTurn):
            raise ConfigurationError('To resume, name the thread: config={"configurable": {"thread_id": "..."}}.')
        return f"{task_queue}/run/{self.id}"

    async def open(self, client: Client, task_queue: str) -> None:
        """Send it, starting the workflow if that is not running."""
        reuse = WorkflowIDReusePolicy.ALLOW_DUPLICATE if self.thread_id else WorkflowIDReusePolicy.REJECT_DUPLICATE
        with suppress(WorkflowAlreadyStartedError):  # The answer to an earlier try was lost.
            await patiently(
                lambda: client.start_workflow(
                    WORKFLOW,
                    id=self.workflow_id(task_queue),
                    task_queue=task_queue,
                    id_reuse_policy=reuse,
                    start_signal=TURN_SIGNAL,
                    start_signal_args=[self._payload],
                )
            )

    async def send(self, thread: ThreadHandle) -> None:
        try:
            await patiently(lambda: thread.signal(TURN_SIGNAL, self._payload))
        except NotFoundError:
            raise ConfigurationError("This run has ended, so no call is waiting for approval.") from None


async def cancel_turn(thread: ThreadHandle, turn_id: str) -> None:
    with suppress(NotFoundError):  # It has ended by itself.
        await patiently(lambda: thread.signal(CANCEL_SIGNAL, turn_id))


def _dump_input(input: Input) -> dict[str, Any]:
    if isinstance(input, NewTurn):
        return {"question": {"messages": list(map(dump_message, input.messages)), **input.values}}
    if input is None:
        return {"question": None}
    if isinstance(input, StateEdit):
        return {"edit": {"messages": list(map(dump_message, input.messages)), **input.values}, "as_node": input.as_node}
    if not input.update:
        return {"resume": input.resume}
    messages, values = read_update(input.update)
    return {"resume": input.resume, "update": {"messages": list(map(dump_message, messages)), **values}}


def _dump_context(context: Any) -> dict[str, Any] | None:
    if context is None:
        return None
    fields = context.model_dump(mode="json") if hasattr(context, "model_dump") else fields_of(context)
    if fields is None:
        return {"value": context, "object": False}
    return {"value": fields, "object": not isinstance(context, dict)}
