"""The requests that make one reply: their prompt, their sampling, their token count, and the chance to cancel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from toolbind.events import emit
from toolbind.models.guided.prompt import TOOLS_HEADING
from toolbind.models.local.engine import Engine
from toolbind.models.local.prefixes import load_prefixes
from toolbind.models.local.rendering import THINKING_END, is_thinking, rendered
from toolbind.models.request import OnDelta, token_usage
from toolbind.models.transcript import PlainTurn

_MAX_TOKENS = 1024  # A small model can repeat itself until the context is full.
_MOST_THINKING = 2048
_GREEDY = {"temperature": 0, "top_k": 0, "top_p": 1, "min_p": 0}
# A model that writes 咪咪 may never stop. Only twelve tokens that repeat at once are penalised, so facts can be copied.
_AGAINST_LOOPS = {
    "dry_multiplier": 1,
    "dry_allowed_length": 12,
    "dry_penalty_last_n": 26,
    "dry_sequence_breakers": ["\n"],
}
_MARKER = "\x01question\x01"


class Completion(NamedTuple):
    text: str
    cut_off: bool


class Session:
    def __init__(self, engine: Engine, options: Mapping[str, Any], on_delta: OnDelta) -> None:
        self.engine, self.options = engine, options
        self.reasoning = ""
        self._on_delta = on_delta
        self._sampling: dict[str, Any] = {} if options.get("temperature") else dict(_GREEDY)
        self._sampling |= {name: options[name] for name in ("temperature", "top_p", "seed") if name in options}
        self._tokens_left: int = options.get("max_tokens", _MAX_TOKENS)
        self._prompt_tokens = self._read = self._written = 0

    def usage(self) -> dict[str, Any]:
        """The input is the longest prompt; whatever part of it the model did not have to read was cached."""
        prompt = max(self._prompt_tokens, self._read)
        return token_usage(prompt, self._written, cached=prompt - self._read)

    def begin(self, passages: Sequence[PlainTurn], *, is_aside: bool = False) -> str:
        """The prompt for the next reply, after any thinking. What other prompts share with it comes from the cache."""
        thinks = bool(self.options.get("enable_thinking")) and not is_aside
        prompt = rendered(self.engine, passages, thinks=thinks)
        emit("model_request", url="", body={"prompt": prompt})
        shared = passages[:-1] if is_aside else [passage for passage in passages if passage.role == "system"]
        opening = rendered(self.engine, [*shared, PlainTurn("user", _MARKER)], thinks=thinks).partition(_MARKER)[0]
        guidance, heading, _ = opening.partition(TOOLS_HEADING)
        prefixes = [prefix for prefix in (guidance + heading, opening) if prompt.startswith(prefix)]
        self._read += load_prefixes(self.engine, prefixes, prompt, lambda: self._on_delta(""))
        return self._after_thinking(prompt) if is_thinking(prompt) else prompt

    def write(
        self, prompt: str, grammar: str = "", on_text: Callable[[str], None] | None = None, stop: Sequence[str] = ()
    ) -> Completion:
        """Text for the caller, which counts against `max_tokens`. Only free text ends at a `stop`."""
        if self._tokens_left <= 0:
            return Completion("", True)
        fields = {"grammar": grammar} if grammar else {"stop": [*self.options.get("stop", ()), *stop], **_AGAINST_LOOPS}
        before = self._written
        completion = self._complete({"prompt": prompt, "n_predict": self._tokens_left, **fields}, on_text)
        self._tokens_left -= self._written - before
        return completion

    def deliberate(self, prompt: str, grammar: str) -> str:
        """Text that is no part of the reply. The grammar bounds its length."""
        completion = self._complete({"prompt": prompt, "grammar": grammar})
        if completion.cut_off:
            raise self.engine.too_long(self.engine.context_size)
        return completion.text

    def _after_thinking(self, prompt: str) -> str:
        if not self.reasoning:  # Once for a reply, however many tries its step takes.
            body = {"prompt": prompt, "n_predict": _MOST_THINKING, "stop": [THINKING_END]}
            self.reasoning = self._complete(body, lambda text: self._on_delta("", text)).text
        return f"{prompt}{self.reasoning}{THINKING_END}\n"

    def _complete(self, body: dict[str, Any], on_text: Callable[[str], None] | None = None) -> Completion:
        text = ""
        with closing(self.engine.events("/completion", {**body, **self._sampling})) as events:
            for event in events:
                self._on_delta("")
                text += event["content"]
                if on_text and event["content"]:
                    on_text(event["content"])
        timings = event["timings"]
        self._read += timings["prompt_n"]
        self._written += timings["predicted_n"]
        self._prompt_tokens = max(self._prompt_tokens, timings["prompt_n"] + timings["cache_n"])
        return Completion(text, event["stop_type"] == "limit")
