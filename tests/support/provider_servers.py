"""Loopback servers that refuse what each provider is documented to refuse. They take `ChatServer`'s scripts.

The rules are written out here, apart from toolbind's own table, so that a wrong row fails a test. As the real models
do, those that think add reasoning or a signature to each reply, and want it back.
"""

import hashlib
import json
import re
from itertools import pairwise

from tests.support.chat_server import ChatServer, Raw, in_pieces, refusal

KEY = "sk-test-0123456789abcdef"
_STANDARD_FIELDS = {
    *("model", "messages", "tools", "tool_choice", "stream", "stream_options", "temperature", "top_p", "stop"),
    *("max_tokens", "max_completion_tokens", "response_format", "reasoning_effort"),
}


class Refusal(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Refusal(message)


def nodes(schema):
    """Every schema inside a schema."""
    if isinstance(schema, dict):
        yield schema
        named = [part for key in ("properties", "$defs") for part in schema.get(key, {}).values()]
        listed = [part for key in ("anyOf", "oneOf", "allOf", "prefixItems") for part in schema.get(key, ())]
        for part in (*named, *listed, schema.get("items"), schema.get("additionalProperties")):
            yield from nodes(part)


def check_names(names):
    require(len(set(names)) == len(names), "Tool names must be unique")
    for name in names:
        require(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name), f"Invalid function name {name!r}")


def check_plain_root(schema):
    require(schema["type"] == "object" and not schema.keys() & {"anyOf", "oneOf", "allOf"}, "No choice at the root")


def check_plain_parameters(schema):
    for name in (name for node in nodes(schema) for name in node.get("properties", ())):
        require(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name), f"A property may not be named {name!r}")


def check_strict(schema):
    for node in nodes(schema):
        require(
            not node.keys() & {"default", "oneOf", "minLength", "maxLength", "uniqueItems"}, "Not allowed if strict"
        )
        if node.get("type") == "object":
            require(node.get("additionalProperties") is False, "additionalProperties must be false")
            require(set(node.get("required", ())) == set(node["properties"]), "Every property must be required")


