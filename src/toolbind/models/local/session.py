"""The requests that make one reply: their sampling, their token count, and the chance to cancel between tokens."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple, TypeVar

from toolbind.events import emit
from toolbind.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from toolbind.models.codec import encode
from toolbind.models.local.cache import digest
from toolbind.models.local.engine import Engine
from toolbind.models.local.prefixes import load_prefix
from toolbind.models.prompted import neutralise, system_text
from toolbind.models.remote.wire.chat_stream import ChatAssembler
from toolbind.models.remote.wire.format import calls_of
from toolbind.models.request import OnDelta, Reply, token_usage
from toolbind.recovery import RawCall

_MAX_TOKENS = 1024  # A small model can repeat itself until the context is full.
_WORTH_FOLLOWING = 0.02
_UNSEEN = 1e-6
_PROBES_KEPT = 128

K = TypeVar("K")


class Piece(NamedTuple):
    start: int
    chance: float
    """What the model gave this token before any grammar had its say."""


class Completion(NamedTuple):
    text: str
    cut_off: bool
    pieces: list[Piece]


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
        opening = [turn for turn in turns if turn["role"] == "system"]
        marker = "\x01question\x01"
        prefix = self._rendered([*opening, {"role": "user", "content": marker}], fields).partition(marker)[0]
        self.begin(prompt, prefix if prompt.startswith(prefix) else "")  # Some templates put tools into the last turn.
        return prompt

    def begin(self, prompt: str, prefix: str) -> None:
        """Report a prompt, and have its `prefix`, which other questions share, ready in the cache."""
        emit("model_request", url="", body={"prompt": prompt})
        self._read += load_prefix(self._engine, prefix, prompt, lambda: self._on_delta(""))

    def next_tokens(self, prompt: str) -> dict[str, float]:
        """The likeliest tokens to follow, with their probabilities."""
        body = {"prompt": prompt, "n_predict": 1, "n_probs": 20, "temperature": 0}
        chances = [each for event in self._probe(body) for each in _chances(event)]
        return {each["token"]: math.exp(each["logprob"]) for first in chances[:1] for each in first["top_logprobs"]}

    def chances(self, prompt: str, options: Mapping[K, str]) -> dict[K, float]:
        """How likely each of the texts in `options` is to follow, given that one of them does."""
        if len(options) == 1:
            return dict.fromkeys(options, 1.0)
        weights = dict.fromkeys(options, _UNSEEN)
        stems = [("", 1.0)]
        for stem, weight in stems:
            for token, chance in self.next_tokens(prompt + stem).items():
                fits = [key for key, text in options.items() if token and text.startswith(stem + token)]
                if len(fits) > 1 and weight * chance > _WORTH_FOLLOWING:
                    stems.append((stem + token, weight * chance))
                else:
                    for key in fits:
                        weights[key] += weight * chance / len(fits)
        total = sum(weights.values())
        return {key: weight / total for key, weight in weights.items()}

    def complete(self, prompt: str, grammar: str, max_tokens: int | None = None) -> Completion:
        """Text that is no part of the reply brings its own `max_tokens`."""
        budget = max_tokens or self._max_tokens - self._written
        if budget <= 0:
            return Completion("", True, [])
        body = {"prompt": prompt, "grammar": grammar, "n_predict": budget, "n_probs": 1, **self._sampling}
        text, pieces = "", []
        for event in self._probe(body) if max_tokens else self._events("/completion", body):
            pieces += [Piece(len(text), math.exp(each["logprob"])) for each in _chances(event)]
            text += event["content"]
        self._written += 0 if max_tokens else event["timings"]["predicted_n"]
        return Completion(text, event["stop_type"] == "limit", pieces)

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

    def _probe(self, body: dict[str, Any]) -> list[Any]:
        """A completion that only informs a decision. The step after a call asks much that the one before it asked."""
        known, key = self._engine.probes, digest(body)
        if key not in known or body["temperature"]:
            known[key] = list(self._events("/completion", body))
            if len(known) > _PROBES_KEPT:
                del known[next(iter(known))]
        self._count_prompt(known[key][-1]["timings"])
        return known[key]

    def _events(self, route: str, body: dict[str, Any]) -> Iterator[Any]:
        timings = {"prompt_n": 0, "cache_n": 0}
        with closing(self._engine.events(route, body)) as events:
            for event in events:
                self._on_delta("")
                timings = event.get("timings", timings)
                yield event
        self._read += timings["prompt_n"]
        self._count_prompt(timings)

    def _count_prompt(self, timings: Mapping[str, int]) -> None:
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
