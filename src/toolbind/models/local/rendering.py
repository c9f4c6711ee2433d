"""From plain turns to the prompt that a model was trained on."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from toolbind.errors import ModelError
from toolbind.models.local.engine import Engine
from toolbind.models.local.families import Family
from toolbind.models.prompted import paragraphs
from toolbind.models.transcript import PlainTurn

THINKING_END = "</think>"
_DEFAULT_SYSTEM = "You are a helpful assistant."


def rendered(engine: Engine, passages: Sequence[PlainTurn], *, thinks: bool) -> str:
    """The prompt, up to where the reply begins."""
    if engine.family.turn:
        return _by_family(engine.family, engine.family.turn, passages, thinks=thinks)
    prompt = _by_own_template(engine, passages, thinks=thinks)
    return f"{prompt}\n{THINKING_END}\n\n" if is_thinking(prompt) and not thinks else prompt


def is_thinking(prompt: str) -> bool:
    return prompt.rstrip().endswith("<think>")


def _by_family(family: Family, turn: str, passages: Sequence[PlainTurn], *, thinks: bool) -> str:
    system, opening = family.thinking if thinks and family.thinking else (family.system, family.opening)
    if passages[0].role != "system":
        passages = [PlainTurn("system", _DEFAULT_SYSTEM), *passages]
    forms = {"system": system, "assistant": family.opening + "{text}"}
    turns = [turn.format(role=role, text=forms.get(role, "{text}").format(text=text)) for role, text in passages]
    return "".join(turns) + turn.partition("{text}")[0].format(role="assistant") + opening


def _by_own_template(engine: Engine, passages: Sequence[PlainTurn], *, thinks: bool) -> str:
    """Some templates refuse a system turn, or leave it out. Its text then opens the first question."""
    first, *rest = passages
    if first.role == "system" and rest:
        with suppress(ModelError):
            return _whole(engine, passages, thinks=thinks)
        passages = [PlainTurn(rest[0].role, paragraphs(first.text, rest[0].text)), *rest[1:]]
    return _whole(engine, passages, thinks=thinks)


def _whole(engine: Engine, passages: Sequence[PlainTurn], *, thinks: bool) -> str:
    messages = [{"role": role, "content": text} for role, text in passages]
    body = {"messages": messages, "chat_template_kwargs": {"enable_thinking": thinks}}
    prompt = str(engine.post("/apply-template", body)["prompt"])
    for role, text in passages:
        if text.strip() not in prompt:
            raise ModelError(
                f"The chat template of {engine.name} leaves out a turn of the {role}, so the model cannot follow the "
                "conversation. Choose an instruct or chat model.",
                provider="local",
            )
    return prompt