class ChatRules:
    """One method for each provider."""

    def __init__(self, body):
        self.body = body
        self.tools = [tool["function"] for tool in body.get("tools", ())]
        self.nodes = [node for tool in self.tools for node in nodes(tool["parameters"])]
        self.replies = [message for message in body["messages"] if message["role"] == "assistant"]
        self.calls = [call for message in self.replies for call in message.get("tool_calls", ())]
        choice = body.get("tool_choice", "auto")
        self.choice = choice if isinstance(choice, str) else "named"

    def common(self):
        check_names([tool["name"] for tool in self.tools])
        check_names({call["function"]["name"] for call in self.calls})
        require(self.body.get("tools") != [], "tools may not be empty")
        require(self.tools or not self.body.keys() & {"tool_choice", "parallel_tool_calls"}, "That needs tools")
        require(self.body.get("stream") or "stream_options" not in self.body, "stream_options needs stream")
        ids = [call["id"] for call in self.calls]
        require(all(ids) and len(set(ids)) == len(ids), "Call ids must be unique")
        for tool in self.tools:
            check_plain_root(tool["parameters"])
        for node in self.nodes:
            require(node.get("type") not in ("str", "dict"), "That is no type")
            require(not re.search(r"\\p\{|\[[^]]*\[", node.get("pattern", "")), "That is not a 'regex'")

    def only(self, fields, message_fields):
        require(self.body.keys() <= fields, f"No such property: {self.body.keys() - fields}")
        for message in self.body["messages"]:
            require(
                message.keys() <= {"role", "content", "tool_calls", "tool_call_id", *message_fields}, "No such field"
            )
        require(all(call.keys() == {"id", "type", "function"} for call in self.calls), "No such field in a call")

    def choices(self, *allowed):
        require(self.choice in ("auto", *allowed), "This kind of choice is not supported")

    def without(self, *fields):
        require(not self.body.keys() & fields, f"Unsupported: {self.body.keys() & fields}")

    def not_strict(self):
        require(not any("strict" in tool for tool in self.tools), "strict is not supported")

    def reasoning_returned(self):
        require(not self.tools or all(m.get("reasoning_content") for m in self.replies), "Pass the reasoning back")

    def one_system_message(self):
        require(all(m["role"] != "system" for m in self.body["messages"][1:]), "The system message must come first")

    def openai(self):
        require(len(self.tools) <= 128, "Too many tools")
        require(all(len(call["id"]) <= 40 for call in self.calls), "A call id is too long")
        require(not any("reasoning_content" in message for message in self.replies), "Unknown message field")
        for tool in self.tools:
            if tool.get("strict"):
                check_strict(tool["parameters"])
        if re.match(r"gpt-[56]|o\d", self.body["model"]):
            self.without("max_tokens", "temperature", "top_p")
        if self.body["model"].startswith("gpt-6") and self.tools:
            require(self.body.get("reasoning_effort") == "none", "Tools need /v1/responses with this model")

    def azure(self):
        self.openai()
        self.without("max_tokens")

    def doubao(self):
        require(self.body.get("thinking", {"type": "auto"})["type"] in ("enabled", "disabled", "auto"), "Bad thinking")

    def siliconflow(self):
        self.choices("none", "named")

    def minimax(self):
        """It only answers worse without its thinking, which a test could not see."""
        for message in self.replies:
            is_ours = any(call["id"].startswith("call_") for call in message.get("tool_calls", ()))
            require(not is_ours or "<think>\n让我想想\n</think>" in message["content"], "Send the thinking back")

    def groq(self):
        self.only(_STANDARD_FIELDS - {"max_tokens"} | {"seed", "parallel_tool_calls"}, ("name", "reasoning"))

    def mistral(self):
        own = {"random_seed", "parallel_tool_calls"}
        self.only(_STANDARD_FIELDS - {"max_completion_tokens", "stream_options"} | own, ("name",))
        require(all(re.fullmatch(r"[A-Za-z0-9]{9}", call["id"]) for call in self.calls), "Ids have 9 characters")
        roles = [message["role"] for message in self.body["messages"]]
        require(("tool", "user") not in pairwise(roles), "Unexpected role 'user' after role 'tool'")
        self.one_system_message()

    def xai(self):
        self.without("stop", "frequency_penalty")
        self.not_strict()

    def lmstudio(self):
        self.choices("none", "required")

    def deepseek(self):
        require(self.body["model"] not in ("deepseek-chat", "deepseek-reasoner"), "Model Not Exist")
        require(self.body.get("response_format", {}).get("type") != "json_schema", "This format is unavailable")
        self.without("max_completion_tokens")
        self.not_strict()
        if self.body.get("thinking") != {"type": "disabled"}:
            self.choices("none")
            self.reasoning_returned()

    def dashscope(self):
        self.without("max_completion_tokens")
        thinks = self.body.get("enable_thinking", self.body["model"] in ("qwen3.8-max", "qwen3-32b"))
        if thinks and self.body["model"] == "qwen3-32b":
            require(self.body.get("stream"), "parameter.enable_thinking must be set to false for non-streaming calls")
        self.choices(*(["none"] if thinks else ["none", "named"]))

    def qianfan(self):
        self.without("max_completion_tokens")

    def kimi(self):
        self.choices(*(["none"] if "k2" in self.body["model"] else ["none", "required"]))
        self.without("temperature", "top_p", "frequency_penalty", "presence_penalty", "max_tokens")
        self.not_strict()
        self.reasoning_returned()
        for node in self.nodes:
            require(not ("type" in node and node.keys() & {"anyOf", "$ref"}), "type may not be beside anyOf or $ref")
            require("$ref" not in node or (node["$ref"].startswith("#/$defs/") and len(node) == 1), "Bad reference")

    def glm(self):
        self.choices()
        self.not_strict()
        self.without("max_completion_tokens")
        require(not any("name" in message for message in self.body["messages"]), "A message may have no name")

    def gemini(self):
        require(self.body.keys() <= _STANDARD_FIELDS, f"Unknown name {self.body.keys() - _STANDARD_FIELDS}")
        for node in self.nodes:
            refused = node.keys() & {"$schema", "$ref", "additionalProperties", "const", "examples", "propertyNames"}
            require(not refused, f"Unknown name {refused}")
            require(node.get("type") != "array" or node.get("items"), "An array needs items")
            require(all(isinstance(value, str) for value in node.get("enum", ())), "Invalid value (TYPE_STRING)")
            check_plain_parameters(node)
        for message in self.body["messages"]:
            require(message["role"] != "tool" or message.get("name"), "A result needs a name")
            if message.get("tool_calls"):
                signature = message["tool_calls"][0].get("extra_content", {}).get("google", {}).get("thought_signature")
                require(signature in ("signed", "skip_thought_signature_validator"), "Missing thought_signature")

    def openrouter(self):
        for message in self.replies:
            require(message.get("reasoning_details", OPENROUTER_DETAILS) == OPENROUTER_DETAILS, "Reasoning was changed")

    def ollama(self):
        """It ignores these without a word, which is worse than a refusal."""
        self.without("max_completion_tokens", "tool_choice")
        require(not any(node.keys() & {"$ref", "default", "minimum"} for node in self.nodes), "That would vanish")

    def vllm(self):
        self.one_system_message()
        if "mistral" in self.body["model"].lower():
            require(all(re.fullmatch(r"[A-Za-z0-9]{9}", call["id"]) for call in self.calls), "Ids have 9 characters")

    def llamacpp(self):
        self.one_system_message()
        self.choices("none", "required")


