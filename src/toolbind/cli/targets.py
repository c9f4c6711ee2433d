"""What `--tools` names, turned into tools."""

from __future__ import annotations

import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from toolbind.errors import ConfigurationError

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel
    from toolbind.toolkit.catalog import Catalog
    from toolbind.tools import Tool

DEFAULT_TOOLS = ("calculate", "get_current_time")


@contextmanager
def open_tools(targets: Iterable[str] | None, *, model: Callable[[], ChatModel] | None = None) -> Iterator[list[Tool]]:
    """The tools of every target, or the default ones. `model` is called only if a toolkit tool needs one."""
    from toolbind.toolkit.catalog import Catalog
    from toolbind.tools import as_tools

    catalog = Catalog(model)
    named = dict.fromkeys(part for target in targets or DEFAULT_TOOLS for part in _parts(target))
    servers = [target for target in named if is_mcp_server(target)]
    with redirect_stdout(sys.stderr):  # A file may print as it is imported.
        found = [tool for target in named if target not in servers for tool in _load(target, catalog)]
    tools = as_tools({id(tool): tool for tool in found}.values())  # Two targets may reach one tool.
    if not servers:
        yield tools
        return
    from toolbind.integrations.mcp.client import connect_beside

    # The SDK logs a traceback for each stray line that a server prints.
    logging.getLogger("mcp").addHandler(logging.NullHandler())
    with connect_beside([tool.name for tool in tools], servers) as remote:
        yield [*tools, *remote]


def is_mcp_server(target: str) -> bool:
    """Whether this is a URL, an `mcpServers` file or a command. A word that could name a module is never run."""
    if re.fullmatch(r"[\w.]+(:[\w.]+)?", target) and not target.lower().endswith((".json", ".jsonc")):
        return False
    if is_openapi(target):
        return False
    from toolbind.integrations.mcp import config

    if config.is_url(target):
        return True
    if config.is_file(target):
        if target.lower().endswith((".json", ".jsonc", ".jsonl")):
            return config.lists_servers(target)
        return not target.lower().endswith(".py") and config.find_program(target) is not None
    is_ours = config.is_file(target.rpartition(":")[0]) or os.path.isdir(target)  # noqa: PTH112
    return not is_ours and config.starts_with_program(target)


def is_openapi(target: str) -> bool:
    """Whether this is meant as an OpenAPI document. JSON may also list MCP servers or schemas."""
    if re.match(r"https?://", target, re.IGNORECASE):
        return bool(re.search(r"(\.json|\.ya?ml|/openapi|/api-docs)/?$", target.partition("?")[0], re.IGNORECASE))
    path = os.path.expanduser(target)  # noqa: PTH111
    if not (target.lower().endswith((".json", ".yaml", ".yml")) and os.path.isfile(path)):  # noqa: PTH113
        return False
    from toolbind._internal.user_files import read_text

    version = r'"(openapi|swagger)"\s*:\s*"?\d'
    return not target.lower().endswith(".json") or bool(re.search(version, read_text(Path(path))))


def _parts(target: str) -> list[str]:
    """Commas separate only where a toolkit name shows that a list is meant."""
    from toolbind.toolkit.catalog import NAMES

    parts = [part.strip() for part in re.split("[,，]", target) if part.strip()]
    is_list = any(part in NAMES for part in parts) and (parts[0] in NAMES or not is_mcp_server(target))
    return parts if is_list else [target]


def _load(target: str, catalog: Catalog) -> list[Tool]:
    from toolbind.toolkit.catalog import NAMES
    from toolbind.tools.loading import load_tools

    if target in NAMES:
        return catalog.tools(target)
    if is_openapi(target):
        from toolbind.integrations.openapi import load_openapi

        return load_openapi(target)
    if target.lower().endswith(".json") and os.path.isfile(target):  # noqa: PTH113
        raise ConfigurationError(
            f'{target} has no "mcpServers", and schemas alone cannot be run. '
            "Give tools, an OpenAPI document or an MCP server."
        )
    try:
        return load_tools(target)
    except ConfigurationError as error:
        if error.__cause__ or os.path.exists(target.rpartition(":")[0] or target):  # noqa: PTH110
            raise
        if re.fullmatch(r"[\w,，]+", target):
            raise ConfigurationError(f"{error} The toolkit's names are: {', '.join(NAMES)}.") from None
        if re.match(r"[\w-]+(\s|$)", target):
            raise ConfigurationError(f"{error} Nor is there a program {target.split()[0]!r} to start.") from None
        raise
