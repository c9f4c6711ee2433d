"""LangChain's two ways to watch a run, callback handlers and `astream_events`, both made from toolbind's events."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toolbind.callbacks.reporting import Reporting

_NOBODY = nullcontext()


def reporting_to(callbacks: Any) -> Reporting | nullcontext[None]:
    """For `with` or `async with`. Without callbacks, it loads and does nothing."""
    if not callbacks:
        return _NOBODY
    from toolbind.callbacks.reporting import Reporting

    return Reporting(callbacks)
