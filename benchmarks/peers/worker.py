"""Runs in a contestant's environment: `python -m benchmarks.peers.worker MODULE URL [ROW ...]`.

It prints one sample of each row, as JSON. With no row it makes one call and exits, to be timed from outside.
"""

import json
import os
import socket
import sys
from importlib import import_module
from typing import Any

from benchmarks.peers.workloads import Subject, one_call


def stay_on_loopback() -> None:
    """Telemetry is switched off by name, so a peer's next release could add some. It would begin with a look-up."""
    look_up = socket.getaddrinfo

    def guarded(host: Any, *args: Any, **options: Any) -> Any:
        if host not in ("127.0.0.1", b"127.0.0.1"):
            print(f"A contestant tried to reach {host!r}. Switch that off in environments.py.", file=sys.stderr)
            os._exit(1)  # Telemetry swallows exceptions.
        return look_up(host, *args, **options)

    socket.getaddrinfo = guarded


def main(module: str, url: str, *rows: str) -> None:
    stay_on_loopback()
    subject = Subject(import_module(f"benchmarks.peers.contestants.{module}"), url)
    if not rows:
        one_call(subject)
        return
    from benchmarks.peers.rows import ROWS

    print(json.dumps({row: ROWS[row].workload(subject) for row in rows}))


if __name__ == "__main__":
    main(*sys.argv[1:])
