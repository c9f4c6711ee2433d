"""What `--tools` names, turned into tools."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel
    from toolbind.tools import Tool

DEFAULT_TOOLS = ("calculate", "get_current_time")


@contextmanager
def open_tools(targets: Iterable[str] | None, *, model: Callable[[], ChatModel] | None = None) -> Iterator[list[Tool]]:
    """The tools of every target, or the default ones. `model` is called only if a toolkit tool needs one."""
    from toolbind.tools import as_tools

    with ExitStack() as servers:
        with redirect_stdout(sys.stderr):  # A file may print as it is imported.
            found = [tool for target in targets or DEFAULT_TOOLS for tool in _open(target, model, servers)]
        yield as_tools({id(tool): tool for tool in found}.values())  # Two targets may reach one tool.


def _open(target: str, model: Callable[[], ChatModel] | None, servers: ExitStack) -> list[Tool]:
    from toolbind.toolkit.catalog import NAMES, toolkit_tools
    from toolbind.tools.loading import load_tools

    names = [name.strip() for name in re.split("[,，]", target) if name.strip()]
    if any(name in NAMES for name in names):
        return [
            tool
            for name in names
            for tool in (toolkit_tools(name, model=model) if name in NAMES else _open(name, model, servers))
        ]
    return load_tools(target)
