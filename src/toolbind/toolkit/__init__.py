"""Ready tools. Each is imported on first use, so a program pays only for those that it names."""

from typing import TYPE_CHECKING

from toolbind._lazy import lazy_exports

if TYPE_CHECKING:
    from toolbind.toolkit.calculator import calculate
    from toolbind.toolkit.clock import get_current_time

__all__ = [
    "calculate",
    "get_current_time",
]

_HOMES = {
    "calculator": "calculate",
    "clock": "get_current_time",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, _HOMES)
