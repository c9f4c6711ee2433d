"""Noticing a model that goes round in circles."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from toolbind.messages import ToolMessage

WARNING = (
    "\n\nWarning: you have repeated this call and got the same result. Do not call it again: "
    "answer with what you have, or try something else."
)


class RepeatWatch:
    """Counts the rounds in a row that brought nothing new, which also catches two calls that take turns."""

    def __init__(self) -> None:
        self.stale_rounds = 0
        self._seen: set[tuple[str, str, str]] = set()
        self._this_round: set[tuple[str, str, str]] = set()

    def watch(self, call: Mapping[str, Any], result: ToolMessage) -> ToolMessage:
        """Note a result, and add a warning to it from the second stale round on."""
        key = (call["name"], json.dumps(call["args"], sort_keys=True, default=repr), result.text)
        self._this_round.add(key)
        if self.stale_rounds and key in self._seen and isinstance(result.content, str):
            return result.model_copy(update={"content": result.content + WARNING})
        return result

    def close_round(self) -> None:
        stale = bool(self._this_round) and self._this_round <= self._seen
        self.stale_rounds = self.stale_rounds + 1 if stale else 0
        self._seen |= self._this_round
        self._this_round = set()
