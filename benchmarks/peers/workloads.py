"""What a contestant is made to do. Each workload checks the result, and returns CPU seconds for one unit of work."""

import gc
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from benchmarks.peers import script

SAMPLE_SECONDS = 0.2
ARGUMENTS = {"city": "北京", "days": 3}


class Subject(NamedTuple):
    module: Any
    url: str


def one_call(subject: Subject) -> None:
    """Timed from outside, with the start of Python."""
    functions = script.functions(3)
    answer = subject.module.Contestant(subject.url, functions).run(script.question(steps=2))
    _check(answer, script.right_answer(functions, 2))


def step(subject: Subject, *, tools: int, steps: int) -> float:
    functions = script.functions(tools)
    contestant = subject.module.Contestant(subject.url, functions)
    contestant.run(script.question(steps=10))
    seconds, answer = _timed(partial(contestant.run, script.question(steps=steps)))
    _check(answer, script.right_answer(functions, steps))
    return seconds / steps


def concurrent_runs(subject: Subject, *, runs: int, steps: int = 3) -> float:
    """All the runs, once, so that opening their connections counts."""
    import asyncio

    functions = script.functions(10)
    contestant = subject.module.Contestant(subject.url, functions)

    async def at_once(count: int) -> list[str]:
        return await asyncio.gather(*(contestant.arun(script.question(steps=steps, run=run)) for run in range(count)))

    with asyncio.Runner() as runner:
        runner.run(at_once(1))
        seconds, answers = _timed(lambda: runner.run(at_once(runs)), at_least=0)
    _check(answers, [script.right_answer(functions, steps, run) for run in range(runs)])
    return seconds


def chunk(subject: Subject, *, chunks: int, pause_ms: int = 0) -> float:
    import asyncio

    stream = subject.module.Contestant(subject.url, script.functions(10)).stream
    with asyncio.Runner() as runner:

        def read(count: int) -> list[str]:
            pieces = stream(script.question(chunks=count, pause_ms=pause_ms))
            return runner.run(pieces) if asyncio.iscoroutine(pieces) else pieces

        read(10)
        seconds, pieces = _timed(partial(read, chunks), at_least=0 if pause_ms else SAMPLE_SECONDS)
    _check([piece for piece in pieces if piece], script.pieces(chunks))
    return seconds / chunks


def invoke(subject: Subject, *, given: dict[str, Any], declared: bool = False) -> float:
    """`declared` gives the tool a Pydantic `args_schema`."""
    [function] = script.functions(1)
    tool = subject.module.tool(args_schema=_declared_schema() if declared else None)(function)
    result = tool.invoke(given)
    _check(getattr(result, "content", result), function(**ARGUMENTS))
    return _timed(lambda: [tool.invoke(given) for _ in range(100)])[0] / 100


def define(subject: Subject) -> float:
    seconds, tools = _timed(lambda: [subject.module.tool(function) for function in script.functions(10)])
    _check(list(tools[0].args), ["city", "days", "unit"])
    return seconds / len(tools)


def _declared_schema() -> type:
    from pydantic import BaseModel, Field

    class Query(BaseModel):
        city: str
        days: int = Field(1, ge=1)

    return Query


def _timed(work: Callable[[], Any], at_least: float = SAMPLE_SECONDS) -> tuple[float, Any]:
    """The mean CPU time of all threads, repeating short work, and the last result."""
    gc.collect()
    start, count = time.process_time(), 0
    while True:
        result, count = work(), count + 1
        if (spent := time.process_time() - start) >= at_least:
            return spent / count, result


def _check(result: object, right: object) -> None:
    if result != right:
        raise SystemExit(f"Wrong result: {result!r:.300}, where {right!r:.300} is right.")
