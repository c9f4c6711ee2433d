"""The embedded model's two ways to reply: freely, or piece by piece under guidance."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any

from toolbind.models.guided.prompt import ANSWER, NEXT_TURN, answer_label, heading
from toolbind.models.guided.writer import Choices, CutOff, Decision, Spec
from toolbind.models.local.cache import digest
from toolbind.models.local.grammar import arguments_grammar, aside_grammar, decision_grammar, json_grammar
from toolbind.models.local.session import Session
from toolbind.models.prompted import prompted_messages, system_text
from toolbind.models.request import OnDelta, Reply, Request
from toolbind.models.transcript import Call, PlainTurn, joined, passage_of, spoken
from toolbind.schema.digits import WrittenFloat, keep_digits

_ASIDES_KEPT = 128


def plain_reply(session: Session, request: Request, on_delta: OnDelta) -> Reply:
    """Any tools are only listed in the prompt, and recovery reads the calls from the text."""
    messages = request.messages
    if request.tools and request.tool_choice != "none":
        messages = prompted_messages(messages, request.tools, request.tool_choice)
    notation = session.engine.family.notation
    passages = joined(system_text(messages), (passage_of(message, notation) for message in spoken(messages)))
    shape, grammar = session.options.get("response_format", {}), ""
    if shape.get("type") in ("json_object", "json_schema"):
        grammar = json_grammar(shape.get("json_schema", {}).get("schema") or {"type": "object"})
    text, cut_off = session.write(session.begin(passages), grammar, on_delta)
    return Reply(text, (), "length" if cut_off else "stop")


class LocalWriter:
    """Each piece goes on from the text before it, under a grammar."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.notation = session.engine.family.notation
        self._passages: Sequence[PlainTurn] = ()
        self._heading = self._prompt = ""

    def decide(self, passages: Sequence[PlainTurn], choices: Choices) -> Decision:
        self._passages, self._prompt = passages, self._session.begin(passages)
        begun = f"{self._prompt}Thought: {choices.lead}"
        if choices.is_thought_out:
            written = "Next:" + self._session.deliberate(f"{begun}\nNext:", decision_grammar(choices))
        else:
            written = self._session.deliberate(begun, decision_grammar(choices))
        thought, _, names = written.rpartition("Next: ")
        tools = [name for name in names.strip().split(", ") if name != ANSWER or name in choices.tools]
        decision = Decision((choices.lead + thought).strip(), tools)
        self._heading = heading(decision)
        return decision

    def arguments(self, tool: Spec, earlier: Sequence[Call]) -> dict[str, Any]:
        prompt = self._step() + self.notation.up_to_arguments(earlier, tool["name"])
        text, cut_off = self._session.write(prompt, arguments_grammar(tool["parameters"]))
        if cut_off:
            raise CutOff(tool["name"], text)
        written, _ = json.JSONDecoder(strict=False, parse_float=WrittenFloat).raw_decode(text.lstrip())
        return dict(keep_digits(written, tool["parameters"]))

    def answer(self, language: str, on_text: Callable[[str], None]) -> bool:
        return not self._session.write(self._step() + answer_label(language), on_text=on_text, stop=NEXT_TURN).cut_off

    def aside(self, passages: Sequence[PlainTurn], pattern: str) -> str:
        known, key = self._session.engine.asides, digest(passages)
        if key not in known:
            self._prompt = ""
            known[key] = self._session.deliberate(self._session.begin(passages, is_aside=True), aside_grammar(pattern))
            if len(known) > _ASIDES_KEPT:
                del known[next(iter(known))]
        return known[key].strip()

    def _step(self) -> str:
        self._prompt = self._prompt or self._session.begin(self._passages)  # An aside has displaced it.
        return self._prompt + self._heading
