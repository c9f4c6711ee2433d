"""One call of a model: from its pieces to chunks, and from its reply to a recovered message."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any

from toolbind.messages import AIMessage, AIMessageChunk, BaseMessage, InvalidToolCall, ToolMessage, piece_of_reply
from toolbind.models.continuation import Continuation
from toolbind.models.long_results import Room
from toolbind.models.request import Reply
from toolbind.models.toolset import Toolset
from toolbind.recovery import Recovered

OnChunk = Callable[[AIMessageChunk], None]

# With these, the provider itself does not stand by the reply's calls.
_DISOWNED = ("content_filter", "schema_enforcement_failed")


class Habits:
    """What a model's replies have shown about it. Its bound copies share this."""

    opens_thinking_in_prompt = False


class Turn:
    def __init__(
        self, messages: Sequence[BaseMessage], toolset: Toolset, room: Room, habits: Habits, on_chunk: OnChunk | None
    ) -> None:
        self._continuation = Continuation(messages, toolset.wire_names, room)
        self.history, self._taken_ids, _ = self._continuation.history
        self.memo = self._continuation.memo
        self._given = messages
        self._toolset = toolset
        self._on_chunk = on_chunk
        self._habits = habits
        self._text_shown: list[str] = []
        self._reasoning_shown = 0
        if on_chunk:
            expects_closer = habits.opens_thinking_in_prompt
            self._filter = toolset.recovery.text_filter(self._is_asked_for, expects_closer=expects_closer).feed

    def on_delta(self, text: str, reasoning: str = "", /) -> None:
        if self._on_chunk is None:
            return
        if text:
            text, thinking = self._filter(text)
            reasoning += thinking
        if reasoning:
            self._reasoning_shown += len(reasoning)
            self._on_chunk(piece_of_reply("", {"reasoning_content": reasoning}))
        if text:
            self._text_shown.append(text)
            self._on_chunk(piece_of_reply(text, {}))

    def finish(self, reply: Reply, provider: str, model_name: str) -> AIMessage:
        """Recover the reply's calls, and stream whatever has not been shown."""
        toolset, calls = self._toolset, reply.calls
        if toolset.real_names:  # A model may use the real name, which it has read in a prompt or an error.
            wire_of = {name: wire for wire, name in toolset.real_names.items()}
            calls = [call._replace(name=wire_of.get(str(call.name), call.name)) for call in calls]
        found = toolset.recovery.recover(
            reply.text,
            calls,
            reasoning=reply.reasoning,
            cut_off=reply.finish_reason in ("length", "content_filter"),
            untrusted=(message.text for message in self._given if isinstance(message, ToolMessage)),
            taken_ids=self._taken_ids,
            is_asked_for=self._is_asked_for,
        )
        self._habits.opens_thinking_in_prompt = found.opened_in_prompt
        if reply.rejection or reply.finish_reason in _DISOWNED:
            found = found._replace(tool_calls=[], invalid_tool_calls=_all_refused(found, reply))
        if toolset.real_names:
            for call in (*found.tool_calls, *found.invalid_tool_calls):
                call["name"] = toolset.real_names.get(call["name"], call["name"])
        for call in found.tool_calls if toolset.injected else ():
            for name in toolset.injected.get(call["name"], ()):
                call["args"].pop(name, None)
        metadata: dict[str, Any] = {
            "model_provider": provider,
            "model_name": model_name,
            "finish_reason": reply.finish_reason,
            **(reply.metadata or {}),
        }
        if found.repairs:
            metadata["repairs"] = found.repairs
        extras: dict[str, Any] = {}
        if reasoning := reply.reasoning + found.thinking:
            extras["reasoning_content"] = reasoning
        if reply.replay:
            extras["replay"] = dict(reply.replay)
        if found.extras:
            extras.setdefault("replay", {})["calls"] = found.extras
        message = AIMessage(
            found.text, id=reply.id, usage_metadata=reply.usage, additional_kwargs=extras, response_metadata=metadata
        )
        message.tool_calls, message.invalid_tool_calls = found.tool_calls, found.invalid_tool_calls
        if self._on_chunk:
            self._stream_the_rest(message, self._on_chunk)
        self._continuation.keep_for(message)
        return message

    def _is_asked_for(self, tag: str) -> bool:
        return any(tag in message.text for message in self._given if message.type in ("system", "human"))

    def _stream_the_rest(self, message: AIMessage, on_chunk: OnChunk) -> None:
        extras = dict(message.additional_kwargs)
        self.on_delta("", extras.pop("reasoning_content", "")[self._reasoning_shown :])
        shown = "".join(self._text_shown)
        # What was shown may have turned out to be thinking, and cannot be taken back.
        text = message.text[len(shown) :] if message.text.startswith(shown) else f"\n\n{message.text}"
        if text and message.text:
            on_chunk(AIMessageChunk(text))
        last = AIMessageChunk()
        vars(last).update(vars(message), content="", additional_kwargs=extras)
        on_chunk(last)


def _all_refused(found: Recovered, reply: Reply) -> list[InvalidToolCall]:
    reason = reply.rejection or f"the provider ended the reply with {reply.finish_reason!r}."
    error = f"This call was not run: {reason}"
    return [
        {
            "name": call["name"],
            "args": call["args"] if isinstance(call["args"], str) else json.dumps(call["args"], ensure_ascii=False),
            "id": call["id"],
            "error": error,
            "type": "invalid_tool_call",
        }
        for call in (*found.tool_calls, *found.invalid_tool_calls)
    ]


def raw_of(reply: Reply) -> Any:
    """The reply before recovery, as JSON data."""
    if reply.raw is not None:
        return reply.raw
    calls = [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in reply.calls]
    return {"content": reply.text, "tool_calls": calls, "finish_reason": reply.finish_reason}
