"""Testing agents and tools with no model: give the replies that you write, or those of a recorded run."""

from __future__ import annotations

import json
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from toolbind import errors
from toolbind.errors import ConfigurationError, ModelError
from toolbind.messages import AIMessage, BaseMessage, as_message, new_call_id
from toolbind.models.base import ChatModel
from toolbind.models.request import OnDelta, Reply, Request
from toolbind.recovery import RawCall

_PIECE_CHARS = 4


class ScriptedModel(ChatModel):
    """A model that gives `replies` in order, through the same recovery and events as a real one.

    A reply is text, a call as `{"name": ..., "args": ...}` (`args` may be raw text), a list of calls, an `AIMessage`,
    an exception to raise, or a function from the messages to one of these. A function given in place of the list
    answers every request. `requests` records the `messages`, `tools` and `tool_choice` of each.
    """

    def __init__(self, replies: Iterable[Any] | Callable[[list[BaseMessage]], Any] = (), **options: Any) -> None:
        super().__init__("scripted", "scripted", **options)
        if isinstance(replies, str | Mapping | BaseMessage):
            raise ConfigurationError("ScriptedModel takes a list of replies. Put the reply in brackets.")
        self.requests: list[Request] = []
        self._function = replies if callable(replies) else None
        self._replies = deque(() if callable(replies) else replies)
        self._lock = threading.Lock()

    def assert_done(self) -> None:
        """Fail if a reply was never asked for. Leaving a `with` block does this too."""
        if self._replies:
            raise AssertionError(
                f"The script has replies left ({len(self._replies)}), starting with {self._replies[0]!r:.200}."
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.assert_done()

    def _generate(self, request: Request, on_delta: OnDelta) -> Reply:
        reply = _as_reply(self._next(request), request.messages)
        if request.stream:
            on_delta("", reply.reasoning)
            for start in range(0, len(reply.text), _PIECE_CHARS):
                on_delta(reply.text[start : start + _PIECE_CHARS])
        return reply

    def _next(self, request: Request) -> Any:
        with self._lock:
            self.requests.append(request)
            if self._function:
                return self._function
            if not self._replies:
                raise AssertionError(
                    f"The script has no reply for request {len(self.requests)}, which ends with "
                    f"{request.messages[-1]!r:.200}."
                )
            return self._replies.popleft()


class GenericFakeChatModel(ScriptedModel):
    """A `ScriptedModel` under LangChain's name. `messages` is an iterator, which may be endless."""

    def __init__(self, *, messages: Iterable[Any], **options: Any) -> None:
        replies = iter(messages)
        super().__init__(lambda _: next(replies, AssertionError("The model has no messages left.")), **options)


def replay(run: str | os.PathLike[str] | None = None, *, trace: str | os.PathLike[str] | None = None) -> ScriptedModel:
    """A model that repeats a recorded run's replies and errors, so that today's tools meet the same calls.

    `run` is a file saved from `toolbind trace show --json`, or a run's id in the trace file `trace` (by default the
    user's own), or None for the latest run there.
    """
    from toolbind.store.traces import FORMAT_VERSION, TraceStore

    if run is None or (isinstance(run, str) and run.isalnum() and not Path(run).is_file()):
        recorded = TraceStore(trace).get(run, requests=False)
    else:
        try:
            recorded = json.loads(Path(run).read_bytes())
        except (OSError, ValueError) as error:
            raise ConfigurationError(f"Cannot read a recorded run from {run}: {error}") from error
        if not isinstance(recorded, dict) or recorded.get("version") != FORMAT_VERSION or "spans" not in recorded:
            raise ConfigurationError(
                f"{run} is not a run of format {FORMAT_VERSION}. Save one with: toolbind trace show ID --json > FILE"
            )
    calls = [span for span in recorded["spans"] if span["kind"] == "model"]  # Not those that a tool made itself.
    replies = [_recorded_reply(call) for call in calls if call["message"] or call["error"]]
    if not replies:
        raise ConfigurationError(f"The run {recorded['id']} has no model reply to replay.")
    return ScriptedModel(replies)


def _recorded_reply(call: Mapping[str, Any]) -> BaseMessage | ModelError:
    if call["message"]:
        return as_message(call["message"])
    kind = getattr(errors, call["error"]["type"], None)
    if isinstance(kind, type) and issubclass(kind, ModelError):
        return kind(call["error"]["message"])
    return ModelError("{type}: {message}".format_map(call["error"]))


def _as_reply(scripted: Any, messages: list[BaseMessage]) -> Reply:
    if isinstance(scripted, BaseException) or (isinstance(scripted, type) and issubclass(scripted, BaseException)):
        raise scripted
    if callable(scripted):
        return _as_reply(scripted(messages), messages)
    if isinstance(scripted, Reply):
        return scripted
    if isinstance(scripted, str):
        return Reply(scripted)
    if isinstance(scripted, AIMessage):
        calls = [_as_call(call) for call in (*scripted.tool_calls, *scripted.invalid_tool_calls)]
        reasoning = scripted.additional_kwargs.get("reasoning_content", "")
        finish_reason = scripted.response_metadata.get("finish_reason") or ("tool_calls" if calls else "stop")
        return Reply(scripted.text, calls, finish_reason, scripted.usage_metadata, reasoning)
    return Reply(
        "", [_as_call(call) for call in (scripted if isinstance(scripted, list) else [scripted])], "tool_calls"
    )


def _as_call(call: Any) -> RawCall:
    if not isinstance(call, Mapping) or "name" not in call or call.keys() - {"name", "args", "id", "type", "error"}:
        raise ConfigurationError(f'{call!r:.120} is not a reply. Give text, or a call as {{"name": ..., "args": ...}}.')
    args = call.get("args", {})
    text = args if isinstance(args, str) else json.dumps(args, ensure_ascii=False)
    return RawCall(call["name"], text, call.get("id") or new_call_id())
