"""`toolbind worker`: an agent's steps, carried out for a Temporal server."""

from __future__ import annotations

import asyncio
import signal
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from toolbind.cli.display.terminal import say
from toolbind.errors import ConfigurationError, needs_extra

if TYPE_CHECKING:
    from temporalio.worker import Worker

WorkerTarget = Annotated[str, Argument(metavar="TARGET", help="An agent, as in app.py:agent.")]
Address = Annotated[str | None, Option(metavar="HOST:PORT", help="Default: TEMPORAL_ADDRESS, else localhost:7233.")]
Namespace = Annotated[str | None, Option(metavar="NAME", help="Default: TEMPORAL_NAMESPACE, else default.")]
TaskQueue = Annotated[str, Option(metavar="NAME", help="One for each agent.")]
Tls = Annotated[bool | None, Option("--tls/--no-tls", help="Certificates come from the TEMPORAL_TLS_* variables.")]
ApiKey = Annotated[str | None, Option(metavar="KEY", help="Prefer TEMPORAL_API_KEY, which other users cannot list.")]
Slots = Annotated[int, Option(metavar="N", min=1, help="The most steps under way at once.")]
Grace = Annotated[float, Option(metavar="SECONDS", min=0, help="How long steps may go on after Ctrl-C or SIGTERM.")]


def command(
    target: WorkerTarget,
    address: Address = None,
    namespace: Namespace = None,
    task_queue: TaskQueue = "toolbind",
    tls: Tls = None,
    api_key: ApiKey = None,
    slots: Slots = 100,
    grace: Grace = 25,
) -> None:
    """Carry out the steps of an agent's runs for a Temporal server. Start as many workers as you like."""
    with needs_extra("temporal"):
        from toolbind.integrations.temporal.connection import TemporalConnection
        from toolbind.integrations.temporal.worker import create_worker
    from toolbind.agent.agent import Agent
    from toolbind.tools.loading import load_object

    agent = load_object(target)
    if not isinstance(agent, Agent):
        raise ConfigurationError(f"{target} is a {type(agent).__name__}. Name what create_agent(...) returns.")

    async def work() -> None:
        client = await TemporalConnection(address, namespace, tls, api_key).client()
        worker = create_worker(agent, client, task_queue=task_queue, slots=slots, grace_seconds=grace)
        say(f"Working for the task queue {task_queue} at {client.service_client.config.target_host}. Ctrl-C stops.")
        await _until_stopped(worker)

    asyncio.run(work())


async def _until_stopped(worker: Worker) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def on_signal(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # A second one ends the process at once.
        loop.call_soon_threadsafe(stop.set)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    async with worker:
        await stop.wait()
        say("Finishing the steps under way. Press Ctrl-C again to stop at once.")
