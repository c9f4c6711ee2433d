"""The options of one `invoke` or `stream`, which are the same for an agent here and one on Temporal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypedDict

from toolbind.agent.core.inputs import Breakpoints
from toolbind.agent.drivers.presenter import Present, Presenter
from toolbind.errors import ConfigurationError

StreamMode = str | Sequence[str]


class RunOptions(TypedDict, total=False):
    subgraphs: bool
    """Also stream the agents that tools invoke. Each item then starts with a namespace."""
    version: Literal["v1", "v2"]
    interrupt_before: Breakpoints
    interrupt_after: Breakpoints
    durability: Literal["sync", "async", "exit"]
    """Every step is stored before the next begins, which is as much as any of these asks for."""


class InvokeOptions(RunOptions, total=False):
    stream_mode: StreamMode


_ADVICE = {
    "debug": 'Use stream(..., stream_mode="debug"), or create_agent(trace=True).',
    "print_mode": "Use stream(...) and print its items.",
    "output_keys": "Take the keys that you need from the result.",
    "callbacks": 'Put them in the config: {"callbacks": [...]}.',
    "thread_id": 'Put it in the config: {"configurable": {"thread_id": "..."}}.',
    "recursion_limit": 'Put it in the config: {"recursion_limit": ...}.',
}


def presenter_for(mode: StreamMode, present: Present, options: RunOptions) -> Presenter:
    for name in options.keys() - InvokeOptions.__annotations__.keys():
        advice = _ADVICE.get(name, f"Its options are: context, {', '.join(InvokeOptions.__annotations__)}.")
        raise ConfigurationError(f"A run has no option {name!r}. {advice}")
    return Presenter(mode, present, subgraphs=options.get("subgraphs", False), version=options.get("version", "v1"))
