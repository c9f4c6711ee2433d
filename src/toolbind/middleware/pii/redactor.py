"""Applying one strategy to one kind of personal data, in a text or a message."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypedDict, TypeVar

from toolbind.errors import ConfigurationError, PIIDetectionError
from toolbind.messages import BaseMessage
from toolbind.middleware.pii.detectors import KINDS, FoundSpan, mask_any

M = TypeVar("M", bound=BaseMessage)
PiiStrategy = Literal["block", "redact", "mask", "hash"]


class PIIMatch(TypedDict):
    type: str
    value: str
    start: int
    end: int


Detector = Callable[[str], Iterable[Mapping[str, Any]]] | str | re.Pattern[str]

_STAND_IN = re.compile(r"\[(?:REDACTED|MASKED)_[A-Z_]{1,40}\]|<[a-z_]{1,40}_hash:[0-9a-f]{8}>")


class PiiRedactor:
    def __init__(self, pii_type: str, strategy: PiiStrategy, detector: Detector | None) -> None:
        if strategy not in ("block", "redact", "mask", "hash"):
            raise ConfigurationError(f'strategy is "redact", "mask", "hash" or "block", not {strategy!r:.80}.')
        self._type, self._strategy = pii_type, strategy
        self._find = _read_detector(pii_type, detector)
        self._mask = KINDS[pii_type].mask if pii_type in KINDS and detector is None else mask_any

    def text(self, text: str) -> str:
        """Raises `PIIDetectionError` if the strategy is to block."""
        places = self._places(text)
        if places and self._strategy == "block":
            error = PIIDetectionError(f"Detected {len(places)} instance(s) of {self._type} in text content")
            error.pii_type = self._type
            error.matches = [PIIMatch(type=self._type, value=text[a:b], start=a, end=b) for a, b in places]
            raise error
        parts: list[str] = []
        position = 0
        for start, end in places:
            parts += text[position:start], self._stand_in(text[start:end])
            position = end
        return "".join(parts) + text[position:]

    def message(self, message: M) -> M:
        """The message itself if it is clean, and otherwise a copy."""
        content = message.content
        cleaned = self.text(content) if isinstance(content, str) else [self._block(block) for block in content]
        changes: dict[str, Any] = {} if cleaned == content else {"content": cleaned}
        thinking = message.additional_kwargs.get("reasoning_content")
        if thinking and (cleaned := self.text(thinking)) != thinking:
            changes["additional_kwargs"] = {**message.additional_kwargs, "reasoning_content": cleaned}
        return message.model_copy(update=changes) if changes else message

    def data(self, value: Any) -> Any:
        """Every string inside some JSON."""
        if isinstance(value, dict):
            return {key: self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def _block(self, block: Any) -> Any:
        if isinstance(block, dict) and isinstance(block.get("text"), str):
            return {**block, "text": self.text(block["text"])}
        return self.text(block) if isinstance(block, str) else block

    def _places(self, text: str) -> list[FoundSpan]:
        """In order, with overlapping ones joined. What lies inside an earlier stand-in is left alone."""
        places: list[FoundSpan] = []
        if not (found := sorted(self._find(text))):
            return places
        done = {index for match in _STAND_IN.finditer(text) for index in range(*match.span())}
        for start, end in found:
            if done.issuperset(range(start, end)):
                continue
            if places and start < places[-1][1]:
                places[-1] = places[-1][0], max(end, places[-1][1])
            else:
                places.append((start, end))
        return places

    def _stand_in(self, value: str) -> str:
        if self._strategy == "mask":
            return self._mask(value)
        if self._strategy == "hash":
            return f"<{self._type}_hash:{hashlib.sha256(value.encode(errors='replace')).hexdigest()[:8]}>"
        return f"[REDACTED_{self._type.upper()}]"


def _read_detector(pii_type: str, detector: Detector | None) -> Callable[[str], Iterable[FoundSpan]]:
    if detector is None:
        if pii_type not in KINDS:
            raise ConfigurationError(
                f"Unknown PII type {pii_type!r:.80}. The built-in ones are: {', '.join(KINDS)}. "
                "For another, give detector=, a regular expression or a function."
            )
        return KINDS[pii_type].find
    if callable(detector):
        return lambda text: [_place_of(match, text) for match in detector(text) or ()]
    try:
        pattern = re.compile(detector)
    except (re.error, TypeError) as error:
        raise ConfigurationError(f"The detector of {pii_type!r} is not a regular expression: {error}.") from None
    return lambda text: [match.span() for match in pattern.finditer(text)]


def _place_of(match: object, text: str) -> FoundSpan:
    start, end = (match.get("start"), match.get("end")) if isinstance(match, Mapping) else (None, None)
    if not (isinstance(start, int) and isinstance(end, int) and 0 <= start <= end <= len(text)):
        raise ConfigurationError('A detector returns a list of dicts, each with the "start" and "end" of a match.')
    return start, end
