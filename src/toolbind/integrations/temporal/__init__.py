"""Run an agent on many machines: `toolbind worker` carries its steps out, and `TemporalAgent` starts its runs."""

from toolbind.errors import needs_extra

with needs_extra("temporal"):
    from toolbind.integrations.temporal.client import TemporalAgent, TemporalRun

__all__ = ["TemporalAgent", "TemporalRun"]
