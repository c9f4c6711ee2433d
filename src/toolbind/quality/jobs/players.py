"""Who does a job: here, a toolbind agent. The benchmark has another player for LangChain."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

from toolbind.agent.agent import Agent, create_agent
from toolbind.errors import ConfigurationError, RunLimitError
from toolbind.messages import BaseMessage, HumanMessage
from toolbind.models.base import ChatModel
from toolbind.quality.evaluation.runner import model_identity, model_label
from toolbind.quality.evaluation.scoring import MadeCall
from toolbind.quality.jobs.world import World
from toolbind.store.threads.memory import InMemorySaver
from toolbind.tools.command import Command

MAX_STEPS = 12
_THREAD = {"configurable": {"thread_id": "job"}}
_MOST_PAUSES = 50

Approves = Callable[[MadeCall], bool]


class Player(Protocol):
    """One conversation in one world."""

    label: str
    identity: object
    """Whatever, beside the world's tools and the job, a result in the journal depends on."""

    def ask(self, question: str, approves: Approves) -> Iterator[BaseMessage]:
        """The replies and results that follow the question, as they come. The last one is the answer."""


class AgentPlayer:
    def __init__(self, world: World, model: ChatModel | None) -> None:
        self._agent, self._context = _agent_of(world, model), world.context
        self.label = model_label(self._agent.model)
        prompt = self._agent._options.system_prompt
        middleware = [each.name for each in self._agent.middleware]
        self.identity: object = (model_identity(self._agent.model), prompt, middleware)

    def ask(self, question: str, approves: Approves) -> Iterator[BaseMessage]:
        request: object = {"messages": [HumanMessage(question)]}
        last: BaseMessage | None = None
        for _ in range(_MOST_PAUSES):
            # The stream also has the calls that middleware later takes out of the history.
            for update in self._agent.stream(request, _THREAD, context=self._context, stream_mode="updates"):
                for step in update.keys() & {"model", "agent", "tools"}:
                    for last in update[step]["messages"]:
                        yield last
            state = self._agent.get_state(_THREAD)
            if not state.interrupts:
                yield from _changed_answer(state.values, last)
                return
            request = Command(resume={pause.id: _decisions(pause.value, approves) for pause in state.interrupts})
        raise RunLimitError(f"The run paused {_MOST_PAUSES} times.")


def _agent_of(world: World, model: ChatModel | None) -> Agent:
    """Its threads stay in memory, whatever checkpointer the user's agent has."""
    if world.agent:
        changes = {"model": model, "system_prompt": world.system_prompt}
        given = {name: value for name, value in changes.items() if value is not None}
        return world.agent.with_options(checkpointer=InMemorySaver(), **given)
    if model is None:
        raise ConfigurationError("The world has tools and no agent, so name a model.")
    return create_agent(
        model, world.offer.given, system_prompt=world.system_prompt, checkpointer=InMemorySaver(), max_steps=MAX_STEPS
    )


def _decisions(pause: Any, approves: Approves) -> dict[str, list[dict[str, str]]]:
    if not isinstance(pause, dict) or "action_requests" not in pause:
        raise RunLimitError("The run paused for an answer that a job cannot give.")
    decisions = []
    for call, review in zip(pause["action_requests"], pause["review_configs"], strict=True):
        decision = "approve" if approves(call) else "reject"
        if decision not in review["allowed_decisions"]:
            raise RunLimitError(f"The run stayed paused, since {call['name']} does not take the decision {decision}.")
        decisions.append({"type": decision})
    return {"decisions": decisions}


def _changed_answer(state: dict[str, Any], last: BaseMessage | None) -> Iterator[BaseMessage]:
    """What the user sees, where a hook has changed the model's last reply or added one."""
    final = state["messages"][-1]
    if final.type == "ai" and not final.tool_calls and (last is None or final.text != last.text):
        yield final
