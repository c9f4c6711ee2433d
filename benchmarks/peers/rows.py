"""The rows of the table, with their targets."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from benchmarks.peers import workloads
from benchmarks.peers.workloads import ARGUMENTS, Subject

OURS = "toolbind"
Figures = dict[str, dict[str, float]]
"""By row, then by contestant."""


class Faster(NamedTuple):
    times: float
    than: str


class AtMost(NamedTuple):
    limit: float


class Row(NamedTuple):
    label: str
    workload: Callable[[Subject], float] | None = None
    """None if it is measured from outside the contestant's process."""
    target: Faster | AtMost | None = None
    unit: Literal["s", "MB", "packages"] = "s"


def _step(tools: int, steps: int, target: Faster | None = None) -> Row:
    return Row(f"A step: {tools:,} tools, {steps:,} steps", partial(workloads.step, tools=tools, steps=steps), target)


def _concurrent(runs: int, target: Faster | None = None) -> Row:
    return Row(f"{runs:,} concurrent runs of 3 steps", partial(workloads.concurrent_runs, runs=runs), target)


def _invoke(label: str, given: dict[str, object], target: Faster | None = None, *, declared: bool = False) -> Row:
    return Row(label, partial(workloads.invoke, given=given, declared=declared), target)


AGENT_ROWS = {
    "process": Row("A whole process", target=Faster(3.5, "agno")),
    "memory": Row("A whole process: peak memory", target=AtMost(50), unit="MB"),
    "steps-10": _step(10, 10, Faster(3, "agno")),
    "steps-100": _step(10, 100, Faster(4, "agno")),
    "runs-200": _concurrent(200, Faster(2, "agno")),
    "chunk": Row("A streamed chunk", partial(workloads.chunk, chunks=2000), Faster(3, "agno")),
    "chunk-paced": Row("A streamed chunk, 1 ms after the last", partial(workloads.chunk, chunks=1000, pause_ms=1)),
    "packages": Row("Install: packages", target=AtMost(25), unit="packages"),
    "size": Row("Install: size", target=AtMost(55), unit="MB"),
}
TOOL_ROWS = {
    "invoke": _invoke("`tool.invoke(arguments)`", ARGUMENTS, Faster(30, "LangChain")),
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
    return {OURS: ROWS, "LangChain": AGENT_ROWS | TOOL_ROWS}.get(contestant, AGENT_ROWS)
