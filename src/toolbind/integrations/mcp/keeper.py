"""Run as a script, between toolbind and a server's process: `keeper.py TOOLBIND_PID COMMAND...`.

It leads the server's process group and ends that group once the server or toolbind is gone, even if toolbind was
killed and could run no clean-up. Windows needs none of this: there the SDK puts the server in a job object.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress

_POLL_SECONDS = 0.05
_GRACE_SECONDS = 1


def keep(parent: int, command: list[str]) -> None:
    if sys.platform == "win32":
        raise NotImplementedError
    signal.signal(signal.SIGTERM, lambda *_: None)  # The server gets it too, and this process must outlive it.
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}")
    os.close(0)  # So that each side sees the pipes close when the other does.
    os.close(1)
    try:
        while server.returncode is None and os.getppid() == parent:
            with suppress(subprocess.TimeoutExpired):
                server.wait(_POLL_SECONDS)
        if server.returncode is None:
            os.killpg(os.getpid(), signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                server.wait(_GRACE_SECONDS)
            server.kill()
            server.wait()
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2:])
