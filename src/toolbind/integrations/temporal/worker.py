"""A Temporal worker for one agent."""

from __future__ import annotations

from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import Worker

from toolbind.agent.agent import Agent
from toolbind.integrations.temporal.activities import HEARTBEAT_SECONDS, Activities
from toolbind.integrations.temporal.workflow import ThreadWorkflow


def create_worker(agent: Agent, client: Client, *, task_queue: str, slots: int, grace_seconds: float) -> Worker:
    """It carries out `slots` steps at a time. Told to stop, it gives those under way `grace_seconds`."""
    return Worker(
        client,
        task_queue=task_queue,
        workflows=[ThreadWorkflow],
        activities=Activities(agent).all(),
        max_concurrent_activities=slots,
        graceful_shutdown_timeout=timedelta(seconds=grace_seconds),
        # A cancellation arrives as the answer to a heartbeat.
        max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT_SECONDS),
        # How long a thread waits for the worker that had it last, which may be dead.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
        # Else the worker that has the thread would keep its parallel calls to itself.
        disable_eager_activity_execution=True,
    )
