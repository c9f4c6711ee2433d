"""A call outside any agent that can still pause and stream, for a server or a graph that does the asking itself."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from toolbind.agent.core.state import State
from toolbind.agent.core.steps import NO_AGENT
from toolbind.agent.handle import CallSuspended, RunHandle, StepHandle, Suspension, current_step
from toolbind.agent.protocol import Runtime
from toolbind.tools.runtime import ToolRuntime, read_config


@contextmanager
def lone_call(runtime: ToolRuntime, suspension: Suspension, *, can_pause: bool = True) -> Iterator[None]:
    """Run the call in this block. If it pauses, the block ends early and `suspension.questions` has what it asks."""
    config = read_config(runtime.config)
    run = RunHandle(
        plan=replace(NO_AGENT, can_pause=can_pause),
        state=State(),
        context=runtime.context,
        config=config,
        conversation_id=runtime.conversation_id,
        store=runtime.store,
        on_streamed=lambda item: runtime.stream_writer(item.data),
    )
    own = Runtime(runtime.context, config, runtime.store, runtime.stream_writer)
    step = StepHandle(run, own, "tools", runtime.tool_call_id, suspension)
    token = current_step.set(step)
    try:
        yield
    except (Exception, CallSuspended, BaseExceptionGroup):
        if not suspension.questions:
            raise
    finally:
        current_step.reset(token)
        suspension.is_open, step.is_abandoned = False, bool(suspension.questions)
