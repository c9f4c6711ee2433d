"""Asking the person at the terminal whether a call may run, or what a tool wants to know."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from toolbind.cli.display.terminal import one_line, say
from toolbind.cli.stdin import ask, has_person
from toolbind.errors import ApprovalRequiredError

YES = ("y", "yes", "ｙ", "是", "好")
NO = ("n", "no", "ｎ", "否", "不")


def decide(name: str, args: Mapping[str, Any], allowed: Sequence[str] = ("approve", "reject")) -> dict[str, Any]:
    """One decision, in the shape that `Command(resume=...)` takes. Only a clear yes approves."""
    if not has_person():
        say(f"{one_line(name)} needs approval, and there is no terminal to ask on.", "yellow")
        return {"type": "reject", "message": "Nobody is there to approve it."}
    say(f"{one_line(name)} needs your approval:", "bold yellow")
    for key, value in args.items():  # Whole, since what is cut off could be what matters.
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        lines = text.replace("\r\n", "\n").replace("\r", "\\r").split("\n")
        if len(lines) > 1:
            lines = [f"\n  | {line}" for line in lines]
        say(f"  {one_line(key)}: {''.join(lines)}")
    can_edit = "edit" in allowed
    while True:
        answer = ask("Run it? [y]es, [N]o, [e]dit, or say why not: " if can_edit else "Run it? [y/N] ") or "n"
        if answer.lower() in YES:
            return {"type": "approve"}
        if answer.lower() in NO:
            return {"type": "reject"}
        if not (can_edit and answer.lower() in ("e", "edit")):
            return {"type": "reject", "message": answer}
        if changes := _ask_changes():
            return {"type": "edit", "edited_action": {"name": name, "args": {**args, **changes}}}


def answer_question(question: Any) -> Any:
    """The answer to a tool's `interrupt`."""
    from toolbind.agent.core.pauses import typed_answer

    text = question if isinstance(question, str) else json.dumps(question, ensure_ascii=False, default=str)
    if not has_person():
        raise ApprovalRequiredError(f"A tool asks something, and there is no terminal to answer on: {one_line(text)}")
    say(text, "bold yellow")
    answer = ask("Your answer: ")
    if answer is None:
        raise ApprovalRequiredError("The question got no answer, so the run stopped.")
    return typed_answer(answer)


def _ask_changes() -> dict[str, Any] | None:
    try:
        changes = json.loads(ask("Run it with these arguments changed (JSON): ") or "")
    except ValueError:
        changes = None
    if isinstance(changes, dict):
        return changes
    say('Give a JSON object, such as {"amount": 5}.', "red")
    return None
