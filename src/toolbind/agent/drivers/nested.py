"""A run inside a tool call. Its pause suspends that call, and the call's next attempt takes it up where it stopped."""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable
from typing import Any

from toolbind.agent.core.inputs import Input, NewTurn
from toolbind.agent.core.pauses import Command, pause_id
from toolbind.agent.core.records import decode, encode
from toolbind.agent.core.state import Question, Record, State
from toolbind.agent.handle import Suspension


class NestedRun:
    """Its part of the call's memo is its records, or the id of its thread if it paused on one of its own."""

    def __init__(self, suspension: Suspension, agent: str, input: Input, thread_id: str | None) -> None:
        self._suspension = suspension
        self._agent = agent
        asked = [message.text for message in input.messages] if isinstance(input, NewTurn) else []
        self._fingerprint = zlib.crc32(ascii(asked).encode())
        self._state: State | None = None
        self.thread_id = thread_id
        self.records: list[Record] = []
        self.is_resumed = False
        if saved := self._claim():
            self.is_resumed = True
            self.thread_id = saved["thread"]
            self.records = [decode(record) for record in saved["records"]]
        else:
            suspension.keepers[f"run-{id(self)}-{len(suspension.memo)}"] = self._saved

    def input_for(self, state: State, given: Input) -> Input:
        """What this attempt goes on with, in place of the input that an earlier one was given."""
        self._state = state
        if not (self.is_resumed and state.run.id):
            return given
        answers = self._suspension.answers
        waiting = [pause_id(state.run, pause) for pause in state.run.pauses]
        answered = {key: answers[key] for key in waiting if key in answers}
        return Command(resume=answered) if answered and state.run.phase == "paused" else None

    def hand_up_pauses(self, state: State) -> None:
        if state.run.phase != "paused" or not self._suspension.is_open:
            return
        questions: dict[str, Question] = {}
        for pause in state.run.pauses:
            asked = Question(requests=pause["requests"]) if "requests" in pause else Question(value=pause["value"])
            questions[pause_id(state.run, pause)] = asked
        self._suspension.suspend(questions)

    def _claim(self) -> dict[str, Any] | None:
        """The same agent's run from the call's last attempt: the one with the same input, or else the first."""
        memo, keepers = self._suspension.memo, self._suspension.keepers
        keys = [key for key in memo if key.startswith("run-") and memo[key]["agent"] == self._agent]
        keeper: Callable[[], Any] = self._saved
        for key in sorted(keys, key=lambda key: memo[key]["input"] != self._fingerprint):
            if keepers.setdefault(key, keeper) is keeper:
                return dict(memo[key])
        return None

    def _saved(self) -> dict[str, Any]:
        thread_id, records, state = self.thread_id, list(self.records), self._state
        if thread_id and state and state.run.phase == "done":  # Its thread may move on, and its result must not.
            thread_id = None
            records = [{"begin": state.run.id, "add": state.messages, "values": state.values, "run": {"phase": "done"}}]
        stored = [json.loads(encode(record)) for record in records]
        return {"agent": self._agent, "input": self._fingerprint, "thread": thread_id, "records": stored}
