"""One `run_code`: the program's calls go to the agent's tools, and one that waits for a person suspends it."""

from __future__ import annotations

import json
import zlib
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from contextvars import copy_context
from functools import partial
from typing import Any, NamedTuple, cast

from toolbind._internal.media import media_in
from toolbind._internal.sandbox import read_code
from toolbind._internal.threads import in_thread
from toolbind.agent.core.records import decode, encode
from toolbind.agent.core.state import Verdict
from toolbind.agent.core.steps import Outcome
from toolbind.agent.execute.inner_calls import CallChain
from toolbind.agent.execute.work import Work
from toolbind.agent.handle import CallSuspended
from toolbind.errors import ToolException
from toolbind.messages import ToolCall, ToolMessage
from toolbind.middleware.code_mode.functions import ToolFunction
from toolbind.middleware.code_mode.program import FunctionCall, Program
from toolbind.middleware.stepwise import Wait, Waits
from toolbind.tools import ToolRuntime

_MEMO = "code"
_VERSION = 1
_MOST_LISTED = 10
_NOTE_CHARS = 300


class CodeLimits(NamedTuple):
    seconds: float
    calls: int
    memory: int


class CodeRun:
    def __init__(
        self, outer: Work, runtime: ToolRuntime, functions: Mapping[str, ToolFunction], limits: CodeLimits
    ) -> None:
        self._outer, self._runtime, self._functions, self._limits = outer, runtime, functions, limits
        self._inner = CallChain(outer)
        self._program = Program(functions, limits.seconds, limits.memory)
        self._saved = saved = outer.suspension.memo.get(_MEMO, {})
        self._finished: int = saved.get("finished", 0)
        self._writes: list[str] = list(saved.get("writes", ()))
        """The finished calls that must not be made again."""
        self._notes: list[str] = list(saved.get("notes", ()))
        """What the model must learn even if its code hides it."""
        self._review: dict[str, Any] = dict(saved.get("review", ()))
        """Of the call under way: what a person is asked about it, or its verdict."""
        self._tool = ""

    def run(self, code: str) -> Waits[str]:
        """Middleware may call it again, to retry or after its own pause. Code that has ended does not run again."""
        keepers = self._outer.suspension.keepers
        if self._runtime._fatal:
            raise self._runtime._fatal
        if _MEMO in keepers:
            self._saved = keepers[_MEMO]()
        elif self._saved.get("v") == _VERSION:
            self._inner.take(cast("Outcome", decode(self._saved["effects"])))
        keepers[_MEMO] = self._memo
        if "report" not in self._saved:
            with closing(self._program):
                yield from self._go_on(code)
        if self._saved["failed"]:
            raise ToolException(self._saved["report"])
        return str(self._saved["report"])

    def _go_on(self, code: str) -> Waits[None]:
        program = self._program
        try:
            call = yield _off_the_loop(self._restore) if self._saved else _off_the_loop(program.start, read_code(code))
            while call:
                call = yield _off_the_loop(program.answer, (yield from self._call(call)))
            self._saved = {"report": self._report() or "The code ran and printed nothing.", "failed": False}
        except ToolException as error:
            self._saved = {"report": self._report(f"Error: {error}", self._what_stands()), "failed": True}
        except CallSuspended:
            progress = {"finished": self._finished, "writes": self._writes, "notes": self._notes}
            self._saved = {"program": program.saved(), "tool": self._tool, "review": self._review, **progress}
            raise
        except Exception as error:  # A fault in middleware ends the run, as it would outside the code.
            self._runtime._fatal = error
            raise

    def _memo(self) -> dict[str, Any]:
        return {**self._saved, "v": _VERSION, "effects": json.loads(encode(self._outer.step.effects))}

    def _restore(self) -> FunctionCall:
        """What a person decided holds only for the call that they were asked about."""
        with suppress(ToolException, ValueError, RuntimeError, zlib.error):
            call = self._program.restore(self._saved["program"]) if self._saved["v"] == _VERSION else None
            if call and self._functions[call.name].tool.name == self._saved["tool"]:
                return call
        raise ToolException("The code cannot go on after its pause, since the sandbox or the tools have changed.")

    def _call(self, made: FunctionCall) -> Waits[Any]:
        """The function's result, or the exception to raise in the code."""
        if self._finished >= self._limits.calls:
            raise ToolException(f"The code was stopped at its limit of {self._limits.calls:,} calls.")
        function = self._functions[made.name]
        self._tool = function.tool.name
        try:
            args = function.arguments(made.args, made.kwargs)
        except TypeError as error:
            return error
        call = ToolCall(name=function.tool.name, args=args, id=f"{self._outer.step.id}-{self._finished + 1}")
        work = self._inner.work(call, (yield from self._verdict(call)))
        outcome: Outcome = yield Wait(partial(copy_context().run, work.run), partial(_as_a_task, work))
        if "questions" in outcome:
            self._review["memo"] = outcome["memo"]
            self._inner.pass_up(call, outcome)
        self._inner.take(outcome)
        self._finished, self._review = self._finished + 1, {}
        result = cast("ToolMessage", outcome["messages"][0])
        self._note(made.name, call, result, function)
        if result.status == "error":
            return RuntimeError(f"{made.name}: {work.answer.removeprefix('Error: ')}")
        return function.result(work.answer, work.returned)

    def _verdict(self, call: ToolCall) -> Waits[Verdict]:
        if not self._review and self._outer.definition.tools[call["name"]].needs_approval:
            self._review = dict((yield _off_the_loop(self._inner.review, call)))
        if "allowed_decisions" in self._review:
            self._review = dict(self._inner.ask(cast("Any", self._review)))
        return cast("Verdict", self._review)

    def _note(self, name: str, call: ToolCall, result: ToolMessage, function: ToolFunction) -> None:
        facts = result.response_metadata
        args = facts.get("edited", call)["args"]
        written = f"{name}({', '.join(f'{key}={value!r:.80}' for key, value in args.items())})"[:_NOTE_CHARS]
        if "edited" in facts:
            self._notes.append(f"The user changed a call on purpose, to {written}.")
        for media in filter(None, map(media_in, result.content_blocks)):
            self._notes.append(f"{written}: {media.in_words('code gets only text and data').strip('[]')}")
        if result.status == "error":
            self._notes.append(f"{written} failed: {result.text.removeprefix('Error: '):.{_NOTE_CHARS}}")
        elif not function.tool.idempotent:
            self._writes.append(written)

    def _what_stands(self) -> str:
        if not self._writes:
            return ""
        listed = ", ".join(self._writes[-_MOST_LISTED:])
        if len(self._writes) > _MOST_LISTED:
            counts = Counter(written.partition("(")[0] for written in self._writes)
            listed = ", ".join(f"{count} of {name}" for name, count in counts.items()) + f"; the last were {listed}"
        return f"[These calls had finished. If they change anything, do not repeat them: {listed}]"

    def _report(self, *endings: str) -> str:
        notes = [f"[{note}]" for note in self._notes[:_MOST_LISTED]]
        if more := self._notes[_MOST_LISTED:]:
            notes.append(f"[{len(more)} more calls failed, were changed or gave media.]")
        return "\n".join(filter(None, (self._program.output, *notes, *endings)))


def _off_the_loop(function: Callable[..., Any], *arguments: Any) -> Wait:
    blocking = partial(function, *arguments)
    return Wait(blocking, partial(in_thread, blocking))


async def _as_a_task(work: Work) -> Outcome:
    """A task has contextvars of its own."""
    import asyncio

    return await asyncio.create_task(work.arun())
