"""The rows of the table."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from benchmarks.peers import workloads
from benchmarks.peers.workloads import ARGUMENTS, Subject

OURS = "toolbind"
OTHER_VERSION = "other toolbind"
FLOOR = "socket loop"
Figures = dict[str, dict[str, float]]
"""By row, then by contestant."""


class Row(NamedTuple):
    label: str
    workload: Callable[[Subject], float] | None = None
    """None if it is measured from outside the contestant's process."""
    unit: Literal["s", "MB", "packages"] = "s"


def _step(tools: int, steps: int) -> Row:
    return Row(f"A step: {tools:,} tools, {steps:,} steps", partial(workloads.step, tools=tools, steps=steps))


def _concurrent(runs: int) -> Row:
    return Row(f"{runs:,} concurrent runs of 3 steps", partial(workloads.concurrent_runs, runs=runs))


def _invoke(label: str, given: dict[str, object], *, declared: bool = False) -> Row:
    return Row(label, partial(workloads.invoke, given=given, declared=declared))


AGENT_ROWS = {
    "process": Row("A whole process"),
    "memory": Row("A whole process: peak memory", unit="MB"),
    "steps-10": _step(10, 10),
    "steps-100": _step(10, 100),
    "runs-200": _concurrent(200),
    "chunk": Row("A streamed chunk", partial(workloads.chunk, chunks=2000)),
    "chunk-paced": Row("A streamed chunk, 1 ms after the last", partial(workloads.chunk, chunks=1000, pause_ms=1)),
    "packages": Row("Install: packages", unit="packages"),
    "size": Row("Install: size", unit="MB"),
}
TOOL_ROWS = {
    "invoke": _invoke("`tool.invoke(arguments)`", ARGUMENTS),
    "invoke-call": _invoke(
        "`tool.invoke(tool_call)`", {"name": "forecast_0", "args": ARGUMENTS, "id": "c1", "type": "tool_call"}
    ),
    "invoke-schema": _invoke("`tool.invoke` with a Pydantic `args_schema`", ARGUMENTS, declared=True),
    "invoke-convert": _invoke('`tool.invoke`, converting `"3"` to 3', {**ARGUMENTS, "days": "3"}),
    "define": Row("`@tool`", workloads.define),
}
OWN_ROWS = {
    "steps-1000": _step(10, 1000),
    "tools-1000": _step(1000, 10),
    "runs-2000": _concurrent(2000),
    "help": Row("`toolbind --help`"),
    "python": Row("`python -c pass`, for comparison"),
}
ROWS = AGENT_ROWS | TOOL_ROWS | OWN_ROWS


def rows_of(contestant: str) -> dict[str, Row]:
    return {OURS: ROWS, OTHER_VERSION: ROWS, "LangChain": AGENT_ROWS | TOOL_ROWS}.get(contestant, AGENT_ROWS)
