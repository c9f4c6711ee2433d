"""Run as a script, between toolbind and a server's process: `keeper.py TOOLBIND_PID COMMAND...`.

It passes the server's messages on, and stops the server at one that is too long: the SDK would read any length.
It also leads the server's process group and ends that group once the server or toolbind is gone, even if toolbind was
killed and could run no clean-up. On Windows the SDK's job object does that.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

MAX_MESSAGE_BYTES = 50_000_000
TOO_LONG = f"its answer is over the limit of {MAX_MESSAGE_BYTES // 1_000_000} MB"

_POLL_SECONDS = 0.05
_GRACE_SECONDS = 1


def keep(parent: int, command: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # The server gets it too, and this process must outlive it.
    try:
        server = subprocess.Popen(command, stdout=subprocess.PIPE)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}")
    os.close(0)  # So that each side sees the pipes close when the other does.
    relay = threading.Thread(target=_relay, args=(server, server.stdout), daemon=True)
    relay.start()
    try:
        while server.returncode is None and (sys.platform == "win32" or os.getppid() == parent):
            with suppress(subprocess.TimeoutExpired):
                server.wait(_POLL_SECONDS)
        if server.returncode is None:
            _signal_group("SIGTERM")
            with suppress(subprocess.TimeoutExpired):
                server.wait(_GRACE_SECONDS)
            server.kill()
            server.wait()
        relay.join(_GRACE_SECONDS)
    finally:
        _signal_group("SIGKILL")


def _relay(server: subprocess.Popen[bytes], messages: IO[bytes]) -> None:
    with suppress(OSError), open(1, "wb") as output:
        while message := messages.readline(MAX_MESSAGE_BYTES + 1):
            if len(message) > MAX_MESSAGE_BYTES:
                print(f"\n{TOO_LONG}", file=sys.stderr, flush=True)
                server.kill()
                return
            output.write(message)
            output.flush()


def _signal_group(name: str) -> None:
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.Signals[name])


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2:])
