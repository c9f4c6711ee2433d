"""Server-sent events, from bytes that may be cut anywhere. Lines are split as bytes, so U+2028 stays text."""

from __future__ import annotations

from toolbind.models.codec import decoded_object
from toolbind.models.remote.wire.format import Assembler, Refused, reports_error

_LINE_ENDS = (b"\n", b"\r")


class Garbled(Exception):
    """An event is not whole JSON, so a part of the reply is lost."""


class EventStream:
    """Gives each JSON event to `assembler` as soon as it is whole: some servers leave out the blank line after it."""

    def __init__(self, assembler: Assembler) -> None:
        self.assembler = assembler
        self._partial: list[bytes] = []
        self._after_cr = False
        self._data: list[bytes] = []
        self._is_error = False

    def feed(self, data: bytes) -> None:
        if self._after_cr and data:
            data = data.removeprefix(b"\n")
            self._after_cr = False
        if not data:
            return
        lines = data.splitlines()
        rest = None if data.endswith(_LINE_ENDS) else lines.pop()
        self._after_cr = data[-1] == 13
        if self._partial and lines:
            lines[0] = b"".join([*self._partial, lines[0]])
            self._partial = []
        if rest is not None:
            self._partial.append(rest)
        for line in lines:
            if line.startswith(b"data:"):
                self._take_data(line[5:])
            elif line:
                self._take_field(line)
            elif self._data or self._is_error:
                self._end_event()

    def close(self) -> None:
        self.feed(b"\n\n\n")

    def _take_field(self, line: bytes) -> None:
        name, _, value = line.partition(b":")
        if name == b"event":
            self._is_error = value.strip() == b"error"
        elif name == b"error":  # llama.cpp
            raise Refused({"error": decoded_object(value) or value.decode(errors="replace")})
        elif line.startswith(b"{") or (self._data and name not in (b"", b"id", b"retry", b"data")):
            self._take_data(line)  # A gateway's error, written into the stream as it is.

    def _take_data(self, data: bytes) -> None:
        if self.assembler.ended:
            return
        if not self._data and not self._is_error and (event := decoded_object(data)) is not None:
            if reports_error(event):
                raise Refused(event)
            self.assembler.take(event)
        elif data.strip() == b"[DONE]":
            self._end_event()
            self.assembler.ended = True
        elif data.strip() or self._data:
            self._data.append(data.removeprefix(b" "))

    def _end_event(self) -> None:
        data, is_error = b"\n".join(self._data), self._is_error
        self._data, self._is_error = [], False
        event = decoded_object(data)
        if is_error:
            raise Refused(event or {"error": data.decode(errors="replace")})
        if event is not None:
            self._take_data(data)
        elif b"{" in data or b'"' in data:  # Anything else is a keep-alive, such as "ping".
            raise Garbled