OPENROUTER_DETAILS = [
    {"type": "reasoning.text", "text": "让我想想", "signature": "signed", "index": 0},
    {"type": "reasoning.encrypted", "data": "opaque", "index": 1},
]
_THOUGHTS = {
    **{name: {"reasoning_content": "让我想想"} for name in ("deepseek", "kimi", "glm")},
    **{name: {"reasoning": "让我想想"} for name in ("ollama", "vllm")},
    **{name: {"reasoning_content": "让我想想"} for name in ("doubao", "siliconflow", "xai")},
    "groq": {"reasoning": "让我想想", "channel": "analysis"},
    "openrouter": {"reasoning": "让我想想", "reasoning_details": OPENROUTER_DETAILS},
}


class StrictServer(ChatServer):
    def refuse(self, request):
        if request.headers.get("authorization") != f"Bearer {KEY}":
            return refusal(401, f"Incorrect API key provided: {request.headers.get('authorization')}")
        try:
            return self.check(request)
        except Refusal as error:
            return refusal(400, str(error), type="invalid_request_error")


class ProviderServer(StrictServer):
    """A provider of Chat Completions."""

    def __init__(self, provider, replies=()):
        super().__init__(replies)
        self.provider = provider

    def check(self, request):
        if refused := ChatServer.refuse(self, request):
            return refused
        rules = ChatRules(request.body)
        rules.common()
        return getattr(rules, self.provider)()

    def render(self, message, request):
        message = {**_THOUGHTS.get(self.provider, {}), **message}
        calls = message.get("tool_calls")
        if self.provider == "minimax":
            message["content"] = f"<think>\n让我想想\n</think>\n\n{message['content'] or ''}"
        if self.provider == "mistral":
            thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "让我想想"}]}
            message["content"] = [thinking, {"type": "text", "text": message["content"] or ""}]
        if calls and self.provider == "xai":
            message["finish_reason"] = ""
        if calls and self.provider in ("dashscope", "llamacpp") and not request.body.get("parallel_tool_calls"):
            message["tool_calls"] = calls[:1]
        if calls and self.provider == "gemini":
            signed = {**calls[0], "extra_content": {"google": {"thought_signature": "signed"}}}
            message.update(tool_calls=[{**call, "id": ""} for call in (signed, *calls[1:])], finish_reason="stop")
        return super().render(message, request)


