"""The parameters of a LangChain tool that the run fills, and not the model."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, get_type_hints

from langchain_core.tools import BaseTool

from toolbind.errors import ToolDefinitionError
from toolbind.integrations.langchain.messages import with_langchain_messages
from toolbind.tools import ToolRuntime
from toolbind.tools.define.injection import _markers
from toolbind.tools.runtime import read_config

_ABSENT = object()


class Injection:
    def __init__(self, tool: BaseTool, body: Callable[..., Any]) -> None:
        self._tool_name = tool.name
        self._fillers: dict[str, Callable[[ToolRuntime], Any]] = {}
        self._optional: set[str] = set()
        self.needs_call_id = False
        self.runtime_names: set[str] = set()
        with suppress(NameError, TypeError, ValueError):  # What cannot be read here, LangChain cannot read either.
            parameters = inspect.signature(body).parameters
            for name, annotation in get_type_hints(getattr(body, "func", body), include_extras=True).items():
                if name in parameters:
                    self._add(name, _markers(annotation), parameters[name].default is not inspect.Parameter.empty)
        for name, field in getattr(tool.args_schema, "model_fields", {}).items():
            self._add(name, [*_markers(field.annotation), *field.metadata], not field.is_required())

    def __contains__(self, name: str) -> bool:
        return name in self._fillers

    def values(self, runtime: ToolRuntime) -> dict[str, Any]:
        values = {name: fill(runtime) for name, fill in self._fillers.items()}
        for name, value in values.items():
            if value is _ABSENT and name not in self._optional:
                raise ToolDefinitionError(
                    f"The tool {self._tool_name!r} needs its injected argument {name!r}, and the run has no value for "
                    f"it. Pass context={{{name!r}: ...}} or, for InjectedState, put the key in the agent's state."
                )
        return {name: value for name, value in values.items() if value is not _ABSENT}

    def _add(self, name: str, markers: list[Any], optional: bool) -> None:
        for marker in markers:
            kind = marker if isinstance(marker, type) else type(marker)
            kinds = {base.__name__ for base in kind.__mro__}  # By name, as LangGraph may not be installed.
            if "ToolRuntime" in kinds:
                self.runtime_names.add(name)
                self._fillers[name] = partial(_runtime_as, kind)
            elif "InjectedToolCallId" in kinds:
                self.needs_call_id = True
                self._fillers[name] = lambda runtime: runtime.tool_call_id
            elif "InjectedState" in kinds:
                self._fillers[name] = partial(_from_state, getattr(marker, "field", None))
            elif "InjectedStore" in kinds:
                self._fillers[name] = partial(_store, name)
            elif "InjectedToolArg" in kinds:
                self._fillers[name] = partial(_from_context, name)
        if optional:
            self._optional.add(name)


def _runtime_as(kind: Any, runtime: ToolRuntime) -> Any:
    if issubclass(kind, ToolRuntime):
        return runtime
    return kind(
        state=_from_state(None, runtime),
        context=runtime.context,
        config=read_config(runtime.config),
        tool_call_id=runtime.tool_call_id,
        store=store if hasattr(store := _store("store", runtime), "abatch") else None,
        stream_writer=runtime.stream_writer,
    )


def _from_state(key: str | None, runtime: ToolRuntime) -> Any:
    state = {**runtime.state, "messages": with_langchain_messages(list(runtime.state.get("messages", ())))}
    return state.get(key, _ABSENT) if key else state


def _store(name: str, runtime: ToolRuntime) -> Any:
    return _from_context(name, runtime) if runtime.store is None else runtime.store


def _from_context(name: str, runtime: ToolRuntime) -> Any:
    context = runtime.context
    return context.get(name, _ABSENT) if isinstance(context, Mapping) else getattr(context, name, _ABSENT)
