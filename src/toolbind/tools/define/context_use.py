"""Whether a function may change the run's context, and so must wait its turn among the calls of one reply.

The answer is no only where the source plainly does nothing but read. A change that this misses, as by a helper that is
handed a part of the context, is still caught by the loop if it clashes with another.
"""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache, partial
from types import CodeType
from typing import Any

_READING_METHODS = {"get", "keys", "values", "items", "copy", "isoformat", *dir(str)} - {"__setattr__"}
_MAX_HELPER_DEPTH = 4


def may_change_context(function: Callable[..., Any], runtime_names: Collection[str] = (), depth: int = 0) -> bool:
    """`runtime_names` are its ToolRuntime parameters. A helper that one is handed to is read as well."""
    while isinstance(function, partial):
        function = function.func
    function = inspect.unwrap(function)
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    if code is None or depth > _MAX_HELPER_DEPTH:
        return True
    source = _read(code)
    if source is None:
        return bool(runtime_names) or "context" in code.co_names
    if source.changes_context:
        return True
    for call, place in source.handovers(runtime_names):
        helper = getattr(function, "__globals__", {}).get(call)
        if call in code.co_varnames + code.co_freevars or not inspect.isfunction(helper):
            return True
        parameters = list(inspect.signature(helper).parameters)
        name = place if isinstance(place, str) else parameters[min(place, len(parameters) - 1)]
        if may_change_context(helper, [name], depth + 1):
            return True
    return False


@lru_cache(maxsize=1024)
def _read(code: CodeType) -> _Source | None:
    try:
        return _Source(ast.parse(textwrap.dedent(inspect.getsource(code))))
    except (OSError, SyntaxError):  # Typed at a prompt, or a lambda in the middle of a statement.
        return None


class _Source:
    def __init__(self, tree: ast.AST) -> None:
        self._parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        self._followed: set[str] = set()
        contexts = [node for node in self._parents if isinstance(node, ast.Attribute) and node.attr == "context"]
        self.changes_context = not all(self._is_read(node, is_whole=True) for node in contexts)

    def handovers(self, names: Collection[str]) -> Iterator[tuple[str, int | str]]:
        """Each function that is given one of these whole, and as which argument. Its name is empty if it has none."""
        for use in (use for name in names for use in self._uses_of(name)):
            parent = self._parents[use]
            if isinstance(parent, ast.Call) and use in parent.args:
                yield getattr(parent.func, "id", ""), parent.args.index(use)
            elif isinstance(parent, ast.keyword) and isinstance(call := self._parents[parent], ast.Call):
                yield getattr(call.func, "id", ""), parent.arg or ""
            elif not isinstance(parent, ast.Attribute | ast.Compare | ast.If | ast.IfExp | ast.UnaryOp):
                yield "", 0

    def _is_read(self, node: ast.AST, *, is_whole: bool) -> bool:
        """`node` gives the whole context, or a part of it."""
        parent = self._parents[node]
        if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            return False
        if isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is node:
            return self._is_read(parent, is_whole=False)
        if isinstance(parent, ast.Call) and parent.func is node:
            return getattr(node, "attr", None) in _READING_METHODS and self._is_read(parent, is_whole=False)
        if isinstance(parent, ast.Assign) and isinstance(alias := parent.targets[0], ast.Name):
            if alias.id in self._followed:
                return not is_whole
            self._followed.add(alias.id)
            return all(self._is_read(use, is_whole=is_whole) for use in self._uses_of(alias.id))
        if isinstance(parent, ast.keyword) and parent.arg == "context":  # Another agent works on a copy.
            return True
        return not is_whole or isinstance(parent, ast.Compare | ast.FormattedValue | ast.Return)

    def _uses_of(self, name: str) -> list[ast.Name]:
        names = (node for node in self._parents if isinstance(node, ast.Name))
        return [node for node in names if node.id == name and isinstance(node.ctx, ast.Load)]
