"""Finding tools, or any named object, in a user's file, folder or module. Loading runs that code."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, TypeGuard

from toolbind.errors import ConfigurationError
from toolbind.tools.approval import rule_of
from toolbind.tools.base import Tool
from toolbind.tools.decorator import as_tool, as_tools, is_langchain_tool
from toolbind.tools.define.fields import SubclassFields


def load_tools(target: str | Path) -> list[Tool]:
    """The tools in a file, a folder or a module, or those that `file.py:name` names.

    A file's tools are the Tool objects at its top level, alone or in lists, and its Tool subclasses that need no
    options. A single file that has none of those offers its public, documented functions.
    """
    place, name = _split(target)
    if name:
        tools = as_tools(item() if _is_tool_class(item) else item for item in _items_of(load_object(target)))
        return _as_guarded(tools, [_import(place)])
    folder = Path(place).expanduser()
    if folder.is_dir():
        modules = [_import_file(file) for file in sorted(folder.iterdir()) if _is_tool_file(file)]
        tools = _tools_in(modules)
    else:
        modules = [_import(place)]
        tools = _tools_in(modules) or as_tools(_functions_in(modules[0]))
    if not tools:
        raise ConfigurationError(f"There is no tool in {place}. Put @tool above a function there.")
    return _as_guarded(tools, modules)


def _items_of(found: object) -> list[Any]:
    if not isinstance(found, Tool):
        found = getattr(found, "tools", found)  # An agent.
    if isinstance(found, dict):
        return list(found.values())
    return list(found) if isinstance(found, list | tuple) else [found]


def _as_guarded(tools: list[Tool], modules: list[ModuleType]) -> list[Tool]:
    """A tool that an agent in the same files has put under approval is taken with that rule."""
    guarded: dict[str, Tool] = {}
    for module in modules:
        for value in list(vars(module).values()):
            if hasattr(type(value), "with_options"):
                agent_tools = [each for each in getattr(value, "tools", ()) if isinstance(each, Tool)]
                guarded.update({each.name: each for each in agent_tools if each.needs_approval})
    for index, tool in enumerate(tools):
        if guarded.get(tool.name, tool) is not tool:
            tools[index] = tool._guarded_by(rule_of(guarded[tool.name]))
    return tools


def load_object(target: str | Path) -> Any:
    """The object that `app.py:agent` or `package.module:agent` names."""
    place, name = _split(target)
    if not name:
        raise ConfigurationError(f"Say which object in {place} to use, as in {place}:agent.")
    found: Any = _import(place)
    for step in name.split("."):
        if not hasattr(found, step):
            values = getattr(found, "__dict__", {})
            names = [key for key, value in values.items() if key[0] != "_" and not inspect.ismodule(value)]
            raise ConfigurationError(f"There is no {name!r} in {place}. It has: {', '.join(names[-30:]) or 'nothing'}.")
        found = getattr(found, step)
    return found


def _split(target: str | Path) -> tuple[str, str]:
    """The colon of a Windows drive is not the one before a name."""
    place, _, name = str(target).rpartition(":")
    is_name = all(step.isidentifier() for step in name.split(".")) and not name.lower().endswith(".py")
    return (place, name) if place and is_name else (str(target), "")


def _import(place: str) -> ModuleType:
    path = Path(place).expanduser()
    if path.is_file():
        return _import_file(path)
    if place.lower().endswith(".py") or not all(step.isidentifier() for step in place.split(".")):
        raise ConfigurationError(f"There is no file or folder {place} (the current folder is {Path.cwd()}).")
    _search_in(Path.cwd())
    with _reported(place):
        try:
            return importlib.import_module(place)
        except ModuleNotFoundError as error:
            if not f"{place}.".startswith(f"{error.name}."):
                raise
    raise ConfigurationError(f"There is no file, folder or module called {place}.")


def _import_file(path: Path) -> ModuleType:
    """Import a file once, under the name that its neighbours would import it by, if that is free."""
    if path.suffix.lower() != ".py":
        raise ConfigurationError(f"{path} is not a Python file. Tools are loaded from .py files.")
    path = path.resolve()
    root, steps = path.parent, [] if path.stem == "__init__" else [path.stem]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, steps = root.parent, [root.name, *steps]
    _search_in(root)
    _search_in(path.parent)  # As for a script, which imports its neighbours by their bare names.
    name = ".".join(steps)
    with _reported(str(path)):
        if "." not in path.stem and steps and _resolves_to(steps[0], root):
            return importlib.import_module(name)
        name = f"_toolbind_{abs(hash(path)):x}"
        if name not in sys.modules:
            loader = importlib.machinery.SourceFileLoader(name, str(path))
            module = importlib.util.module_from_spec(importlib.util.spec_from_loader(name, loader))  # type: ignore[arg-type]
            sys.modules[name] = module  # Dataclasses and Pydantic look their module up while it runs.
            try:
                loader.exec_module(module)
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def _resolves_to(name: str, folder: Path) -> bool:
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:  # `__main__` has no spec.
        return False
    origin = Path(spec.origin).resolve() if spec and spec.origin else None
    return origin in (folder / f"{name}.py", folder / name / "__init__.py")


def _search_in(folder: Path) -> None:
    """Last on the path, so that a user's `calendar.py` cannot hide the standard library's."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


