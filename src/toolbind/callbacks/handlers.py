"""What a callback handler is, and the ready ones."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from toolbind.callbacks.reporting import LLMResult, Reporting
from toolbind.events import emit


class BaseCallbackHandler:
    """Write the `on_*` methods that you need, sync or async, each with `**kwargs`; docs/callbacks.md lists them."""

    raise_error = False
    """Whether an exception of the handler's ends the run. Otherwise it is logged."""
    ignore_llm = ignore_chat_model = ignore_chain = ignore_agent = ignore_custom_event = False


class AsyncCallbackHandler(BaseCallbackHandler):
    """The same, under LangChain's name for one whose methods are async."""


class StreamingStdOutCallbackHandler(BaseCallbackHandler):
    """Prints a streamed reply as it comes, without the characters that could command a terminal."""

    def on_llm_new_token(self, token: str, **kwargs: Any) -> None:
        sys.stdout.write(
            "".join(char for char in token if char in "\n\t" or not (char < " " or "\x7f" <= char < "\xa0"))
        )
        sys.stdout.flush()


class UsageMetadataCallbackHandler(BaseCallbackHandler):
    """Adds up the tokens of the replies in `usage_metadata`, by model."""

    def __init__(self) -> None:
        self.usage_metadata: dict[str, dict[str, Any]] = {}
        self._lock = threading.Lock()

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        reply = response.generations[0][0].message
        if reply.usage_metadata:
            with self._lock:
                _add_counts(self.usage_metadata, {reply.response_metadata["model_name"]: reply.usage_metadata})


@contextmanager
def get_usage_metadata_callback() -> Iterator[UsageMetadataCallbackHandler]:
    """Count the tokens of every model call in this block."""
    handler = UsageMetadataCallbackHandler()
    with Reporting([handler]):
        yield handler


def dispatch_custom_event(name: str, data: Any, *, config: object = None) -> None:
    """From a tool or a hook, send `on_custom_event` to handlers and to `astream_events`."""
    emit("custom", name=name, value=data)


async def adispatch_custom_event(name: str, data: Any, *, config: object = None) -> None:
    dispatch_custom_event(name, data)


def _add_counts(total: dict[str, Any], more: dict[str, Any]) -> None:
    for key, value in more.items():
        if isinstance(value, dict):
            _add_counts(total.setdefault(key, {}), value)
        elif isinstance(value, int | float):
            total[key] = total.get(key, 0) + value
