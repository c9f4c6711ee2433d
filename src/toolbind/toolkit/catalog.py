"""The names that `--tools` takes, and the tools behind each."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from toolbind import toolkit
from toolbind.errors import ConfigurationError

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel
    from toolbind.tools import Tool

NAMES = ("calculate", "get_current_time")


def toolkit_tools(name: str, *, model: Callable[[], ChatModel] | None = None) -> list[Tool]:
    """Return the tools of one name. `model` is called only when a tool needs a model."""
    if name not in NAMES:
        raise ConfigurationError(f"The toolkit has no {name!r}. It has: {', '.join(NAMES)}.")
    return [getattr(toolkit, name)]
