"""A stand-in for a small model under guidance, which proposes what it is told to. Its values are made up."""

from collections import deque
from typing import NamedTuple

from toolbind import AIMessage, HumanMessage, ToolMessage
from toolbind.models.guided.guide import guided_reply
from toolbind.models.guided.writer import Decision
from toolbind.models.request import Request
from toolbind.models.transcript import Notation


class Thinking(NamedTuple):
    thought: str
    proposal: object
    then: list


def thinking(thought, proposal, then=()):
    """A proposal with the rest of its thought, and the calls that the model writes if it is given their start."""
    return Thinking(thought, proposal, list(then))


class ScriptedWriter:
    """A proposal is an answer's text, a call as (name, args), or a list of calls. One that is barred is skipped."""

    notation = Notation()

    def __init__(self, proposals, asides):
        self._proposals, self._asides = deque(proposals), asides
        self.choices, self.languages, self.prompt = [], [], ""

    def decide(self, passages, choices):
        self.choices.append(choices)
        self.prompt = "\n".join(passage.text for passage in passages)
        while self._proposals:
            step = self._proposals.popleft()
            thought, self._step, then = step if isinstance(step, Thinking) else thinking("", step)
            thought = f"{choices.lead} {thought}".strip()
            if isinstance(self._step, str):
                if choices.may_answer:
                    return Decision(thought, [])
                continue
            named = self._step if isinstance(self._step, list) else [self._step]
            if all(name in choices.tools for name, _ in named):
                self._step = [*named, *then]
                return Decision(thought, [name for name, _ in named])
        self._step = "?"
        return Decision(choices.lead, [])

    def arguments(self, tool, earlier):
        """With nothing more in its script, it repeats itself, as a model does."""
        return self._step[min(len(earlier), len(self._step) - 1)][1]

    def answer(self, language, on_text):
        self.languages.append(language)
        for character in self._step:
            on_text(character)
        return True

    def aside(self, passages, pattern):
        if "action" in pattern:
            return self._asides.get("wants", "action")
        value = passages[-1].text.rpartition("Value: ")[2]
        return self._asides.get(value, value)


def called(name, args, result, status="success", thought=""):
    """A call and its result, for a history."""
    call_id = f"{name}{args}"
    call = AIMessage(tool_calls=[{"name": name, "args": args, "id": call_id}], response_metadata={"thought": thought})
    return [call, ToolMessage(result, tool_call_id=call_id, name=name, status=status)]


def guide(tools, history, *proposals, tool_choice=None, **asides):
    """The reply, the text that was streamed, and the writer."""
    messages = [HumanMessage(each) if isinstance(each, str) else each for each in history]
    specs = [{"name": tool.name, "description": tool.description, "parameters": tool.parameters} for tool in tools]
    writer, shown = ScriptedWriter(proposals, asides), []
    reply = guided_reply(writer, Request(messages, specs, tool_choice, {}, stream=True), shown.append)
    return reply, "".join(shown), writer


def calls_of(tools, history, *proposals, **asides):
    reply, _, _ = guide(tools, history, *proposals, **asides)
    return [(call.name, call.arguments) for call in reply.calls]
