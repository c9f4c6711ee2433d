"""OpenTelemetry spans for runs, model calls and tools, in the GenAI conventions. See docs/opentelemetry.md."""

from toolbind.errors import needs_extra

with needs_extra("otel"):
    from toolbind.integrations.otel.spans import instrument, uninstrument

__all__ = ["instrument", "uninstrument"]