@contextmanager
def _reported(place: str) -> Iterator[None]:
    """Say on which line of the user's code loading failed."""
    try:
        yield
    except (Exception, SystemExit) as error:
        lines = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        lines = [frame for frame in lines if frame.filename == place] or lines
        where = f"{lines[-1].filename}, line {lines[-1].lineno}" if lines else place
        advice = ' Put the script\'s own work under `if __name__ == "__main__":`.' * isinstance(error, SystemExit)
        raise ConfigurationError(f"Cannot load {where}: {type(error).__name__}: {error}{advice}") from error


def _is_tool_file(path: Path) -> bool:
    is_test = path.name.startswith("test_") or path.name in ("conftest.py", "setup.py")
    is_hidden = path.name.startswith((".", "_")) and path.name != "__init__.py"
    return path.suffix.lower() == ".py" and path.is_file() and not is_test and not is_hidden


def _tools_in(modules: list[ModuleType]) -> list[Tool]:
    found: dict[int, Any] = {}
    classes: list[type[Tool]] = []
    for module in modules:
        for name in getattr(module, "__all__", None) or [name for name in vars(module) if name[0] != "_"]:
            value = getattr(module, name, None)
            for item in value if isinstance(value, list | tuple) else [value]:
                if (isinstance(item, Tool) and not item._is_unbound) or is_langchain_tool(item):
                    found[id(item)] = item
            if _is_tool_class(value) and value.__module__ == module.__name__:
                classes.append(value)
    tools = list(map(as_tool, found.values()))
    for cls in classes:
        is_used = cls.__subclasses__() or any(isinstance(tool, cls) for tool in tools)
        if not is_used and _needs_no_options(cls):
            with _reported(cls.__module__):
                tools.append(cls())
    return as_tools(tools)


def _is_tool_class(value: object) -> TypeGuard[type[Tool]]:
    return isinstance(value, type) and issubclass(value, Tool)


def _needs_no_options(cls: type[Tool]) -> bool:
    if cls.__init__ is Tool.__init__:
        return bool(cls._overridden) and not SubclassFields(cls, Tool).required
    try:
        inspect.signature(cls).bind()
    except TypeError:
        return False
    return bool(cls._overridden)


def _functions_in(module: ModuleType) -> list[Any]:
    functions = {value: None for name, value in vars(module).items() if name[0] != "_" and inspect.isfunction(value)}
    own = [function for function in functions if function.__module__ == module.__name__]
    return [function for function in own if function.__doc__ and function.__name__ != "main"]
