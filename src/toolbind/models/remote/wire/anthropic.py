"""Anthropic Messages."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from typing import ClassVar

from toolbind._internal.media import Media
from toolbind.messages import AIMessage, BaseMessage, Content, ToolMessage
from toolbind.models.codec import decoded_object, encode
from toolbind.models.remote.wire.content import blocks_for
from toolbind.models.remote.wire.format import Assembler, Format, Json, Memo, in_order, joined
from toolbind.models.request import OnDelta, Reply, token_usage
from toolbind.recovery import RawCall

_MAX_TOKENS = 16_384  # The field is required, and thinking counts against it.
_CACHE_MARK = b'"cache_control":'
_MOST_CACHE_MARKS = 4
_FINISH_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class AnthropicFormat(Format):
    path = "/v1/messages"
    headers: ClassVar[Mapping[str, str]] = {"anthropic-version": "2026-10-21"}

    def _settings(self) -> Json:
        plan = self.plan
        settings: Json = {"max_tokens": _MAX_TOKENS, **plan.options}
        if "stop" in settings:
            settings["stop_sequences"] = settings.pop("stop")
        if "reasoning_effort" in settings:
            settings["output_config"] = {"effort": settings.pop("reasoning_effort")}
        if plan.tools:
            settings["tools"] = [
                {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
                for tool in plan.tools
            ]
        kind = {None: "auto", "none": "none", "required": "any"}.get(plan.tool_choice, "tool")
        choice: Json = {"type": kind}
        if kind == "tool":
            choice["name"] = plan.tool_choice
        if plan.parallel is False and kind != "none":
            choice["disable_parallel_tool_use"] = True
        if choice != {"type": "auto"}:
            settings["tool_choice"] = choice
        return settings

    def body(self, messages: Sequence[BaseMessage], stream: bool, memo: Memo) -> tuple[bytes, Json]:
        text, turns = self._split_system(messages)
        system = self._system(text, messages[: len(messages) - len(turns)])
        # Thinking is bound to all that came before it, so each reply notes a digest of its prompt.
        prompt = memo["prompt"] if self in memo else hashlib.sha256(encode([system, self.settings.get("tools")]))
        items = self._encoded(turns, memo, lambda added: self._turns(added, prompt))
        memo["prompt"] = prompt
        fields: Json = {"stream": True} if stream else {}
        if system:
            fields["system"] = system
        if self.plan.provider.asks_for_cache and "cache_control" not in self.settings:
            own_marks = items.count(_CACHE_MARK) + self._head.count(_CACHE_MARK) + encode(system).count(_CACHE_MARK)
            if own_marks < _MOST_CACHE_MARKS:  # This mark moves with the conversation.
                fields["cache_control"] = {"type": "ephemeral"}
        return self._joined(fields, "messages", items), {"prompt": prompt.hexdigest()[:32]}

    def _turns(self, turns: Sequence[BaseMessage], prompt: hashlib._Hash) -> list[Json]:
        sent: list[Json] = []
        for message in turns:
            if isinstance(message, AIMessage):
                role, blocks = "assistant", self._assistant(message, prompt.hexdigest()[:32])
            else:
                role, blocks = "user", self._user(message)
            if not blocks:
                continue
            prompt.update(encode([role, blocks]))
            if sent and sent[-1]["role"] == role:
                sent[-1]["content"] += blocks
            else:
                sent.append({"role": role, "content": blocks})
        return sent

    def _system(self, text: str, messages: Sequence[BaseMessage]) -> str | list[Json]:
        if all(isinstance(message.content, str) for message in messages):
            return text
        blocks = [block for message in messages for block in self._blocks(message.content)]  # With their cache_control.
        return blocks + self._blocks(self.plan.instruction)

    def _blocks(self, content: Content) -> list[Json]:
        return blocks_for(content, self.plan, _media_part)

    def _user(self, message: BaseMessage) -> list[Json]:
        content = message.content
        if not isinstance(message, ToolMessage):
            return self._blocks(content)
        result: Json = {"type": "tool_result", "tool_use_id": self.plan.call_id(message.tool_call_id)}
        result["content"] = content if isinstance(content, str) else self._blocks(content)
        return [{**result, "is_error": True} if message.status == "error" else result]

    def _assistant(self, message: AIMessage, prompt: str) -> list[Json]:
        replay = self._replay(message)
        blocks: list[Json] = []
        for kind, value, _ in in_order(message, replay.get("blocks", ()) if replay.get("prompt") == prompt else ()):
            if kind == "call":
                call_id, arguments = self.plan.call_id(value["id"]), self.plan.arguments(value)
                blocks.append({"type": "tool_use", "id": call_id, "name": value["name"], "input": arguments})
            else:
                blocks.append({"type": "text", "text": value} if kind == "text" else value)
        return blocks

    def assembler(self, on_delta: OnDelta) -> Assembler:
        return _MessageAssembler(on_delta)

    def parse(self, data: Json) -> Reply:
        blocks = data["content"]
        calls: list[RawCall] = []
        layout: list[Json] = []
        for block in blocks:
            if block["type"] == "text":
                layout.append({"text": len(block["text"])})
            elif block["type"] == "tool_use":
                calls.append(RawCall(block.get("name"), block.get("input"), block.get("id")))
                layout.append({"call": block.get("id")})
            else:
                layout.append({"kept": block})
        stop_reason = data.get("stop_reason") or "end_turn"
        return Reply(
            "".join(block["text"] for block in blocks if block["type"] == "text"),
            calls,
            _FINISH_REASONS.get(stop_reason, stop_reason),
            _usage(data.get("usage")),
            "".join(block.get("thinking") or "" for block in blocks),
            {"stop_reason": stop_reason},
            {"blocks": layout} if any("kept" in entry for entry in layout) else None,
        )


class _MessageAssembler(Assembler):
    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self._message: Json = {}
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}

    def take(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            if field := _DELTA_FIELDS.get(event["delta"]["type"]):
                self._add(event["index"], field, event["delta"][field])
        elif kind == "content_block_start":
            block = self._blocks[event["index"]] = event["content_block"]
            for field in _DELTA_FIELDS.values():
                self._add(event["index"], field, block.get(field))
        elif kind == "message_start":
            self._message = event["message"]
        elif kind == "message_delta":
            counts = {name: count for name, count in (event.get("usage") or {}).items() if count}
            self._message.update(event["delta"], usage={**(self._message.get("usage") or {}), **counts})
        elif kind == "message_stop":
            self.ended = True

    def _add(self, index: int, field: str, piece: str | None) -> None:
        if piece:
            self._pieces.setdefault((index, field), []).append(piece)
            if field == "text":
                self.on_delta(piece)
            elif field == "thinking":
                self.on_delta("", piece)

    def result(self) -> Json | None:
        if not self._message.get("stop_reason"):
            return None
        for (index, field), pieces in self._pieces.items():
            block, text = self._blocks[index], joined(pieces)
            if field != "partial_json":
                block[field] = text
            else:  # Our own calls stay as text, for recovery to judge.
                block["input"] = text if block["type"] == "tool_use" else decoded_object(text) or {}
        return {**self._message, "content": list(self._blocks.values())}


def _media_part(media: Media) -> Json | None:
    if media.kind == "audio":
        return None
    if media.base64:
        source = {"type": "base64", "media_type": media.mime_type, "data": media.base64}
    else:
        source = {"type": "url", "url": media.url} if media.url else {"type": "file", "file_id": media.file_id}
    return {"type": "image" if media.kind == "image" else "document", "source": source}


def _usage(usage: Json | None) -> Json | None:
    if not usage:
        return None
    cached, written = usage.get("cache_read_input_tokens") or 0, usage.get("cache_creation_input_tokens") or 0
    total = (usage.get("input_tokens") or 0) + cached + written
    thinking = (usage.get("output_tokens_details") or {}).get("thinking_tokens") or 0
    return token_usage(total, usage.get("output_tokens") or 0, cached=cached, cache_written=written, reasoning=thinking)
