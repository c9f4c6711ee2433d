"""Reading what `invoke` and `stream` are given."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from toolbind.agent.core.steps import Plan
from toolbind.errors import ConfigurationError
from toolbind.messages import BaseMessage, as_messages
from toolbind.tools.command import Command, as_command, read_update
from toolbind.tools.runtime import read_config

ONE_OFF = "_one_off"
"""A key of the config, by which a server says that its thread_id only labels the run: nothing is to be kept."""
Breakpoints = str | Sequence[str] | None
"""The names of steps, or "*" for all."""


class NewTurn(NamedTuple):
    messages: list[BaseMessage]
    values: dict[str, Any]


class StateEdit(NamedTuple):
    messages: list[BaseMessage]
    values: dict[str, Any]
    as_node: str | None


Input = NewTurn | Command | StateEdit | None
"""A new question, the answer to a pause, a change from `update_state`, or None to go on."""


def read_input(input: Any, state_keys: Collection[str] | None) -> Input:
    """With no `state_keys`, any key will do."""
    if input is None:
        return None
    if isinstance(input, StateEdit):
        _check_keys(input.values, state_keys)
        return input
    if command := as_command(input):
        if command.goto or command.graph:
            raise ConfigurationError("As an agent's input, a Command takes only resume and update.")
        if command.resume is None and not command.update:
            raise ConfigurationError("This Command is empty. Give it resume=, or go on with invoke(None, config).")
        _check_keys(read_update(command.update)[1], state_keys)
        return command
    values: dict[str, Any] = {}
    if isinstance(input, Mapping) and "role" not in input:
        values = {key: value for key, value in input.items() if key not in ("structured_response", "__interrupt__")}
        input = values.pop("messages", [])
        _check_keys(values, state_keys)
    if not (messages := as_messages(input)):
        raise ConfigurationError('The input has no messages. Give a question, or {"messages": [...]}.')
    return NewTurn(messages, values)


def _check_keys(values: Mapping[str, Any], state_keys: Collection[str] | None) -> None:
    if state_keys is not None and (unknown := [key for key in values if key not in state_keys]):
        raise ConfigurationError(
            f'The agent does not know the input key {unknown[0]!r}. Give a question, or {{"messages": [...]}}. '
            "Data for tools goes in context=, and a key of your own needs a state_schema."
        )


def read_thread_id(config: Mapping[str, Any] | None, *, required: bool) -> str | None:
    configurable = read_config(config)["configurable"]
    thread_id = configurable.get("thread_id")
    if thread_id is None or thread_id == "":
        if required:
            raise ConfigurationError(
                'With a checkpointer, name the conversation: config={"configurable": {"thread_id": "..."}}.'
            )
        return None
    return str(thread_id)


def take_checkpoint_id(config: dict[str, Any]) -> str | None:
    """It is taken out, since it must not reach the agents to which tools hand the config on."""
    checkpoint_id = config["configurable"].pop("checkpoint_id", None)
    config.pop("checkpoint_id", None)
    return str(checkpoint_id) if checkpoint_id else None


def plan_for(plan: Plan, config: Mapping[str, Any], *, can_pause: bool) -> Plan:
    changes: dict[str, Any] = {"can_pause": True} if can_pause else {}
    if limit := _read_limit(config, "recursion_limit"):
        changes["recursion_limit"] = limit
    if plan.version > 1 and (limit := _read_limit(config, "max_concurrency")):
        changes["max_parallel_calls"] = min(limit, plan.max_parallel_calls)
    return replace(plan, **changes) if changes else plan


def with_breakpoints(plan: Plan, before: Breakpoints, after: Breakpoints) -> Plan:
    if before is not None:
        plan = replace(plan, stop_before=_read_nodes(plan, before))
    if after is not None:
        plan = replace(plan, stop_after=_read_nodes(plan, after))
    return plan


def _read_nodes(plan: Plan, given: str | Sequence[str]) -> list[str]:
    if given == "*":
        return plan.nodes()
    names = [given] if isinstance(given, str) else list(given)
    if unknown := [name for name in names if name not in plan.nodes()]:
        raise ConfigurationError(
            f"The run cannot stop at {unknown[0]!r}. Its steps are: {', '.join(plan.nodes())}. "
            "To stop before one tool, give it needs_approval=True."
        )
    return names


def _read_limit(config: Mapping[str, Any], name: str) -> int | None:
    limit = config.get(name)
    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise ConfigurationError(f"{name} must be a whole number above zero, not {limit!r}.")
    return limit
