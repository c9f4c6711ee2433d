"""What it costs to store a thread's step, and to trace a run. Run: python benchmarks/store.py

Exits with 1 if a step at 1,000 messages costs over 1.5 times one at 10, or if storage outgrows its steps or turns.
"""

import asyncio
import gc
import operator
import os
import sqlite3
import statistics
import sys
import tempfile
import time
import tracemalloc
from contextlib import closing
from pathlib import Path
from typing import Annotated

from toolbind import SqliteSaver, create_agent, tool
from toolbind.middleware import AgentState, after_agent
from toolbind.store.traces import TraceStore, recorder
from toolbind.testing import ScriptedModel

SLACK = 1.5
SAMPLES = 100


@tool
def look_up(key: str) -> str:
    """Look a key up."""
    return os.urandom(100).hex()


class Notes(AgentState):
    notes: Annotated[list, operator.add]


@after_agent(state_schema=Notes)
def take_note(state, runtime):
    return {"notes": [os.urandom(500).hex()]}


def agent_of(steps, **options):
    """An agent that answers each question after this many calls."""

    def reply(messages):
        model.requests.clear()
        question = next(back for back, message in enumerate(reversed(messages)) if message.type == "human")
        return {"name": "look_up", "args": {"key": os.urandom(8).hex()}} if question < 2 * steps else "done"

    model = ScriptedModel(reply)
    return create_agent(model, [look_up], max_steps=steps + 1, **options)


class TimedSaver(SqliteSaver):
    seconds = cpu_seconds = size = 0

    def append(self, thread_id, record):
        started, cpu_started = time.perf_counter(), time.thread_time()
        super().append(thread_id, record)
        self.cpu_seconds += time.thread_time() - cpu_started
        self.seconds += time.perf_counter() - started
        self.size += len(record.encode())


def step_costs(folder):
    """Time and bytes for one step: a reply, the start of its call, and its result."""
    saver = TimedSaver(folder / "threads.db")
    agent = agent_of(2, checkpointer=saver)
    samples = {10: [], 1000: []}
    for number in range(SAMPLES):
        for length, costs in samples.items():  # In turn, so that the disk's moods reach both.
            config = {"configurable": {"thread_id": f"{length}-{number}"}}
            if length == 1000 and number:
                config = {"configurable": {"thread_id": "1000-0"}}
            else:
                agent_of(length // 2 - 1, checkpointer=saver).invoke("fill the thread", config)
            updates = agent.stream("go", config)
            marks = [(saver.seconds, saver.cpu_seconds, saver.size) for update in updates if "tools" in update]
            costs.append([after - before for before, after in zip(*marks, strict=True)])
    saver.close()
    return {
        length: [statistics.median(column) for column in zip(*costs, strict=True)] for length, costs in samples.items()
    }


def trace_bytes(folder, steps):
    path = folder / f"trace-{steps}.db"
    agent_of(steps, trace=path).invoke("go")
    recorder(path).flush(120)
    return file_bytes(path)


def thread_trace(folder, turns):
    """The bytes of a thread and of its trace, and the seconds that it takes to read its last request."""
    path = folder / f"turns-{turns}.db"
    model = ScriptedModel(lambda messages: model.requests.clear() or os.urandom(250).hex())
    saver = SqliteSaver(folder / f"thread-{turns}.db")
    agent = create_agent(model, middleware=[take_note], checkpointer=saver, trace=path)
    for _ in range(turns):
        agent.invoke(os.urandom(250).hex(), {"configurable": {"thread_id": "t"}})
    recorder(path).flush(120)
    started = time.process_time()
    [request] = TraceStore(path).get()["spans"][0]["requests"]
    seconds = time.process_time() - started
    assert len(request["body"]["messages"]) == 2 * turns - 1
    saver.close()
    return file_bytes(folder / f"thread-{turns}.db"), file_bytes(path), seconds


def file_bytes(path):
    with closing(sqlite3.connect(path)) as connection:
        [(size,)] = connection.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    return size


def run_together(agent, path):
    async def together():
        await asyncio.gather(*(agent.ainvoke(f"question {number}") for number in range(200)))

    started = time.process_time()
    asyncio.run(together())
    recorder(path).flush()
    return time.process_time() - started


def held_after(batches, agent, path):
    for _ in range(batches):
        run_together(agent, path)
    gc.collect()
    return tracemalloc.get_traced_memory()[0]


def main(folder):
    costs = step_costs(folder)
    for length, (seconds, cpu_seconds, size) in costs.items():
        times = f"{cpu_seconds * 1000:.2f} ms of CPU, {seconds * 1000:.2f} ms elapsed"
        print(f"Storing a step at {length:>5,} messages: {size:.0f} bytes, {times}")
    per_step = {steps: trace_bytes(folder, steps) / steps for steps in (100, 1000)}
    for steps, size in per_step.items():
        print(f"Trace of {steps:>5,} steps: {size:,.0f} bytes a step")
    per_turn = {}
    for turns in (300, 3000):
        stored, size, seconds = thread_trace(folder, turns)
        per_turn[turns] = stored / turns, size / turns
        print(f"Thread of {turns:>5,} turns: {stored / 1e6:.2f} MB")
        print(f"Trace of {turns:>5,} turns: {size / 1e6:.2f} MB; its last request reads in {seconds * 1000:.0f} ms")

    path = folder / "concurrent.db"
    plain, traced = agent_of(2), agent_of(2, trace=path)
    rounds = [(run_together(plain, path), run_together(traced, path)) for _ in range(7)]
    off, on = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"200 concurrent runs of 3 steps: {off:.2f} s of CPU, {on:.2f} s traced (+{(on - off) / 0.6:.2f} ms a step)")
    tracemalloc.start()
    early = held_after(3, traced, path)
    print(f"Memory gained over 2,000 more traced runs: {(held_after(10, traced, path) - early) / 1000:.0f} kB")

    is_flat = all(long <= SLACK * short for short, long in zip(costs[10], costs[1000], strict=True))
    is_linear = per_step[1000] <= SLACK * per_step[100]
    is_linear &= all(long <= SLACK * short for short, long in zip(per_turn[300], per_turn[3000], strict=True))
    return 0 if is_flat and is_linear else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        status = main(Path(scratch))
    sys.exit(status)
