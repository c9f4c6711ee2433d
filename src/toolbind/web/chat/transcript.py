"""A stored thread as the entries that the page draws: questions, replies and calls. Each has a lasting `key`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any

from toolbind.agent.core.state import ApprovalRequest
from toolbind.agent.questions import is_question, is_summary
from toolbind.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from toolbind.tools.approval import DESCRIPTION_PREFIX
from toolbind.web.chat.activity import InnerCall, joined
from toolbind.web.chat.content import content_of, media_view, status_of
from toolbind.web.chat.conversations import Stored
from toolbind.web.chat.notes import PartialReply
from toolbind.web.chat.pauses import noted_command, open_pauses, question_of
from toolbind.web.markdown import render

TranscriptEntry = dict[str, Any]
_NOTICES = {"length": "cut_off", "content_filter": "filtered"}


class Transcript:
    def __init__(self, stored: Stored, turn_id: str | None) -> None:
        """`turn_id` is that of the turn under way. Markdown is left to `with_blocks`, as most entries are sent once."""
        self._state, self._notes = stored
        self._is_running = turn_id is not None
        self._messages = self._state.messages
        self._partial = {ending["reply"]["after"]: ending for ending in self._notes.endings}
        self._inner: dict[str, list[InnerCall]] = {}
        for note in self._notes.inner:
            for key, calls in note["calls"].items() if note["turn"] != turn_id else ():
                self._inner[key] = joined(self._inner.get(key, []), calls)
        self.entries = list(self._entries())

    def live(self, reply: PartialReply, activity: Mapping[str, Any]) -> list[TranscriptEntry]:
        """With what goes on inside the calls, and the reply under way, unless that was stored a moment ago."""
        entries = list(self.entries)
        for index, entry in enumerate(entries):
            if inside := activity.get(entry["key"]):
                entries[index] = {**entry, **inside, "calls": joined(entry["calls"], inside["calls"])}
        if self._messages and self._messages[-1].id == reply["after"]:
            entries += _partial_reply(reply, None)
        return entries

    def ending(self) -> dict[str, Any] | None:
        """Why the thread can be continued, if it can."""
        run = self._state.run
        if self._is_running or run.phase == "done":
            return None
        if open_pauses(self._state) and not noted_command(self._state, self._notes):
            return None
        if run.phase == "paused":
            return {"reason": "paused", "error": None}
        endings = self._notes.endings
        if not endings or endings[-1]["run"] != run.id:
            return {"reason": "interrupted", "error": None}
        error = endings[-1]["error"]
        return {"reason": "failed" if error else "stopped", "error": error}

    def _entries(self) -> Iterator[TranscriptEntry]:
        for index, message in enumerate(self._messages):
            if is_summary(message):
                facts = {"reasoning": "", "notice": "summary", "is_answer": False}
                yield {"kind": "reply", "key": message.id, **_content(message), **facts}
            elif is_question(message):
                yield {"kind": "question", "key": message.id, **_content(message)}
            elif isinstance(message, AIMessage):
                yield from self._reply(message)
                yield from self._calls(message, index)
            yield from self._broken_reply(index)
        for ask in self._asks(None):
            yield {"kind": "ask", "key": f"{ask['pause']}/{ask['index']}", **ask}

    def _reply(self, message: AIMessage) -> Iterator[TranscriptEntry]:
        has_calls = bool(message.tool_calls or message.invalid_tool_calls)
        content, reasoning = _content(message), message.additional_kwargs.get("reasoning_content", "")
        is_empty = not (content["text"].strip() or content["media"])
        notice = _NOTICES.get(message.response_metadata.get("finish_reason", ""))
        if is_empty and not has_calls:
            notice = notice or "empty"
        if reasoning or notice or not is_empty:
            facts = {"reasoning": reasoning, "notice": notice, "is_answer": not has_calls}
            yield {"kind": "reply", "key": message.id, **content, **facts}

    def _broken_reply(self, index: int) -> list[TranscriptEntry]:
        """What was shown of a reply that ended half-way stays, until the model is asked for it again."""
        ending = self._partial.get(self._messages[index].id)
        if not ending:
            return []
        following = self._messages[index + 1 : index + 2]
        is_asked_again = not isinstance(following[0], HumanMessage) if following else self._is_running
        if is_asked_again:
            return []
        return _partial_reply(ending["reply"], "broken" if ending["error"] else "stopped")

    def _calls(self, reply: AIMessage, index: int) -> Iterator[TranscriptEntry]:
        later = (self._messages[at] for at in range(index + 1, len(self._messages)))
        answering = takewhile(lambda message: not isinstance(message, AIMessage), later)
        results = {message.tool_call_id: message for message in answering if isinstance(message, ToolMessage)}
        is_latest = reply is self._state.last_reply()[0]
        if is_latest:
            results |= {call_id: result for call_id, (result, _) in self._state.results.items()}
        repaired = {repair.get("tool_call_id") for repair in reply.response_metadata.get("repairs", ())}
        for call in (*reply.tool_calls, *reply.invalid_tool_calls):
            entry: TranscriptEntry = {"kind": "call", "key": f"{reply.id}/{call['id']}", "name": call["name"]}
            entry |= {"args": call["args"], "repaired": call["id"] in repaired, "status": "not_run", "asks": []}
            entry["calls"] = self._inner.get(entry["key"], [])
            if result := results.get(call["id"]):
                entry |= {"status": status_of(result), "result": _content(result)}
                entry |= _edit(call, result.response_metadata)
            elif is_latest:
                entry |= self._open_call(call)
            yield entry

    def _open_call(self, call: Mapping[str, Any]) -> TranscriptEntry:
        verdict = self._state.verdicts.get(call["id"], {})
        asks = list(self._asks(call["id"]))
        status = "queued" if self._is_running or self._state.run.phase == "paused" else "not_run"
        if call["id"] in self._state.started:
            status = "running" if self._is_running else "unknown"
        elif "refusal" in verdict:
            status = verdict.get("status", "error")
        elif asks:
            status = _status_while_asked(asks)
        return {"status": status, "asks": asks, **_edit(call, verdict)}

    def _asks(self, call_id: str | None) -> Iterator[dict[str, Any]]:
        """What a person is asked about this call or by it, as by a sub-agent. With None, what a hook asks."""
        for key, pause in () if self._is_running else open_pauses(self._state).items():
            is_nested = "key" in pause
            if is_nested and pause.get("call") != call_id:
                continue
            if "requests" not in pause:
                yield self._ask(key, 0) | {"question": question_of(pause)}
            for index, request in enumerate(pause.get("requests", ())):
                if is_nested or request["id"] == call_id:
                    yield self._ask(key, index) | request_view(request) | {"is_nested": is_nested}

    def _ask(self, pause: str, index: int) -> dict[str, Any]:
        ask: dict[str, Any] = {"pause": pause, "index": index}
        if (pause, index) in self._notes.answers:
            ask["answer"] = self._notes.answers[pause, index]
        return ask


def with_blocks(entry: TranscriptEntry) -> TranscriptEntry:
    return {**entry, "blocks": render(entry["text"])} if entry["kind"] == "reply" else entry


def request_view(request: ApprovalRequest) -> dict[str, Any]:
    """The stock description only repeats the name and arguments, so only the application's own words are kept."""
    note = request["description"].partition(f"\n\nTool: {request['name']}\nArgs: ")[0]
    description = "" if note == DESCRIPTION_PREFIX else note
    allowed = request["allowed_decisions"]
    return {"name": request["name"], "args": request["args"], "description": description, "allowed": allowed}


def _status_while_asked(asks: list[dict[str, Any]]) -> str:
    unanswered = [ask for ask in asks if "answer" not in ask]
    if not unanswered:
        return "decided"
    return "asking" if "question" in unanswered[0] else "waiting"


def _content(message: BaseMessage) -> dict[str, Any]:
    text, media = content_of(message)
    views = [{**media_view(each), "message": message.id, "index": index} for index, each in enumerate(media)]
    return {"text": text, "media": views}


def _edit(call: Mapping[str, Any], facts: Mapping[str, Any]) -> TranscriptEntry:
    """The call that ran in place of the model's."""
    return {**facts["edited"], "is_edited": True, "original": call["args"]} if "edited" in facts else {}


def _partial_reply(reply: PartialReply, notice: str | None) -> list[TranscriptEntry]:
    if not (reply["text"].strip() or reply["reasoning"]):
        return []
    facts = {"reasoning": reply["reasoning"], "notice": notice, "is_answer": notice is not None}
    return [{"kind": "reply", "key": f"{reply['after']}/partial", "text": reply["text"], "media": [], **facts}]