def named_events(events):
    return [f"event: {event['type']}\ndata: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events]


class AnthropicServer(StrictServer):
    """Anthropic Messages. A signature is a digest of all that came before its block, as on the current models."""

    def check(self, request):
        body = request.body
        if request.path != "/v1/messages":
            return refusal(404, "Not found", type="not_found_error")
        require(request.headers.get("anthropic-version") == "2026-10-21", "anthropic-version is required")
        require("max_tokens" in body, "max_tokens is required")
        known = {"model", "max_tokens", "messages", "system", "tools", "tool_choice", "stream", "stop_sequences"}
        require(body.keys() <= {*known, "output_config", "thinking", "cache_control"}, "Extra inputs are not permitted")
        require(request.raw.count(b'"cache_control"') <= 4, "At most 4 blocks may be marked")
        check_names([tool["name"] for tool in body.get("tools", ())])
        for tool in body.get("tools", ()):
            check_plain_root(tool["input_schema"])
            check_plain_parameters(tool["input_schema"])
        if "haiku" not in body["model"]:
            require(body.get("tool_choice", {}).get("type") not in ("any", "tool"), "This model cannot be forced")
        waiting = []
        for position, message in enumerate(body["messages"]):
            blocks = message["content"]
            require(message["role"] in ("user", "assistant") and blocks, "A turn needs a role and content")
            answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            first = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
            require(answered == first == waiting, "Results must come first in the turn after their calls")
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            for block in blocks:
                require(block["type"] != "text" or block["text"].strip(), "Text blocks must not be empty")
                if block["type"] == "tool_use":
                    require(isinstance(block["input"], dict) and re.fullmatch(r"[\w-]+", block["id"]), "Bad tool_use")
                if block["type"] == "thinking":
                    require(block["signature"] == self._signature(body, position), "Invalid signature in thinking")
        require(not waiting, "A call has no result")
        return None

    def _signature(self, body, turns):
        prompt = [body.get("system"), body.get("tools"), body["messages"][:turns]]
        return hashlib.sha256(json.dumps(prompt).encode()).hexdigest()

    def render(self, message, request):
        signature = self._signature(request.body, len(request.body["messages"]))
        blocks = [
            {"type": "thinking", "thinking": "让我想想", "signature": signature},
            {"type": "redacted_thinking", "data": "opaque"},
            *([{"type": "text", "text": message["content"]}] if message.get("content") else []),
        ]
        for call in message.get("tool_calls", ()):
            function = call["function"]
            blocks.append(
                {"type": "tool_use", "id": call["id"], "name": function["name"], "input": function["arguments"]}
            )
        stop_reason = message.get("finish_reason", "tool_use" if message.get("tool_calls") else "end_turn")
        usage = {"input_tokens": 4, "cache_read_input_tokens": 5, "cache_creation_input_tokens": 1, "output_tokens": 5}
        whole = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.body["model"], "usage": usage}
        if not request.body.get("stream"):
            content = [{**b, "input": json.loads(b["input"])} if "input" in b else b for b in blocks]
            return Raw({**whole, "content": content, "stop_reason": stop_reason})
        start = {**whole, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
        events = [{"type": "message_start", "message": start}, {"type": "ping"}]
        for index, block in enumerate(blocks):
            events += [{**event, "index": index} for event in self._block_events(block)]
        events.append({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 5}})
        return Raw(pieces=named_events([*events, {"type": "message_stop"}]))

    def _block_events(self, block):
        fields = [field for field in ("thinking", "signature", "text", "input") if field in block]
        empty = {field: {} if field == "input" else "" for field in fields}
        yield {"type": "content_block_start", "content_block": {**block, **empty}}
        for field in fields:
            kind, key = ("input_json", "partial_json") if field == "input" else (field, field)
            for piece in [block[field]] if field == "signature" else in_pieces(block[field]):
                yield {"type": "content_block_delta", "delta": {"type": f"{kind}_delta", key: piece}}
        yield {"type": "content_block_stop"}


