"""One question's progress, shown as it happens."""

from __future__ import annotations

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from toolbind.cli.display.terminal import call_text, duration, one_line, plain, say, show_status, where_raised
from toolbind.errors import ToolbindError
from toolbind.events import Event, listen, logger
from toolbind.messages import AIMessage, BaseMessage


def _is_not_shown(record: logging.LogRecord) -> bool:
    """The log's line for a call would repeat the view's. It stays for someone who asked for the whole log."""
    return record.module != "results" or logger.isEnabledFor(logging.DEBUG)


class LiveView:
    """A sink that shows calls on stderr, and takes the model's words.

    On a terminal, words appear as they come. In a pipe they wait for the reply's end, which alone tells an answer
    from a remark before a call: stdout then holds the answer and nothing else.
    """

    def __init__(self, out: TextIO, *, streams: bool) -> None:
        self.run_id: str | None = None
        self._out = out
        self._streams = streams
        self._open_line: TextIO | None = None
        self._streamed: list[str] = []
        self._names: dict[str, str] = {}
        self._lock = threading.RLock()

    @contextmanager
    def watching(self) -> Iterator[None]:
        logger.addFilter(_is_not_shown)
        try:
            with listen(self):
                yield
        finally:
            logger.removeFilter(_is_not_shown)
            self.end_line()

    def __call__(self, event: Event) -> None:
        data = event.data
        with self._lock:
            if event.type == "run_start":
                self.run_id = event.root
            elif event.type == "model_start" and event.parent == event.root:
                self.end_line()
                show_status("Thinking...")
            elif event.type == "tool_start":
                self._names[event.span] = data["name"]
                self._say(f"→ {call_text(data['name'], data['args'])}", "cyan")
            elif event.type == "tool_retry":
                self._say(f"  {self._names[event.span]} is tried again: {one_line(data['error'])}", "yellow")
            elif event.type == "tool_end":
                self._show_result(self._names.pop(event.span), event)

    def take_chunk(self, chunk: AIMessage) -> None:
        with self._lock:
            if (thought := chunk.additional_kwargs.get("reasoning_content")) and sys.stderr.isatty():
                self._continue_on(sys.stderr)
                say(thought, "dim", end="")
            if chunk.text:
                self._streamed.append(chunk.text)
                self._continue_on(self._out)
                print(plain(chunk.text), end="", file=self._out, flush=True)

    def take_message(self, message: BaseMessage) -> None:
        with self._lock:
            self.end_line()
            if isinstance(message, AIMessage) and (message.tool_calls or message.invalid_tool_calls):
                self._streamed.clear()
                if message.text.strip() and not self._streams:
                    say(message.text.strip(), "dim")

    def finish(self, answer: str) -> None:
        """Print the answer, unless it has been streamed."""
        self.end_line()
        if answer.strip() != "".join(self._streamed).strip():
            print(plain(answer), file=self._out, flush=True)

    def end_line(self) -> None:
        show_status("")
        if self._open_line:
            print(file=self._open_line, flush=True)
            self._open_line = None

    def _continue_on(self, stream: TextIO) -> None:
        if self._open_line is not stream:
            self.end_line()
            self._open_line = stream

    def _show_result(self, name: str, event: Event) -> None:
        message, error = event.data.get("message"), event.data["error"]
        failed = error is not None or (message is not None and message.status == "error")
        text = one_line(message.text if message else repr(error), 400 if failed else 200)
        self._say(f"← {one_line(name)}: {text}  ({duration(event.data['seconds'])})", "red" if failed else "dim")
        if isinstance(error, Exception) and not isinstance(error, ToolbindError | TimeoutError) and error.__traceback__:
            self._say(f"  raised in {where_raised(error)}", "dim")

    def _say(self, text: str, style: str) -> None:
        self.end_line()
        say(text, style)
