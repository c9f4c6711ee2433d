"""From toolbind's events to spans."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from opentelemetry import context, trace
from opentelemetry.trace import SpanKind, StatusCode

from toolbind._internal.redaction import Redactor
from toolbind.events import Event, global_sinks
from toolbind.integrations.otel import attributes, content

_OPERATIONS = {"run": "invoke_agent", "model": "chat", "tool": "execute_tool"}
_MAX_NAME_CHARS = 128  # A model may call a tool by any name.


def instrument(*, tracer_provider: trace.TracerProvider | None = None, capture_content: bool = False) -> None:
    """Make spans from now on, with the global tracer provider unless one is given. A second call replaces the first.

    `capture_content=True` adds messages, arguments, results and the text of errors, all of which may be private.
    """
    uninstrument()
    tracer = trace.get_tracer("toolbind", version("toolbind"), tracer_provider)
    global_sinks.append(_Spans(tracer, capture_content))


def uninstrument() -> None:
    """Make no more spans. Those under way still end."""
    global_sinks[:] = [sink for sink in global_sinks if not isinstance(sink, _Spans)]


class _Open(NamedTuple):
    span: trace.Span
    outer: context.Context
    inherited: dict[str, Any]


class _Spans:
    """Events arrive in the context of the work that they describe, which toolbind copies to its threads and tasks.

    So making each span the current one there is all that nesting takes, the application's own spans included.
    """

    def __init__(self, tracer: trace.Tracer, capture_content: bool) -> None:
        self._tracer = tracer
        self._capture_content = capture_content
        self._open: dict[str, _Open] = {}

    def __call__(self, event: Event) -> None:
        kind, _, phase = event.type.partition("_")
        if kind not in _OPERATIONS:
            return
        if phase == "start":
            self._start(kind, event)
        elif (opened := self._open.get(event.span)) is None:
            return
        elif phase == "end":
            del self._open[event.span]
            self._end(kind, event.data, opened)
        elif phase == "retry":
            facts = {"toolbind.attempt": event.data["attempt"], "error.type": type(event.data["error"]).__name__}
            opened.span.add_event("toolbind.retry", facts)
        elif phase == "request" and (url := urlsplit(event.data["url"])).hostname:
            port = url.port or (443 if url.scheme == "https" else 80)
            opened.span.set_attributes({"server.address": url.hostname, "server.port": port})

    def _start(self, kind: str, event: Event) -> None:
        data, operation = event.data, _OPERATIONS[kind]
        parent = self._open.get(event.parent or "")
        inherited = parent.inherited if parent else {}
        if kind == "run":
            inherited = attributes.of_run(data, inherited)
        subject = (data["model" if kind == "model" else "name"] or "")[:_MAX_NAME_CHARS]
        span = self._tracer.start_span(
            f"{operation} {subject}".rstrip(),
            kind=SpanKind.CLIENT if kind == "model" and data["provider"] != "local" else SpanKind.INTERNAL,
            attributes={"gen_ai.operation.name": operation, **inherited, **attributes.at_start(kind, data)},
        )
        self._open[event.span] = _Open(span, context.get_current(), inherited)
        context.attach(trace.set_span_in_context(span))
        if self._capture_content and span.is_recording():
            span.set_attributes(content.at_start(kind, data))

    def _end(self, kind: str, data: dict[str, Any], opened: _Open) -> None:
        span = opened.span
        try:
            if span.is_recording():
                self._record_failure(span, data)
                span.set_attributes(attributes.at_end(kind, data))
                if self._capture_content:
                    span.set_attributes(content.at_end(kind, data))
        finally:
            # A run has a context of its own and ends outside it, where `detach` would fail.
            if trace.get_current_span() is span:
                context.attach(opened.outer)
            span.end()

    def _record_failure(self, span: trace.Span, data: dict[str, Any]) -> None:
        error, message = data["error"], data.get("message")
        if isinstance(error, Exception):
            kind, text = type(error).__name__, str(error)
        elif message is not None and getattr(message, "status", None) == "error":
            kind, text = "tool_error", message.text
        else:
            if error is not None:  # The caller stopped waiting, which is no failure.
                span.set_attribute("toolbind.cancelled", True)
            return
        span.set_attribute("error.type", kind)
        span.set_status(StatusCode.ERROR, Redactor()(text) if self._capture_content else None)
