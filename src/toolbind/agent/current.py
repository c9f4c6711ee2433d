"""The current run, for code inside a tool or a hook, however deep in its calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, overload

from toolbind.agent.core.pauses import stored_for_pause
from toolbind.agent.core.stored_context import load_value
from toolbind.agent.handle import StepHandle, current_step
from toolbind.agent.protocol import ContextT, Runtime
from toolbind.errors import RunStateError


def interrupt(value: Any) -> Any:
    """Pause the run and show `value` to its caller. Returns their answer, from `Command(resume=...)`.

    The tool or hook then runs again from its first line, and its nth `interrupt` returns the nth answer. So do nothing
    before this call that must not happen twice.
    """
    suspension = _step("interrupt").suspension
    if not suspension.is_open:
        raise RunStateError("interrupt() works only while its tool or hook is running.")
    key = f"interrupt-{suspension.interrupts}"
    suspension.interrupts += 1
    if key not in suspension.answers:
        suspension.suspend({key: {"value": stored_for_pause(value, "The value given to interrupt()")}})
    return load_value(suspension.answers[key])


@overload
def get_runtime(context_schema: type[ContextT]) -> Runtime[ContextT]: ...
@overload
def get_runtime(context_schema: None = None) -> Runtime[Any]: ...
def get_runtime(context_schema: type | None = None) -> Runtime[Any]:
    """The run's `context`, `config`, `store` and `stream_writer`. `context_schema` is for the type checker."""
    return _step("get_runtime").runtime


def get_store() -> Any:
    """The agent's long-term store, or None."""
    return _step("get_store").run.store


def get_config() -> dict[str, Any]:
    """The run's config, with the name of the current step in its metadata."""
    step = _step("get_config")
    config = step.run.config
    return {**config, "metadata": {**(config.get("metadata") or {}), "langgraph_node": step.node}}


def get_stream_writer() -> Callable[[Any], None]:
    """A function that sends a value to the "custom" stream. If nobody reads that, it does nothing."""
    return _step("get_stream_writer").run.write_custom


def _step(asker: str) -> StepHandle:
    step = current_step.get()
    if step is None:
        raise RunStateError(
            f"{asker}() works only inside an agent's run: in a tool or a hook. "
            "On a thread that you start there, call it through contextvars.copy_context().run."
        )
    return step
