"""What clients, the workflow and activities say to each other. Histories keep it, so it may only grow.

A *turn* is one input to a thread, with all that follows until an answer, a pause or an error. The *feed* is the list of
everything that happened on a thread. The workflow keeps it in memory, so it adds nothing to the history. Its entries:

    {"turn": {"id", "thread", "config", "context"}, "plan": {...}}        a turn was accepted
    {"record": {...}}                                                     a change of state, as a checkpointer has it
    {"updates": [[node, update], ...]}                                    for streams, with messages by id
    {"streamed": [[namespace, mode, data], ...]}                          what a step sent to the stream, once it ends
    {"end": turn id, "error": {...} | null}                               a turn ends, or was refused
"""

from __future__ import annotations

import builtins
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue

from toolbind import errors
from toolbind.agent.core.records import VERSION, json_text
from toolbind.agent.core.steps import CallStep, HookStep, ModelStep, ReduceStep, ReviewStep, Step

WORKFLOW = "toolbind.thread"
TURN_SIGNAL = "turn"
CANCEL_SIGNAL = "cancel"
FEED_QUERY = "feed"
ENDED_MEMO = "ended"
PLAN_ACTIVITY = "toolbind.plan"
STEP_ACTIVITIES: dict[type[Step], str] = {
    ModelStep: "toolbind.model",
    CallStep: "toolbind.tool",
    HookStep: "toolbind.hook",
    ReviewStep: "toolbind.review",
    ReduceStep: "toolbind.reduce",
}
DEFAULT_TASK_QUEUE = "toolbind"

MAX_PAYLOAD_BYTES = 1_500_000
"""Temporal refuses a payload of 2 MB. The rest is room for what the workflow wraps around one."""


def pack(entries: Iterable[str] | None = None, /, **fields: Any) -> RawValue:
    """A payload of `fields`, and of feed entries that are JSON already.

    The SDK's own converter would sort keys, which changes prompts, and would double the size of Chinese text.
    """
    text = json_text({"v": VERSION, **fields})
    return pack_text(text if entries is None else f'{text[:-1]},"entries":[{",".join(entries)}]}}')


def pack_text(text: str) -> RawValue:
    return RawValue(Payload(metadata={"encoding": b"json/plain"}, data=text.encode()))


def unpack(value: RawValue | Payload) -> dict[str, Any]:
    data: dict[str, Any] = json.loads((value.payload if isinstance(value, RawValue) else value).data)
    if data.get("v") not in range(1, VERSION + 1):
        raise errors.StoreError(
            f"This run speaks format {data.get('v')}, and this toolbind reads format {VERSION}. Upgrade toolbind here."
        )
    return data


def dump_error(error: BaseException) -> dict[str, Any]:
    """By the nearest class that any client has; a class of the user's is named in the message."""
    known = next(kind for kind in type(error).__mro__ if kind.__module__ in ("builtins", errors.__name__))
    message = str(error) if known is type(error) else f"{type(error).__name__}: {error}"
    data = {"type": known.__name__, "message": message[:10_000]}
    if isinstance(error, errors.ModelError):
        return {**data, "details": {"provider": error.provider, "status_code": error.status_code}}
    return data


def load_error(data: dict[str, Any]) -> Exception:
    kind = getattr(errors, data["type"], None) or getattr(builtins, data["type"], None)
    if isinstance(kind, type) and issubclass(kind, Exception) and kind is not Exception:
        with suppress(TypeError):  # A few builtins take more than a message.
            return kind(data["message"], **data.get("details", {}))
    return errors.ToolbindError(data["message"] or data["type"])
