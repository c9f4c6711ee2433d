"""Reading what `invoke` and `stream` are given."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from toolbind.agent.core.pauses import Command
from toolbind.agent.core.steps import Plan
from toolbind.errors import ConfigurationError
from toolbind.messages import BaseMessage, as_messages
from toolbind.tools.runtime import read_config, refuse_callbacks

ONE_OFF = "_one_off"
"""A key of the config, by which a server says that its thread_id only labels the run: nothing is to be kept."""


class NewTurn(NamedTuple):
    messages: list[BaseMessage]
    values: dict[str, Any]


Input = NewTurn | Command | None
"""A new question, the answer to a pause, or None to go on."""


def read_input(input: Any, state_keys: Collection[str]) -> Input:
    if input is None or isinstance(input, Command):
        return input
    values: dict[str, Any] = {}
    if isinstance(input, Mapping) and "role" not in input:
        values = {key: value for key, value in input.items() if key not in ("structured_response", "__interrupt__")}
        if unknown := [key for key in values if key != "messages" and key not in state_keys]:
            raise ConfigurationError(
                f'The agent does not know the input key {unknown[0]!r}. Give a question, or {{"messages": [...]}}. '
                "Data for tools goes in context=, and a key of your own needs a state_schema."
            )
        input = values.pop("messages", [])
    if not (messages := as_messages(input)):
        raise ConfigurationError('The input has no messages. Give a question, or {"messages": [...]}.')
    return NewTurn(messages, values)


def read_thread_id(config: Mapping[str, Any] | None, *, required: bool) -> str | None:
    configurable = read_config(config)["configurable"]
    refuse_callbacks(config)
    if configurable.get("checkpoint_id"):
        raise ConfigurationError("A thread goes on only from its latest state. Take checkpoint_id out of the config.")
    thread_id = configurable.get("thread_id")
    if thread_id is None or thread_id == "":
        if required:
            raise ConfigurationError(
                'With a checkpointer, name the conversation: config={"configurable": {"thread_id": "..."}}.'
            )
        return None
    return str(thread_id)


def plan_for(plan: Plan, config: Mapping[str, Any], *, can_pause: bool) -> Plan:
    changes: dict[str, Any] = {"can_pause": True} if can_pause else {}
    if limit := _read_limit(config, "recursion_limit"):
        changes["recursion_limit"] = limit
    if plan.version > 1 and (limit := _read_limit(config, "max_concurrency")):
        changes["max_parallel_calls"] = min(limit, plan.max_parallel_calls)
    return replace(plan, **changes) if changes else plan


def _read_limit(config: Mapping[str, Any], name: str) -> int | None:
    limit = config.get(name)
    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise ConfigurationError(f"{name} must be a whole number above zero, not {limit!r}.")
    return limit
