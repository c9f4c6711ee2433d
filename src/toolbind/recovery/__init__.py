"""Turns what a model sent into calls that are safe to run. Pure functions: no I/O, and nothing is evaluated."""

from toolbind.recovery.calls import RawCall, Recovered
from toolbind.recovery.reply import Recovery

__all__ = ["RawCall", "Recovered", "Recovery"]
