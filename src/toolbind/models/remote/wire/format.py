"""A wire format gives a request's path, headers and body, and reads its reply. It knows nothing of the HTTP client."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from toolbind.messages import AIMessage, BaseMessage, SystemMessage
from toolbind.models.codec import encode, whole_characters
from toolbind.models.remote.plan import RequestPlan
from toolbind.models.request import OnDelta, Reply

Json = dict[str, Any]
Memo = dict[Any, Any]


class Refused(Exception):
    """A reply with status 200 that reports a failure. `body` has the shape of an error response."""

    def __init__(self, body: object) -> None:
        self.body = body


def reports_error(data: Json) -> bool:
    """Whether a reply or an event under status 200 is an error, in any provider's shape."""
    if data.get("error") or ("base_resp" in data and (data["base_resp"] or {}).get("status_code")):
        return True
    if data.get("choices") or "type" in data:
        return False
    has_code = (data.get("code") and ("message" in data or "msg" in data)) or data.get("error_code")
    return bool(has_code) or data.get("object") == "error"


class Assembler(ABC):
    """Puts a stream's events together as the reply that a plain request would have got."""

    def __init__(self, on_delta: OnDelta) -> None:
        self.on_delta = on_delta
        self.ended = False
        """The stream has said that nothing more will come."""

    @abstractmethod
    def take(self, event: Json) -> None: ...

    @abstractmethod
    def result(self) -> Json | None:
        """None if the stream stopped before its end."""


class Format(ABC):
    """Made once for a plan. Messages come last in a body, so that each request starts with the one before it."""

    path: ClassVar[str]
    headers: ClassVar[Mapping[str, str]] = {}

    def __init__(self, plan: RequestPlan) -> None:
        self.plan = plan
        self.settings = {"model": plan.model, **self._settings(), **plan.extra_body}
        self._head = encode(self.settings)[:-1]

    @abstractmethod
    def _settings(self) -> Json:
        """The fields of the body that are the same for every request."""

    @abstractmethod
    def body(self, messages: Sequence[BaseMessage], stream: bool, memo: Memo) -> tuple[bytes, Json]:
        """The request's body, and what to note on its reply so as to know when that may be replayed."""

    @abstractmethod
    def assembler(self, on_delta: OnDelta) -> Assembler: ...

    @abstractmethod
    def parse(self, data: Json) -> Reply:
        """Raises `Refused`, or a lookup or type error if `data` is not of this format."""

    def rejected_call(self, body: object) -> Reply | None:
        """The reply that an error stands for, if the provider only refused a call that the model wrote."""
        return None

    def _joined(self, fields: Json, name: str, items: bytes) -> bytes:
        """The settings, `fields`, and the encoded `items` as a list under `name`."""
        middle = b"," + encode(fields)[1:-1] if fields else b""
        return b'%s%s,"%s":[%s]}' % (self._head, middle, name.encode(), items)

    def _encoded(
        self, messages: Sequence[BaseMessage], memo: Memo, convert: Callable[[Sequence[BaseMessage]], list[Json]]
    ) -> bytes:
        """The messages as JSON items. `convert` gets only those that the last request lacked; they start a reply."""
        if self not in memo:
            memo.clear()
        count, items = memo.get(self, (0, b""))
        if added := convert(messages[count:]):
            items = b",".join(filter(None, (items, encode(added)[1:-1])))
        memo[self] = len(messages), items
        return bytes(items)

    def _replay(self, message: AIMessage) -> Json:
        """What this provider, and no other, sent with the message."""
        replay: Json = message.additional_kwargs.get("replay") or {}
        return replay if replay.get("origin") == self.plan.origin else {}

    def _split_system(self, messages: Sequence[BaseMessage]) -> tuple[str, Sequence[BaseMessage]]:
        """The leading system messages and the plan's instruction as one text, and the other messages."""
        count = next((i for i, message in enumerate(messages) if not isinstance(message, SystemMessage)), len(messages))
        texts = [*(message.text for message in messages[:count]), self.plan.instruction]
        return "\n\n".join(text for text in texts if text.strip()), messages[count:]


def calls_of(message: AIMessage) -> Sequence[Mapping[str, Any]]:
    """The calls to replay. Providers refuse arguments that are not an object, so an invalid call has none."""
    if not message.invalid_tool_calls:
        return message.tool_calls
    return [*message.tool_calls, *({**call, "args": {}} for call in message.invalid_tool_calls)]


def in_order(message: AIMessage, layout: Sequence[Json]) -> Iterator[tuple[str, Any, Json]]:
    """Yield the message's parts in the order that the provider sent them, as (kind, value, the part's own fields).

    An entry of `layout` is {"kept": part}, {"text": length, "fields": ...} or {"call": id, "fields": ...}. Text and
    calls are read from the message itself, since recovery or a middleware may have changed them.
    """
    text, calls = message.text, {call["id"]: call for call in calls_of(message)}
    unchanged = sum(entry.get("text", 0) for entry in layout) == len(text)
    for entry in layout:
        if "kept" in entry:
            yield "kept", entry["kept"], {}
        elif "text" in entry:
            length = entry["text"] if unchanged else len(text)
            part, text = text[:length], text[length:]
            if part.strip():
                yield "text", part, entry.get("fields", {})
        elif entry["call"] in calls:
            yield "call", calls.pop(entry["call"]), entry.get("fields", {})
    if text.strip():
        yield "text", text, {}
    for call in calls.values():
        yield "call", call, {}


def joined(pieces: Sequence[str]) -> str:
    return whole_characters("".join(pieces))
