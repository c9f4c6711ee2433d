"""Runs on a real Temporal server: none lost or repeated while processes die, then throughput by number of workers.

    python -m benchmarks.temporal [--runs 500] [--only kills|throughput]

It needs `temporal` on the PATH. A run has three model calls, with a tool call after each of the first two. One tool is
safe to repeat and one is not; each notes in a file when it starts, which is then checked against the runs' results.
"""

import argparse
import asyncio
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path

from temporalio.runtime import Runtime, TelemetryConfig

from tests.support.temporal import DevServer
from toolbind import ToolRuntime, create_agent, tool
from toolbind.integrations.temporal import TemporalAgent
from toolbind.testing import ScriptedModel

MODEL_SECONDS = 1.0
TOOL_SECONDS = 0.1
KILL_SLOTS = 20
THROUGHPUT_SLOTS = 4
KILLS = 12


def note(name, runtime):
    """Appends one line, and returns a stamp that no other attempt has."""
    stamp = f"{time.time():.6f}"
    with Path(os.environ["LEDGER"]).open("a", encoding="utf-8") as ledger:
        ledger.write(f"{runtime.context['n']} {name} {stamp}\n")
    time.sleep(TOOL_SECONDS)
    return stamp


@tool(idempotent=True)
def look(runtime: ToolRuntime):
    """Safe to repeat."""
    return note("look", runtime)


@tool
def pay(runtime: ToolRuntime):
    """Not safe to repeat."""
    return note("pay", runtime)


def reply(messages):
    time.sleep(MODEL_SECONDS)
    return [{"name": "look"}, {"name": "pay"}, f"answer to {messages[0].text}"][len(messages) // 2]


agent = create_agent(ScriptedModel(reply), [look, pay])


@contextmanager
def cluster(workers, slots):
    with tempfile.TemporaryDirectory() as folder, DevServer(Path(folder, "temporal.db")) as server:
        ledger = Path(folder, "ledger")
        command = [sys.executable, "-m", "toolbind", "worker", "benchmarks.temporal:agent", "--address", server.address]

        def start():
            options = {"env": {**os.environ, "LEDGER": str(ledger)}, "stderr": subprocess.DEVNULL}
            return subprocess.Popen([*command, "--slots", str(slots)], stdout=subprocess.DEVNULL, **options)

        processes = [start() for _ in range(workers)]
        try:
            yield server, processes, start, ledger
        finally:
            for process in processes:
                process.kill()
                process.wait()


def start_runs(server, count):
    client = TemporalAgent(server.address)
    return [asyncio.create_task(client.ainvoke(f"question {n}", context={"n": n})) for n in range(count)]


async def kills(count):
    chance, killed, restarted = random.Random(1), 0, False
    with cluster(3, KILL_SLOTS) as (server, workers, start_worker, ledger):
        began, runs = time.monotonic(), start_runs(server, count)
        ledger.touch()
        while (await asyncio.wait(runs, timeout=0.2))[1]:
            # By progress, not by the clock, so that a slow machine suffers as many kills as a quick one.
            progress = ledger.read_bytes().count(b"\n") / (2 * count)
            if killed == KILLS or progress < (killed + 1) / (KILLS + 1):
                continue
            if killed == KILLS // 2:
                server.kill()
                await asyncio.to_thread(server.start)
                restarted = True
            victim = chance.randrange(len(workers))
            workers[victim].kill()
            workers[victim].wait()
            workers[victim], killed = start_worker(), killed + 1
        seconds = time.monotonic() - began
        attempts = defaultdict(list)
        for line in ledger.read_text(encoding="utf-8").splitlines():
            n, name, stamp = line.split()
            attempts[int(n), name].append(stamp)
    tally = Counter(finding for n, run in enumerate(runs) for finding in findings(n, run, attempts))
    print(f"{count} runs in {seconds:.0f} s, with {killed} workers killed and {int(restarted)} server restart")
    for finding in ("completed", "lost", "finished call repeated", "safe call retried", "outcome unknown"):
        print(f"  {finding}: {tally[finding]}")
    return restarted and killed and not tally["lost"] and not tally["finished call repeated"]


def findings(n, run, attempts):
    if run.exception() or (messages := run.result()["messages"])[-1].text != f"answer to question {n}":
        yield "lost"
        return
    yield "completed"
    looks, payments = attempts[n, "look"], attempts[n, "pay"]
    # A result that the run holds must come from the last attempt: nothing started after a call had finished.
    if len(payments) > 1 or messages[2].text != max(looks):
        yield "finished call repeated"
    if len(looks) > 1:
        yield "safe call retried"
    if messages[4].status == "error":
        yield "outcome unknown"


async def throughput(workers):
    slots, count = workers * THROUGHPUT_SLOTS, workers * 50
    with cluster(workers, THROUGHPUT_SLOTS) as (server, *_):
        await asyncio.gather(*start_runs(server, slots))  # Every worker is up after this.
        began = time.monotonic()
        await asyncio.gather(*start_runs(server, count))
        rate = count / (time.monotonic() - began)
    bound = slots / (3 * MODEL_SECONDS + 2 * TOOL_SECONDS)
    print(f"{workers} worker(s): {rate:.2f} runs/s, of the {bound:.2f} that {slots} slots allow")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--only", choices=["kills", "throughput"])
    options = parser.parse_args()
    Runtime.set_default(Runtime(telemetry=TelemetryConfig(logging=None)))  # It warns of every retry in the restart.
    passed = options.only == "throughput" or asyncio.run(kills(options.runs))
    for workers in () if options.only == "kills" else (1, 2, 3):
        asyncio.run(throughput(workers))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
