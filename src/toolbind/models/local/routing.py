"""Which tool a message is for, asked apart from the call.

Under its tool prompt a small model leans to any call, and to the tool that is easiest to call. Continuing a list of
examples, in which it first says what the message wants, it chooses far better.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from toolbind.models.local.grammar import LINE
from toolbind.models.local.session import Session
from toolbind.models.prompted import neutralise

_EXAMPLES = """\
Each message goes to the tool that can give what it wants, or to none.

Tools:
- book_flight: Book a flight between two cities.
- translate: Translate a text.
- google: Look something up on the internet.
Message: Who is the mayor of Lyon?
Wants: a fact to look up
Tool: google
Message: Hi, nice to meet you.
Wants: small talk
Tool: none
Message: 我想订明天去成都的机票
Wants: a flight booking
Tool: book_flight
Message: Book a hotel in Rome.
Wants: a hotel booking
Tool: none
Message: What does a Tesla cost these days?
Wants: a price to look up
Tool: google
Message: 你真棒
Wants: small talk
Tool: none

Tools:
"""
_WANTS_TOKENS = 14
_LINE_CHARACTERS = 400


class Router:
    def __init__(self, session: Session, tools: Sequence[Mapping[str, Any]], message: str) -> None:
        self._session = session
        self._answers: dict[str | None, str] = {tool["name"]: f" {tool['name']}\n" for tool in tools}
        self._answers[None] = " none\n"
        self._prefix = _EXAMPLES + "".join(
            f"- {tool['name']}: {_line(tool.get('description', ''))}\n" for tool in tools
        )
        self._prompt = f"{self._prefix}Message: {_line(message)}\nWants:"

    @cached_property
    def chances(self) -> dict[str | None, float]:
        """How likely each tool is to be the one for the message. None stands for no tool."""
        self._session.begin(self._prompt, self._prefix)
        wants = self._session.complete(self._prompt, LINE, _WANTS_TOKENS).text.rstrip("\n")
        return self._session.chances(f"{self._prompt}{wants}\nTool:", self._answers)

    def chance_of_small_talk(self) -> float:
        """For a bare "ok" the model invents a want that fits some tool, but small talk stays among its candidates."""
        self._session.begin(self._prompt, self._prefix)
        return self._session.next_tokens(self._prompt).get(" small", 0)

    def chances_to_supply(self, parameter: str) -> dict[str | None, float]:
        """How likely each tool is to find out an argument that the message does not give."""
        prompt = f"{self._prompt} first, to find out the user's {parameter}\nTool:"
        self._session.begin(prompt, self._prefix)
        return self._session.chances(prompt, self._answers)


def _line(text: str) -> str:
    return neutralise(re.sub(r"\s+", " ", text).strip()[:_LINE_CHARACTERS])
