"""The requests that make one reply: their sampling, their token count, and the chance to cancel between tokens."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from toolbind.events import emit
from toolbind.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from toolbind.models.codec import encode
from toolbind.models.local.engine import Engine
from toolbind.models.local.prefixes import load_prefix
from toolbind.models.prompted import neutralise, system_text
from toolbind.models.request import OnDelta, Reply, token_usage
from toolbind.models.wire.chat_stream import ChatAssembler
from toolbind.models.wire.format import calls_of
from toolbind.recovery import RawCall

_MAX_TOKENS = 1024  # A small model can repeat itself until the context is full.


class Completion(NamedTuple):
    text: str
    cut_off: bool
    tokens: list[tuple[str, float]]
    """Each token, with the probability that the model gave it before any grammar had its say."""


class Session:
    def __init__(self, engine: Engine, options: Mapping[str, Any], on_delta: OnDelta) -> None:
        self._engine = engine
        self._on_delta = on_delta
        self._options = options
        self._sampling = (
            {"temperature": 0, "top_k": 0, "top_p": 1, "min_p": 0} if not options.get("temperature") else {}
        )
        self._sampling |= {name: options[name] for name in ("temperature", "top_p", "seed") if name in options}
        self._max_tokens: int = options.get("max_tokens", _MAX_TOKENS)
        self._prompt_tokens = self._read = self._written = 0

    def usage(self) -> dict[str, Any]:
        """The input is the longest prompt; whatever part of it the model did not have to read was cached."""
        prompt = max(self._prompt_tokens, self._read)
        return token_usage(prompt, self._written, cached=prompt - self._read)

    def prompt(self, messages: Sequence[BaseMessage], **fields: Any) -> str:
        """The conversation in the model's template, with the part before the first question ready in the cache."""
        turns = _turns(messages)
        prompt = self._rendered(turns, fields)
        emit("model_request", url="", body={"prompt": prompt})
        opening = [turn for turn in turns if turn["role"] == "system"]
        marker = "\x01question\x01"
        prefix = self._rendered([*opening, {"role": "user", "content": marker}], fields).partition(marker)[0]
        if prompt.startswith(prefix):  # Some templates put the tools into the last turn.
            self._read += load_prefix(self._engine, prefix, prompt, lambda: self._on_delta(""))
        return prompt

    def next_tokens(self, prompt: str) -> dict[str, float]:
        """The likeliest tokens to follow, with their probabilities."""
        body = {"prompt": prompt, "n_predict": 1, "n_probs": 20, "temperature": 0}
        chances = [each for event in self._events("/completion", body) for each in _chances(event)]
        return {each["token"]: math.exp(each["logprob"]) for first in chances[:1] for each in first["top_logprobs"]}

    def complete(self, prompt: str, grammar: str) -> Completion:
        budget = self._max_tokens - self._written
        if budget <= 0:
            return Completion("", True, [])
        body = {"prompt": prompt, "grammar": grammar, "n_predict": budget, "n_probs": 1, **self._sampling}
        events = list(self._events("/completion", body))
        self._written += events[-1]["timings"]["predicted_n"]
        tokens = [(each["token"], math.exp(each["logprob"])) for event in events for each in _chances(event)]
        return Completion("".join(event["content"] for event in events), events[-1]["stop_type"] == "limit", tokens)

    def chat(self, messages: Sequence[BaseMessage], **fields: Any) -> Reply:
        """A reply through the model's template, streamed to the caller."""
        self.prompt(messages, **fields)
        body = {"messages": _turns(messages), "max_tokens": self._max_tokens, **self._sampling, **fields}
        body |= {name: self._options[name] for name in ("stop", "response_format") if name in self._options}
        assembler = ChatAssembler(self._on_delta, [tool["function"] for tool in fields.get("tools", ())])
        for event in self._events("/v1/chat/completions", body):
            assembler.take(event)
        self._written += event["timings"]["predicted_n"]
        choice = (assembler.result() or {})["choices"][0]
        message = choice["message"]
        calls = [
            RawCall(call["function"]["name"], call["function"]["arguments"]) for call in message.get("tool_calls", ())
        ]
        reasoning = message.get("reasoning_content", "")
        return Reply(message["content"], calls, choice["finish_reason"], reasoning=reasoning)

    def _rendered(self, turns: list[dict[str, Any]], fields: Mapping[str, Any]) -> str:
        return str(self._engine.post("/apply-template", {"messages": turns, **fields})["prompt"])

    def _events(self, route: str, body: dict[str, Any]) -> Iterator[Any]:
        timings = {"prompt_n": 0, "cache_n": 0}
        with closing(self._engine.events(route, body)) as events:
            for event in events:
                self._on_delta("")
                timings = event.get("timings", timings)
                yield event
        self._read += timings["prompt_n"]
        self._prompt_tokens = max(self._prompt_tokens, timings["prompt_n"] + timings["cache_n"])


def _chances(event: Mapping[str, Any]) -> Any:
    return event.get("completion_probabilities", ())


def _turns(messages: Sequence[BaseMessage]) -> list[dict[str, Any]]:
    system = system_text(messages)
    turns: list[dict[str, Any]] = [{"role": "system", "content": system}] if system else []
    return turns + [_turn(message) for message in messages if not isinstance(message, SystemMessage)]


def _turn(message: BaseMessage) -> dict[str, Any]:
    if isinstance(message, ToolMessage):
        return {"role": "tool", "tool_call_id": message.tool_call_id, "content": neutralise(message.text)}
    if not isinstance(message, AIMessage):
        return {"role": "user", "content": message.text}
    turn: dict[str, Any] = {"role": "assistant", "content": message.text}
    if calls := calls_of(message):
        turn["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["name"], "arguments": neutralise(encode(call["args"]).decode())},
            }
            for call in calls
        ]
    return turn
