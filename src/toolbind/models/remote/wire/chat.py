"""Chat Completions, which nearly every provider and server speaks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from toolbind.messages import AIMessage, BaseMessage, Content, SystemMessage, ToolMessage
from toolbind.models.codec import encode
from toolbind.models.remote.plan import warn_once
from toolbind.models.remote.wire.chat_stream import ChatAssembler, text_of, unknown_call_fields, unknown_message_fields
from toolbind.models.remote.wire.content import standard_blocks
from toolbind.models.remote.wire.format import Format, Json, Memo, Refused, calls_of
from toolbind.models.request import OnDelta, Reply, token_usage
from toolbind.recovery import RawCall

# Gemini takes this in place of a signature, on a call that another model made.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_FAILURES = {
    "error": 500,
    "aborted": 500,
    "abort": 500,
    "network_error": 500,
    "insufficient_system_resource": 503,
    "sensitive": 400,
    "model_context_window_exceeded": 400,
}


class ChatFormat(Format):
    path = "/chat/completions"

    def _settings(self) -> Json:
        plan = self.plan
        length_field = plan.provider.length_field
        settings = {length_field if name == "max_tokens" else name: value for name, value in plan.options.items()}
        if plan.tools:
            settings["tools"] = [{"type": "function", "function": tool} for tool in plan.tools]
        if choice := plan.tool_choice:
            named = choice not in ("none", "required")
            settings["tool_choice"] = {"type": "function", "function": {"name": choice}} if named else choice
        if plan.parallel is not None:
            settings["parallel_tool_calls"] = plan.parallel
        return settings

    def body(self, messages: Sequence[BaseMessage], stream: bool, memo: Memo) -> tuple[bytes, Json]:
        fields: Json = {"stream": True} if stream else {}
        if stream and self.plan.provider.stream_usage and "stream_options" not in self.settings:
            fields["stream_options"] = {"include_usage": True}
        system, turns = self._split_system(messages)
        turns = [SystemMessage(system), *turns] if system else turns
        return self._joined(fields, "messages", self._encoded(turns, memo, self._messages)), {}

    def _messages(self, messages: Sequence[BaseMessage]) -> list[Json]:
        provider, call_id = self.plan.provider, self.plan.call_id
        sent: list[Json] = []
        images: list[Json] = []  # A result cannot hold an image, so those follow the results.
        for message in messages:
            if isinstance(message, ToolMessage):
                content = message.content
                if not isinstance(content, str):
                    images += [block for block in standard_blocks(content) if block["type"] != "text"]
                    content = message.text
                sent.append({"role": "tool", "tool_call_id": call_id(message.tool_call_id), "content": content})
                if provider.names_results:
                    sent[-1]["name"] = message.name
                continue
            if images:
                sent.append({"role": "user", "content": images})
                images = []
            if isinstance(message, AIMessage):
                sent.append(self._assistant(message))
            else:
                is_system = isinstance(message, SystemMessage) and not (sent and provider.one_system_message)
                sent.append({"role": "system" if is_system else "user", "content": _content(message.content)})
        return [*sent, {"role": "user", "content": images}] if images else sent

    def _assistant(self, message: AIMessage) -> Json:
        plan, extras = self.plan, message.additional_kwargs
        text = message.text
        sent: Json = {"role": "assistant", "content": text if text and not text.isspace() else None}
        replay = self._replay(message) if extras else extras
        if calls := calls_of(message):
            sent["tool_calls"] = [
                {
                    "id": plan.call_id(call["id"]),
                    "type": "function",
                    "function": {"name": call["name"], "arguments": encode(call["args"]).decode()},
                }
                for call in calls
            ]
            if "calls" in replay:
                for call, entry in zip(calls, sent["tool_calls"], strict=True):
                    entry.update(replay["calls"].get(call["id"], ()))
            if plan.provider.needs_signature:
                sent["tool_calls"][0].setdefault("extra_content", _UNSIGNED)
        if replay:
            sent.update(replay.get("fields", ()))
            if "reasoning_field" in replay:
                sent[replay["reasoning_field"]] = extras.get("reasoning_content", "")
        if plan.provider.needs_reasoning and plan.tools and "reasoning_content" not in sent:
            # A message of unknown origin, such as a dict, keeps its reasoning. Another provider's gets a blank.
            sent["reasoning_content"] = ("replay" not in extras and extras.get("reasoning_content")) or " "
        return sent

    def assembler(self, on_delta: OnDelta) -> ChatAssembler:
        return ChatAssembler(on_delta, self.plan.tools)

    def parse(self, data: Json) -> Reply:
        choice = data["choices"][0]
        finish_reason = str(choice.get("finish_reason") or "stop").lower()
        if choice.get("error"):
            raise Refused(choice)
        if finish_reason in _FAILURES:
            text = f"the reply ended with finish_reason {finish_reason!r}"
            raise Refused({"error": {"message": text, "code": _FAILURES[finish_reason]}})
        message = choice["message"]
        calls = [_call(call) for call in message.get("tool_calls") or ()]
        if not calls and message.get("function_call"):
            calls = [_call({"function": message["function_call"]})]
        replay: Json = {}
        field = (
            "reasoning" if message.get("reasoning") and not message.get("reasoning_content") else "reasoning_content"
        )
        reasoning = message.get(field)
        if isinstance(reasoning, str):
            replay["reasoning_field"] = field
        if fields := unknown_message_fields(message):
            replay["fields"] = fields
        usage = _usage(data.get("usage") or choice.get("usage"))
        if usage and not calls and "timings" in data:
            self._warn_if_tools_were_dropped(usage["input_tokens"])
        return Reply(
            text_of(message),
            calls,
            "length" if finish_reason in ("max_tokens", "model_length") else finish_reason,
            usage,
            reasoning if isinstance(reasoning, str) else "",
            {"token_usage": data["usage"]} if data.get("usage") else None,
            replay,
        )

    def _warn_if_tools_were_dropped(self, prompt_tokens: int) -> None:
        """llama.cpp, known by its "timings", does that without a word. The sign is a prompt too short to hold them."""
        if self.plan.tools and 0 < prompt_tokens < 25 + len(encode(self.settings["tools"])) / 7:
            warn_once(
                f"The server seems not to show {self.plan.model} its tools, as when a chat template has no place for "
                'them. Pass tool_calling="prompted".'
            )


def _content(content: Content) -> Content:
    if isinstance(content, str):
        return content
    blocks = standard_blocks(content)
    if all(block.keys() == {"type", "text"} for block in blocks):  # Text-only models refuse a list.
        return "\n".join(block["text"] for block in blocks)
    return list(blocks)


def _call(call: Json) -> RawCall:
    function = call.get("function") or call
    return RawCall(function.get("name"), function.get("arguments"), call.get("id"), unknown_call_fields(call) or None)


def _usage(usage: Mapping[str, Any] | None) -> Json | None:
    if not usage:
        return None
    prompt, completion = usage.get("prompt_tokens_details") or {}, usage.get("completion_tokens_details") or {}
    return token_usage(
        usage.get("prompt_tokens") or 0,
        usage.get("completion_tokens") or 0,
        cached=prompt.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens") or 0,
        cache_written=prompt.get("cache_write_tokens") or 0,
        reasoning=completion.get("reasoning_tokens") or 0,
    )
