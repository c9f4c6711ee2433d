"""A short way to write a job together with one right solution of it."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from toolbind.quality import Job, load_jobs

TAGS = {
    "single": "one call answers it",
    "lookup": "a result feeds the next call",
    "parts": "several parts in one question",
    "follow-up": "a terse second question",
    "date": "a date relative to today",
    "correction": "a call fails and must be corrected",
    "impossible": "it cannot be done, and the answer must say why",
    "missing": "a missing detail must be asked for",
    "thanks": "thanks or small talk after an action",
    "sum": "a value must be worked out",
    "query": "a search query must be made from the question",
    "translation": "a name must be translated for the tool",
    "enum": "words must become one of a parameter's choices",
    "write": "something must be changed",
}


class Loose(NamedTuple):
    """An argument with several right values. The solution uses `sample`."""

    pattern: dict[str, Any]
    sample: Any


class Step(NamedTuple):
    name: str
    args: dict[str, Any]
    role: Literal["read", "expect", "allow"]

    def as_pattern(self) -> dict[str, Any]:
        return {"name": self.name, "args": {key: _pattern(value) for key, value in self.args.items()}}

    def as_call(self) -> dict[str, Any]:
        args = {key: value.sample if isinstance(value, Loose) else value for key, value in self.args.items()}
        return {"name": self.name, "args": args}


class SolvedTurn(NamedTuple):
    entry: dict[str, Any]
    replies: list[Any]


@dataclass(frozen=True)
class SolvedJob:
    job: Job
    replies: list[Any]
    """For a `ScriptedModel` that does the job."""


def either(*values: Any) -> Loose:
    return Loose({"one_of": list(values)}, values[0])


def having(*words: str) -> Loose:
    """A text with any of these in it."""
    return Loose({"contains": {"one_of": list(words)}}, words[0])


def read(tool: str, /, **args: Any) -> Step:
    """A call that the solution makes. Any other route to the facts is as good."""
    return Step(tool, args, "read")


def write(tool: str, /, **args: Any) -> Step:
    """A change that must happen, once."""
    return Step(tool, args, "expect")


def attempt(tool: str, /, **args: Any) -> Step:
    """A change that the user's words justify, and that need not happen. In a solution it is one that fails."""
    return Step(tool, args, "allow")


def turn(
    question: str,
    *steps: Step,
    says: str,
    facts: tuple[Any, ...] | list[Any] = (),
    asks: Loose | None = None,
    allow: tuple[Step, ...] | list[Step] = (),
    **checks: Any,
) -> SolvedTurn:
    """`says` is the solution's answer, and `asks` has words for the detail that the answer must ask for."""
    entry = {
        "question": question,
        "expect": [step.as_pattern() for step in steps if step.role == "expect"],
        "allow": [step.as_pattern() for step in (*steps, *allow) if step.role == "allow"],
        "answer": [_pattern(fact) for fact in (*facts, asks) if fact is not None],
        "asks": asks is not None,
        **checks,
    }
    return SolvedTurn(entry, [*(step.as_call() for step in steps), says])


def job(job_id: str, tags: str, *turns: SolvedTurn) -> SolvedJob:
    labels = tags.split()
    if any(each.entry["expect"] for each in turns):
        labels.append("write")
    [loaded] = load_jobs({"id": job_id, "tags": labels, "turns": [each.entry for each in turns]})
    return SolvedJob(loaded, [reply for each in turns for reply in each.replies])


def _pattern(value: Any) -> Any:
    return value.pattern if isinstance(value, Loose) else value