class ResponsesServer(StrictServer):
    """OpenAI Responses, with a model that reasons before each reply."""

    def check(self, request):
        body = request.body
        if request.path != "/v1/responses":
            return refusal(400, "Function tools are not supported with this model here. Use /v1/responses.")
        known = {"model", "input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "stream", "store"}
        require(body.keys() <= {*known, "include", "max_output_tokens", "reasoning", "text"}, "Unsupported parameter")
        require(body.get("store") is False, "The conversation would be stored")
        check_names([tool["name"] for tool in body.get("tools", ())])
        for tool in body.get("tools", ()):
            check_plain_root(tool["parameters"])
            if tool["strict"]:
                check_strict(tool["parameters"])
        items = body["input"]
        calls, outputs = (
            [item["call_id"] for item in items if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        require(calls == outputs and len(set(calls)) == len(calls), "Each call needs one output")
        reasoned = set()
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if item.get("type") == "reasoning":
                require(item.get("encrypted_content") == f"secret of {item['id']}", "Item not found: nothing is stored")
                require(following.get("type") in ("message", "function_call"), "Reasoning without its following item")
                reasoned.add(item["id"])
            elif "id" in item:
                require(f"rs_{item['id'].split('_')[1]}" in reasoned, "An item came without its reasoning")
            require(item.get("type") != "function_call" or isinstance(json.loads(item["arguments"]), dict), "Arguments")
        return None

    def render(self, message, request):
        number = next(self._ids)
        thought = {"type": "reasoning", "id": f"rs_{number}", "summary": [{"type": "summary_text", "text": "让我想想"}]}
        items = [{**thought, "encrypted_content": f"secret of rs_{number}"}]
        if text := message.get("content"):
            part = {"type": "output_text", "text": text, "annotations": []}
            phase = "commentary" if message.get("tool_calls") else "final_answer"
            items.append(
                {"type": "message", "id": f"msg_{number}", "role": "assistant", "phase": phase, "content": [part]}
            )
        for index, call in enumerate(message.get("tool_calls", ())):
            items.append(
                {"type": "function_call", "id": f"fc_{number}_{index}", "call_id": call["id"], **call["function"]}
            )
        usage = {"input_tokens": 10, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 5}}
        whole = {"id": f"resp_{number}", "status": "completed", "error": None, "output": items, "usage": usage}
        if reason := message.get("finish_reason"):
            whole.update(status="incomplete", incomplete_details={"reason": reason})
        if not request.body.get("stream"):
            return Raw(whole)
        events = [{"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}}]
        for index, item in enumerate(items):
            events += [{**event, "output_index": index} for event in self._item_events(item)]
        return Raw(pieces=named_events([*events, {"type": f"response.{whole['status']}", "response": whole}]))

    def _item_events(self, item):
        if item["type"] == "reasoning":
            kind, text, empty = "reasoning_summary_text", item["summary"][0]["text"], {"encrypted_content": "partial"}
        elif item["type"] == "message":
            kind, text, empty = "output_text", item["content"][0]["text"], {"content": []}
        else:
            kind, text, empty = "function_call_arguments", item["arguments"], {"arguments": ""}
        yield {"type": "response.output_item.added", "item": {**item, **empty}}
        yield from ({"type": f"response.{kind}.delta", "delta": piece} for piece in in_pieces(text))
        yield {"type": "response.output_item.done", "item": item}


def server_for(model, replies=()):
    """The server of "provider:model"."""
    provider = model.partition(":")[0]
    if provider == "anthropic":
        return AnthropicServer(replies)
    return (
        ResponsesServer(replies) if model.partition(":")[2].startswith("gpt-6") else ProviderServer(provider, replies)
    )
