"""A real Temporal server, and workers in this process."""

import shutil
import socket
import subprocess
import time
import uuid
from contextlib import contextmanager

from toolbind._internal.threads import run_blocking


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class DevServer:
    """With a `database` file, it can be killed and started again."""

    def __init__(self, database=None):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._options = ["--db-filename", str(database)] if database else []

    def start(self):
        program = shutil.which("temporal")
        assert program, "Install the server: micromamba install -c conda-forge temporalio-cli"
        command = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(self.port)]
        self.process = subprocess.Popen(command + self._options, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        ready = [program, "operator", "namespace", "describe", "--namespace", "default", "--address", self.address]
        deadline = time.monotonic() + 120
        while subprocess.run(ready, capture_output=True).returncode:
            assert self.process.poll() is None and time.monotonic() < deadline, "The Temporal server did not start"
            time.sleep(0.2)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *error):
        self.kill()


@contextmanager
def working(agent, address, task_queue=None):
    """Starts a worker for `agent`, and gives the client for it."""
    from toolbind.integrations.temporal import TemporalAgent
    from toolbind.integrations.temporal.connection import TemporalConnection
    from toolbind.integrations.temporal.worker import create_worker

    task_queue = task_queue or uuid.uuid4().hex

    async def start():
        client = await TemporalConnection(address).client()
        return await create_worker(agent, client, task_queue=task_queue, slots=20, grace_seconds=0).__aenter__()

    worker = run_blocking(start())
    try:
        yield TemporalAgent(address, task_queue=task_queue, response_format=agent._options.response_format)
    finally:
        run_blocking(worker.__aexit__(None))


def history_of(agent, run):
    async def fetch():
        return await (await agent._thread(run.id.rpartition("#")[0])).fetch_history()

    return run_blocking(fetch())
