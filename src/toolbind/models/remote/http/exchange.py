"""One request and its retries, with no I/O: a driver hands over bytes and errors, and is told how long to wait."""

from __future__ import annotations

import random
import re
import time
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

from toolbind.errors import ModelConnectionError, ModelError, ModelTimeoutError
from toolbind.events import emit
from toolbind.models.codec import decode, whole_characters
from toolbind.models.remote.endpoint import Endpoint, is_loopback
from toolbind.models.remote.http.failures import HttpFailure, read_refusal
from toolbind.models.remote.http.sse import EventStream, Garbled
from toolbind.models.remote.wire.format import Format, Refused, reports_error
from toolbind.models.request import OnDelta, Reply

MAX_REPLY_BYTES = 256_000_000
FIRST_DELAY = 0.5
_MAX_DELAY = 8
_MAX_RETRY_AFTER = 120
_SECONDS_TO_CLOSE = 0.5
_CONNECT_SECONDS = 10
_LONGEST_WAIT = 1e6  # A socket cannot wait for infinity.
_WRONG_SHAPE = (LookupError, TypeError, AttributeError)


class Route(NamedTuple):
    """All that the requests of one bound model share."""

    endpoint: Endpoint
    format: Format
    url: str
    headers: dict[str, str]
    timeout: float
    max_retries: int

    def redacted(self, text: str) -> str:
        for secret in self.endpoint.secrets(self.headers):
            text = text.replace(secret, "[hidden]")
        return text

    def __repr__(self) -> str:
        return f"Route({self.endpoint!r})"


class Failed(Exception):
    """This attempt gave no reply."""

    def __init__(self, failure: HttpFailure) -> None:
        self.failure = failure


class Broken(Exception):
    """The connection could not be made, or did not last."""

    def __init__(self, cause: Exception | str, *, connected: bool = True) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.connected = connected


