"""The parts of a request, as the model lists them in its first thought: `what is wanted [tool]; ...`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from toolbind.models.guided.writer import WANTS

_PART = re.compile(r"[\s;,.]*(?:and |then )*(.+?) \[([^\W\d][^\[\]]*)\]")


class Part(NamedTuple):
    text: str
    tool: str

    def __str__(self) -> str:
        return f"{self.text} [{self.tool}]"


def plan_in(thought: str, tools: Collection[str]) -> list[Part]:
    """The parts that one of `tools` can do."""
    listed = thought.partition(WANTS)[2]
    parts = (Part(text, tool) for text, named in _PART.findall(listed) for tool in re.split(r"[ ,(]+", named))
    return list(dict.fromkeys(part for part in parts if part.tool in tools))


def up_to_the_plan(thought: str) -> str:
    """The thought without what it says after its last part."""
    listed, bracket, _ = thought.rpartition("]")
    return f"{listed}]." if bracket and WANTS in listed else ""


def left_after(plan: Sequence[Part], called: Iterable[str]) -> list[Part]:
    """Each call accounts for one part."""
    unused, left = Counter(called), []
    for part in plan:
        unused[part.tool] -= 1
        if unused[part.tool] < 0:
            left.append(part)
    return left
