"""Taking the samples. Contestants take turns in each round, so that a slow minute of the machine hits them all."""

import json
import resource
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import median

from benchmarks.peers.environments import ROOT, Environment
from benchmarks.peers.rows import ROWS, Figures, rows_of

_OPEN_FILES = 8192  # Each concurrent run holds a connection.
_COMMANDS = {"help": ("toolbind", "--help"), "python": ("python", "-c", "pass")}


def measure(environments: dict[str, Environment], rows: Sequence[str], rounds: int) -> Figures:
    samples: dict[str, dict[str, list[float]]] = {row: {} for row in rows}
    with scripted_server() as url:
        for environment in environments.values():  # Brings its files into the system's cache.
            environment.run(*_worker(environment, url))
        for number in range(1, rounds + 1):
            print(f"Round {number} of {rounds}", file=sys.stderr)
            for name, environment in environments.items():
                wanted = [row for row in rows if row in rows_of(name)]
                sample = _sample(environment, url, wanted)
                for row in wanted:
                    samples[row].setdefault(name, []).append(sample[row])
    return {row: {name: median(values) for name, values in taken.items()} for row, taken in samples.items() if taken}


def _sample(environment: Environment, url: str, rows: list[str]) -> dict[str, float]:
    sample = environment.footprint() if {"packages", "size"} & {*rows} else {}
    if {"process", "memory"} & {*rows}:
        _, sample["process"], sample["memory"] = environment.run(*_worker(environment, url))
    if inside := [row for row in rows if ROWS[row].workload]:
        sample |= json.loads(environment.run(*_worker(environment, url), *inside).output)
    return sample | {row: environment.run(*command).seconds for row, command in _COMMANDS.items() if row in rows}


def _worker(environment: Environment, url: str) -> list[str]:
    return ["python", "-m", "benchmarks.peers.worker", environment.module, url]


@contextmanager
def scripted_server() -> Iterator[str]:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_OPEN_FILES, hard)), hard))
    command = [sys.executable, "-m", "benchmarks.peers.server"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        finally:
            server.terminate()