class Exchange:
    on_complete: Callable[[], None] | None = None
    """Called when the reply is whole, since that brings the deadline forward."""

    def __init__(self, route: Route, body: bytes, on_delta: OnDelta | None, started: float) -> None:
        self.route = route
        self.body = body
        self.deadline = started + route.timeout
        self._on_delta = on_delta
        self._attempt = 0
        self.handed_over = False
        self._in_callback = False
        self._half = ""

    @property
    def remaining(self) -> float:
        return self.deadline - time.monotonic()

    def seconds_left(self) -> float:
        """For the next wait. Raises `Broken` if there are none."""
        if (remaining := self.remaining) <= 0:
            raise Broken("timed out")
        return min(remaining, _LONGEST_WAIT)

    @property
    def connect_seconds(self) -> float:
        return min(self.seconds_left(), _CONNECT_SECONDS)

    def begin(self) -> None:
        self._attempt += 1
        self._parts: list[bytes] = []
        self._size = 0
        self._events: EventStream | None = None
        self._is_json = False
        self._rejected: Reply | None = None
        self.complete = False
        """The whole reply is in. What follows is read only so that the connection can be used again."""
        emit("model_request", url=self.route.url.partition("?")[0], body=self.body)

    def take_head(self, status: int, headers: dict[str, str]) -> None:
        """`headers` have lower-case names."""
        self._status = status
        self._headers = headers
        # Some gateways compress though they are asked not to.
        is_packed = self._headers.get("content-encoding") in ("gzip", "deflate")
        self._unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32) if is_packed else None

    def take(self, data: bytes) -> None:
        if self._unpacker:
            try:
                data = self._unpacker.decompress(data, MAX_REPLY_BYTES + 1)
            except zlib.error:
                raise self._unusable(Garbled()) from None
        self._size += len(data)
        if self._size > MAX_REPLY_BYTES:
            raise Failed(
                HttpFailure(ModelError, f"sent a reply of over {MAX_REPLY_BYTES // 10**6} MB", "Set max_tokens.")
            )
        if self._events is None:
            self._parts.append(data)
            if self._is_json or self._status >= 300 or not (data := self._stream_so_far()):
                return
            self._events = EventStream(self.route.format.assembler(self._hand_over))
        try:
            self._events.feed(data)
        except (Refused, Garbled, *_WRONG_SHAPE) as error:
            self._rejected = self._rejected_call(error)
            self._events.assembler.ended = True
        if self._events.assembler.ended and not self.complete:
            self.complete = True
            self.deadline = min(self.deadline, time.monotonic() + _SECONDS_TO_CLOSE)
            if self.on_complete:
                self.on_complete()

    def take_break(self, broken: Broken) -> None:
        """A connection that breaks after the end of the reply has lost nothing."""
        if not self.complete:
            raise Failed(self._network_failure(broken)) from None

    def _stream_so_far(self) -> bytes:
        """The bytes so far, once they show an event stream. Servers ignore `stream`, and mislabel what they send."""
        start = b"".join(self._parts).lstrip(b"\xef\xbb\xbf \t\r\n")
        self._parts = [start]
        self._is_json = bool(start) and start[:1] not in b":deir"  # A comment, data, event, id or retry.
        return b"" if self._is_json or (len(start) < 6) else start

    def _hand_over(self, text: str, reasoning: str = "", /) -> None:
        if self._on_delta is None:
            return
        piece = text or reasoning
        if self._half or "\ud800" <= piece[-1:] <= "\udfff":  # A character was split between two events.
            piece = self._half + piece
            self._half = piece[-1] if "\ud800" <= piece[-1:] <= "\udbff" else ""
            piece = whole_characters(piece.removesuffix(self._half))
            text, reasoning = (piece, "") if text else ("", piece)
        self.handed_over = self._in_callback = True
        self._on_delta(text, reasoning)
        self._in_callback = False

    def reply(self) -> Reply:
        """The body has ended."""
        if self.remaining <= 0 and not self.complete:
            raise Failed(self.timed_out())
        if self._rejected:
            return self._rejected
        try:
            data = self._assembled(self._events) if self._events else self._whole()
            return self.route.format.parse(data)._replace(raw=data)
        except (Refused, Garbled, *_WRONG_SHAPE) as error:
            return self._rejected_call(error)

    def _rejected_call(self, error: Exception) -> Reply:
        """Raises unless the error only says that the provider refused the model's call."""
        if self._in_callback:
            raise error
        if isinstance(error, Refused) and (reply := self.route.format.rejected_call(error.body)):
            return reply._replace(raw=error.body, rejection=self.route.redacted(reply.rejection))
        raise self._unusable(error) from None

    def _assembled(self, events: EventStream) -> Any:
        events.close()
        if (data := events.assembler.result()) is None:
            raise Garbled
        return data

    def _whole(self) -> Any:
        body = b"".join(self._parts)
        try:
            data = decode(body)
        except ValueError:
            if self._status < 300 and body[:1] in b"{":
                raise Garbled from None
            data = body[:20_000].decode(errors="replace")
        first = data[0] if isinstance(data, list) and data else data
        if self._status >= 300 or (isinstance(first, dict) and reports_error(first)):
            raise Refused(data)
        return data

    def _unusable(self, error: Exception) -> Failed:
        route = self.route
        if isinstance(error, Refused):
            status = self._status if self._status >= 300 else 200
            return Failed(read_refusal(status, self._headers, error.body, route.endpoint, route.format.plan.model))
        if isinstance(error, Garbled):
            return Failed(
                HttpFailure(ModelConnectionError, "broke off its reply before the end", "Try again.", retry=True)
            )
        start = b"".join(self._parts)[:2000].decode(errors="replace")
        text = f"sent something that is not a model's reply: {route.redacted(start):.200}"
        return Failed(HttpFailure(ModelError, text, "Check base_url, which often ends in /v1."))

    def timed_out(self) -> HttpFailure:
        return HttpFailure(ModelTimeoutError, f"gave no whole reply within {self.route.timeout:g} s", "Raise timeout.")

    def _network_failure(self, broken: Broken) -> HttpFailure:
        if self.remaining <= 0.01:
            return self.timed_out()
        cause = str(broken)
        if broken.connected:
            return HttpFailure(ModelConnectionError, f"broke off its reply: {cause}", "Try again.", retry=True)
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            advice = "If a proxy signs its own certificates, name its authority in SSL_CERT_FILE."
            return HttpFailure(ModelConnectionError, f"is not trusted: {cause}", advice)
        is_local = is_loopback(self.route.endpoint.host.rpartition(":")[0].strip("[]"))
        advice = "Is the server running?" if is_local else "Check base_url, the network and HTTPS_PROXY."
        return HttpFailure(ModelConnectionError, f"cannot be reached: {cause}", advice, retry=True)

    def delay_after(self, failure: HttpFailure) -> float:
        """How long to wait before the next attempt. Raises the failure if there is to be none."""
        delay = failure.wait
        if delay is None:
            delay = min(FIRST_DELAY * 2 ** min(self._attempt - 1, 10), _MAX_DELAY) * random.uniform(0.6, 1)
        error = self._error(failure)
        out_of_time = delay > min(self.remaining, _MAX_RETRY_AFTER)
        if not failure.retry or self.handed_over or self._attempt > self.route.max_retries or out_of_time:
            raise error from None
        emit("model_retry", attempt=self._attempt, delay=delay, error=error)
        return delay

    def _error(self, failure: HttpFailure) -> ModelError:
        endpoint = self.route.endpoint
        who = endpoint.host if endpoint.origin == endpoint.host else f"{endpoint.origin} ({endpoint.host})"
        text = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", self.route.redacted(failure.text))
        notes = [f"{who} {text:.1000}".rstrip(".。 ") + "."]
        if self._attempt > 1:
            notes.append(f"That was attempt {self._attempt}.")
        if failure.retry and failure.wait:
            notes.append(f"It asks for a wait of {failure.wait:g} s.")
        message = " ".join([*notes, self.route.redacted(failure.advice)]).rstrip()
        return failure.kind(message, provider=endpoint.provider.name, status_code=failure.status)
