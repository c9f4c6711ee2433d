"""What a job runs in."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

from toolbind.agent.agent import Agent
from toolbind.errors import ConfigurationError
from toolbind.quality.evaluation.offer import Offer, unknown_name
from toolbind.quality.jobs.job import Job


@dataclass
class World:
    """The tools and the state of one job. Write a function that makes a fresh one, and pass that function.

    Args:
        tools: A list of tools, or your own agent, with its system prompt and middleware.
        writes: The tools that change something, or their names. Tools with `needs_approval` count too.
        state: What the tools work on, or a function that reads it. A job's `state` is compared with it.
        system_prompt: For a list of tools, or in place of the agent's own.
        context: Passed to each run, as in `agent.invoke(..., context=...)`.
    """

    tools: Iterable[Any] | Agent
    _: KW_ONLY
    writes: Iterable[Any] = ()
    state: Any = None
    system_prompt: str | None = None
    context: Any = None

    @property
    def agent(self) -> Agent | None:
        return self.tools if isinstance(self.tools, Agent) else None

    @cached_property
    def offer(self) -> Offer:
        return Offer(self.tools.tools if isinstance(self.tools, Agent) else self.tools)

    @cached_property
    def write_names(self) -> set[str]:
        listed = [self.writes] if isinstance(self.writes, str) or callable(self.writes) else self.writes
        names = {getattr(tool, "name", None) or getattr(tool, "__name__", str(tool)) for tool in listed}
        for name in names - self.offer.specs.keys():
            raise unknown_name(f"The world's writes name the tool {name!r}", name, self.offer.specs)
        return names | {name for name, tool in self.offer.runnable.items() if tool.needs_approval}


def fresh_world(make_world: Callable[[], World]) -> World:
    world = make_world() if callable(make_world) else None
    if not isinstance(world, World):
        raise ConfigurationError(
            f"Each job needs a fresh world, so give a function that returns a World, not {make_world!r:.80}."
        )
    return world


def read_state(world: World) -> Any:
    """The state as JSON data."""
    from pydantic_core import to_jsonable_python

    state = world.state() if callable(world.state) else world.state
    return to_jsonable_python(state, fallback=lambda value: getattr(value, "__dict__", None) or str(value))


def check_job(job: Job, world: World) -> None:
    """Refuse a job that no agent could pass, before it costs a request."""
    for turn in job.turns:
        for call in (*turn.expect, *turn.allow, *turn.forbid):
            world.offer.check_call(call, f"Job {job.id}")
        if turn.state is not None and world.state is None:
            raise ConfigurationError(f'Job {job.id} checks the "state", so give the world one: World(state=...).')
