"""OpenAI Responses, which OpenAI's current models need in order to call tools while they reason."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from toolbind._internal.media import Media
from toolbind.messages import AIMessage, BaseMessage, Content, SystemMessage, ToolMessage
from toolbind.models.codec import encode
from toolbind.models.remote.wire.content import blocks_for
from toolbind.models.remote.wire.format import Assembler, Format, Json, Memo, Refused, in_order, joined
from toolbind.models.request import OnDelta, Reply, token_usage
from toolbind.recovery import RawCall


class ResponsesFormat(Format):
    path = "/responses"

    def _settings(self) -> Json:
        plan = self.plan
        settings: Json = {"store": False, **plan.options}
        if "max_tokens" in settings:
            settings["max_output_tokens"] = settings.pop("max_tokens")
        if "reasoning_effort" in settings:
            settings["reasoning"] = {"effort": settings.pop("reasoning_effort"), **settings.get("reasoning", {})}
        if shape := settings.pop("response_format", None):
            settings["text"] = {"format": {"type": shape["type"], **shape.get("json_schema", {})}}
        if plan.provider.thinks:
            settings["include"] = ["reasoning.encrypted_content"]
        if plan.tools:
            settings["tools"] = [{"type": "function", "strict": False, **tool} for tool in plan.tools]
        if choice := plan.tool_choice:
            settings["tool_choice"] = choice if choice in ("none", "required") else {"type": "function", "name": choice}
        if plan.parallel is not None:
            settings["parallel_tool_calls"] = plan.parallel
        return settings

    def body(self, messages: Sequence[BaseMessage], stream: bool, memo: Memo) -> tuple[bytes, Json]:
        system, messages = self._split_system(messages)
        fields: Json = {"stream": True} if stream else {}
        # JSON mode looks for the word "JSON" in the input alone.
        if system and messages and "text" not in self.settings:
            fields["instructions"] = system
        elif system:
            memo = memo if messages else {}  # The next request has the system prompt elsewhere.
            messages = [SystemMessage(system), *messages]
        items = self._encoded(messages, memo, lambda added: [item for one in added for item in self._items(one)])
        return self._joined(fields, "input", items), {}

    def _items(self, message: BaseMessage) -> Iterator[Json]:
        if isinstance(message, ToolMessage):
            call_id = self.plan.call_id(message.tool_call_id)
            yield {"type": "function_call_output", "call_id": call_id, "output": self._content(message.content)}
        elif isinstance(message, AIMessage):
            for kind, value, fields in in_order(message, self._replay(message).get("items", ())):
                if kind == "kept":
                    yield value
                elif kind == "text" and fields:
                    yield {**fields, "content": [{"type": "output_text", "text": value, "annotations": []}]}
                elif kind == "text":
                    yield {"role": "assistant", "content": value}
                else:
                    call = {"call_id": self.plan.call_id(value["id"]), "name": value["name"]}
                    arguments = encode(self.plan.arguments(value)).decode()
                    yield {"type": "function_call", **fields, **call, "arguments": arguments}
        else:
            role = "system" if isinstance(message, SystemMessage) else "user"
            yield {"role": role, "content": self._content(message.content)}

    def _content(self, content: Content) -> Content:
        if isinstance(content, str):
            return content
        blocks = blocks_for(content, self.plan, _media_part)
        return [{"type": "input_text", "text": block["text"]} if block["type"] == "text" else block for block in blocks]

    def assembler(self, on_delta: OnDelta) -> Assembler:
        return _ResponsesAssembler(on_delta)

    def parse(self, data: Json) -> Reply:
        status = data.get("status") or "completed"
        if status not in ("completed", "incomplete"):
            raise Refused({"error": {"message": f"the response's status is {status!r}", "code": 500}})
        texts: list[str] = []
        summaries: list[str] = []
        calls: list[RawCall] = []
        layout: list[Json] = []
        refusal = ""
        for item in data["output"]:
            if item["type"] == "message":
                refusal += "".join(part.get("refusal") or "" for part in item["content"])
                texts.append("".join(part.get("text") or part.get("refusal") or "" for part in item["content"]))
                layout.append({"text": len(texts[-1]), "fields": _without(item, "content")})
            elif item["type"] == "function_call":
                calls.append(RawCall(item.get("name"), item.get("arguments"), item.get("call_id")))
                layout.append({"call": item.get("call_id"), "fields": _without(item, "call_id", "name", "arguments")})
                status = "incomplete" if item.get("status") == "incomplete" else status
            else:
                summaries += [part.get("text", "") for part in item.get("summary") or ()]
                # Nothing is stored on the server, so reasoning that is only an id would be refused.
                if item["type"] != "reasoning" or item.get("encrypted_content") or item.get("content"):
                    layout.append({"kept": item})
        while layout and layout[-1].get("kept", {}).get("type") == "reasoning":  # It must lead to something.
            layout.pop()
        finish_reason = "tool_calls" if calls else "stop"
        if status == "incomplete":
            filtered = (data.get("incomplete_details") or {}).get("reason") == "content_filter"
            finish_reason = "content_filter" if filtered else "length"
        usage = _usage(data.get("usage"))
        metadata = {"refusal": refusal} if refusal else None
        return Reply("".join(texts), calls, finish_reason, usage, "".join(summaries), metadata, {"items": layout})


class _ResponsesAssembler(Assembler):
    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self._items: dict[int, Json] = {}
        self._pieces: dict[int, list[str]] = {}  # Of the items that are not done.
        self._done: set[int] = set()
        self._response: Json | None = None
        self._latest = 0

    def take(self, event: Json) -> None:
        kind = event.get("type", "").removeprefix("response.")
        index = event.get("output_index", self._latest)
        if kind in ("output_text.delta", "refusal.delta"):
            self._pieces.setdefault(index, []).append(event["delta"])
            self._items.setdefault(index, {"type": "message", "role": "assistant"})
            self.on_delta(event["delta"])
        elif kind == "function_call_arguments.delta":
            self._pieces.setdefault(index, []).append(event["delta"])
        elif kind == "function_call_arguments.done":
            self._pieces[index] = [event["arguments"]]
        elif kind == "reasoning_summary_text.delta":
            self.on_delta("", event["delta"])
        elif kind in ("output_item.added", "output_item.done"):
            if "output_index" not in event and (kind.endswith("added") or index in self._done):
                index = len(self._items)
            self._items[index], self._latest = event["item"], index
            if kind.endswith("done"):
                self._done.add(index)
        elif kind in ("completed", "incomplete"):
            self._response, self.ended = {"status": kind, **event["response"]}, True
        elif kind == "failed":
            raise Refused({"error": event["response"].get("error") or "the response failed"})
        elif kind == "error":
            raise Refused({"error": event})

    def result(self) -> Json | None:
        if self._response is None:
            return None
        for index, item in self._items.items():
            if index not in self._done:
                text = joined(self._pieces.get(index, ()))
                if item["type"] == "function_call":
                    self._items[index] = {**item, "arguments": text or item.get("arguments")}
                elif item["type"] == "message":
                    self._items[index] = {**item, "content": [{"type": "output_text", "text": text}]}
        for index, item in enumerate(self._response.get("output") or ()):
            if index not in self._done:
                self._items[index] = item
        return {**self._response, "output": [self._items[index] for index in sorted(self._items)]}


def _media_part(media: Media) -> Json | None:
    if media.kind == "audio":
        return None
    if media.kind == "image":
        source = {"file_id": media.file_id} if media.file_id else {"image_url": media.address}
        return {"type": "input_image", **source, "detail": media.detail or "auto"}
    if media.base64:
        return {"type": "input_file", "file_data": media.address, "filename": media.filename or "file.pdf"}
    if media.url:
        return {"type": "input_file", "file_url": media.url}
    return {"type": "input_file", "file_id": media.file_id}


def _without(item: Json, *keys: str) -> Json:
    return {key: value for key, value in item.items() if key not in keys}


def _usage(usage: Json | None) -> Json | None:
    if not usage:
        return None
    given, written = usage.get("input_tokens_details") or {}, usage.get("output_tokens_details") or {}
    return token_usage(
        usage.get("input_tokens") or 0,
        usage.get("output_tokens") or 0,
        cached=given.get("cached_tokens") or 0,
        cache_written=given.get("cache_write_tokens") or 0,
        reasoning=written.get("reasoning_tokens") or 0,
    )
