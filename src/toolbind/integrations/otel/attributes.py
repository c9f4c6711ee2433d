"""The attributes that hold nothing a user, a model or a tool wrote."""

from __future__ import annotations

from typing import Any

Attributes = dict[str, Any]

_PROVIDERS = {"gemini": "gcp.gemini", "kimi": "moonshot_ai"}
_REQUEST_OPTIONS = {
    **{name: name for name in ("temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty")},
    **dict.fromkeys(("max_tokens", "max_completion_tokens"), "max_tokens"),
    "stop": "stop_sequences",
}


def of_run(data: dict[str, Any], outer: Attributes) -> Attributes:
    """What a run shares with the spans inside it. An agent used as a tool stays in its caller's conversation."""
    conversation = data["thread_id"] or outer.get("gen_ai.conversation.id")
    return _known({"gen_ai.agent.name": data["name"], "gen_ai.conversation.id": conversation})


def at_start(kind: str, data: dict[str, Any]) -> Attributes:
    if kind == "tool":
        return _known(
            {
                "gen_ai.tool.name": data["name"],
                "gen_ai.tool.type": "function",
                "gen_ai.tool.call.id": data["call_id"],
                "gen_ai.tool.description": data["description"],
            }
        )
    if kind == "model":
        options = data["options"]
        return _known(
            {
                "gen_ai.provider.name": _PROVIDERS.get(data["provider"], data["provider"]),
                "gen_ai.request.model": data["model"],
                "gen_ai.request.stream": data["stream"] or None,
                **{f"gen_ai.request.{key}": options[name] for name, key in _REQUEST_OPTIONS.items() if name in options},
            }
        )
    return {}


def at_end(kind: str, data: dict[str, Any]) -> Attributes:
    if kind == "run":
        return _known({"toolbind.run.reason": data.get("reason")})
    if kind != "model" or (message := data.get("message")) is None:
        return {}
    metadata, usage = message.response_metadata, message.usage_metadata or {}
    read, written = usage.get("input_token_details") or {}, usage.get("output_token_details") or {}
    return _known(
        {
            "gen_ai.response.model": metadata.get("model_name"),
            "gen_ai.response.id": metadata.get("id"),
            "gen_ai.response.finish_reasons": [reason] if (reason := metadata.get("finish_reason")) else None,
            "gen_ai.usage.input_tokens": usage.get("input_tokens"),
            "gen_ai.usage.output_tokens": usage.get("output_tokens"),
            "gen_ai.usage.cache_read.input_tokens": read.get("cache_read") or None,
            "gen_ai.usage.cache_creation.input_tokens": read.get("cache_creation") or None,
            "gen_ai.usage.reasoning.output_tokens": written.get("reasoning") or None,
            "toolbind.repairs": len(metadata.get("repairs", ())) or None,
            "toolbind.invalid_tool_calls": len(message.invalid_tool_calls) or None,
        }
    )


def _known(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if value is not None and value != ""}
