"""A run inside another's step. Its pause suspends that step, whose next attempt takes it up where it stopped."""

from __future__ import annotations

import json
import threading
import zlib
from collections.abc import Callable
from typing import Any

from toolbind.agent.core.inputs import Input, NewTurn
from toolbind.agent.core.pauses import pause_id
from toolbind.agent.core.records import decode, encode
from toolbind.agent.core.state import Pause, Question, Record, State
from toolbind.agent.core.stored_context import load_value
from toolbind.agent.core.updates import AGENT_MEMORY
from toolbind.agent.handle import StepHandle
from toolbind.errors import ConfigurationError
from toolbind.tools.command import Command
from toolbind.tools.runtime import merged_configs


class NestedRun:
    """Its part of the step's memo is its records, or the id of its thread if it paused on one of its own."""

    def __init__(self, outer: StepHandle, agent: str, input: Input, thread_id: str | None) -> None:
        self._outer = outer
        self._suspension = suspension = outer.suspension
        self._memory_key = ""
        self._agent = agent
        asked = [message.text for message in input.messages] if isinstance(input, NewTurn) else []
        self._fingerprint = zlib.crc32(ascii(asked).encode())
        self._state: State | None = None
        self.thread_id = thread_id
        self.records: list[Record] = []
        self.is_resumed = False
        if saved := self._claim():
            self.is_resumed = saved["began"]
            self.thread_id = saved["thread"]
            self.records = [decode(record) for record in saved["records"]]
        else:
            suspension.keepers[f"run-{id(self)}-{len(suspension.memo)}"] = self._saved

    def remember(self, name: str | None) -> None:
        """Go on from this agent's earlier runs on the outer thread, whose state keeps their records."""
        if not name:
            raise ConfigurationError("An agent with checkpointer=True needs a name=, by which its history is kept.")
        self._memory_key = AGENT_MEMORY + name

    def load(self) -> State:
        key, outer = self._memory_key, self._outer
        earlier = [*outer.run.state.values.get(key, ()), *outer.memories.get(key, ())]
        return State([*(decode(json.loads(text)) for text in earlier), *self.records])

    def input_for(self, state: State, given: Input) -> Input:
        """What this attempt goes on with, in place of the input that an earlier one was given."""
        self._state = state
        if not (self.is_resumed and state.run.id and (self.records or self.thread_id)):
            return given
        answers, answered = self._suspension.answers, {}
        for pause in state.run.pauses if state.run.phase == "paused" else ():
            if (key := pause_id(state.run, pause)) in answers:
                answered[key] = answers[key] if "requests" in pause else load_value(answers[key])
        return Command(resume=answered) if answered else None

    def finish(self, state: State) -> None:
        """Hand the run's pauses up, or else what it is to remember."""
        if not self._suspension.is_open:
            return
        if state.run.phase == "paused":
            questions = {pause_id(state.run, pause): _question_in(pause) for pause in state.run.pauses}
            self._suspension.questions.update(questions)
        elif self._memory_key:
            self._outer.memories.setdefault(self._memory_key, []).extend(map(encode, self.records))

    def enter(self, *, is_streamed: bool) -> None:
        """Nobody waits for a streamed run, since its reader may be the one who waits."""
        if not is_streamed:
            self._outer.working[self] = threading.get_ident()

    def leave(self) -> None:
        self._outer.working.pop(self, None)

    def step_is_suspending(self) -> bool:
        return self._suspension.is_open and bool(self._suspension.questions)

    def others_work(self, blocked_thread: int | None) -> bool:
        """Suspending the step now would cut off their calls, whose outcome would then be unknown."""
        is_wanted = self._suspension.is_open and not self._outer.run.stopped
        return is_wanted and any(thread != blocked_thread for thread in list(self._outer.working.values()))

    def _claim(self) -> dict[str, Any] | None:
        """The same agent's run from the step's last attempt: the one with the same input, or else the first."""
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
        began = self.is_resumed or state is not None
        return {
            "agent": self._agent,
            "input": self._fingerprint,
            "began": began,
            "thread": thread_id,
            "records": stored,
        }


def _question_in(pause: Pause) -> Question:
    if "requests" in pause:
        return {"requests": pause["requests"]}
    return {"value": pause["value"]} if "value" in pause else {"is_breakpoint": True}


def inherited_config(outer: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Callbacks need no handing down: they hear all that happens inside the outer run."""
    return merged_configs({part: outer[part] for part in ("configurable", "metadata", "tags") if part in outer}, own)
