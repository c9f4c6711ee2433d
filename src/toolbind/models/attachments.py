"""Images, audio and files across one request: out of the user's text, and within what providers accept."""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple, TypeVar

from toolbind._internal.encoded_files import SHORTEST_FILE, without_base64
from toolbind._internal.media import MAX_MEDIA_BLOCKS, MAX_MEDIA_BYTES, media_in
from toolbind.messages import AIMessage, BaseMessage

M = TypeVar("M", bound=BaseMessage)

_NO_ROOM = "the request has no room for it, beside those that came later"


class _Carrier(NamedTuple):
    position: int
    size: int
    blocks: int


class MediaLoad:
    """The media that a history sends. When they are too much, the oldest become lines.

    Half of the room is freed at once, so that the start of the request, which servers cache, seldom changes.
    """

    def __init__(self) -> None:
        self._carriers: deque[_Carrier] = deque()

    def admit(self, history: list[BaseMessage], start: int) -> bool:
        """Take in the messages from `start` on. False if one before them had to change."""
        is_unchanged, last_reply = True, start
        for position in range(start, len(history)):
            message = history[position]
            if isinstance(message, AIMessage):
                last_reply = position
            elif not isinstance(message.content, str):
                sizes = [media.size for media in map(media_in, message.content) if media]
                if sizes := [size for size in sizes if size <= MAX_MEDIA_BYTES]:
                    self._carriers.append(_Carrier(position, sum(sizes), len(sizes)))
                    for dropped in self._make_room(last_reply):
                        history[dropped] = media_in_words(history[dropped], _NO_ROOM)
                        is_unchanged = is_unchanged and dropped >= start
        return is_unchanged

    def _make_room(self, last_reply: int) -> list[int]:
        """What the model has yet to see goes only if it must."""
        carriers, dropped = self._carriers, []
        if self._fullness() > 1:
            while len(carriers) > 1 and self._fullness() > (0.5 if carriers[0].position < last_reply else 1):
                dropped.append(carriers.popleft().position)
        return dropped

    def _fullness(self) -> float:
        size, blocks = sum(each.size for each in self._carriers), sum(each.blocks for each in self._carriers)
        return max(size / MAX_MEDIA_BYTES, blocks / MAX_MEDIA_BLOCKS)


def media_in_words(message: M, reason: str) -> M:
    """The message itself, or a copy with a line in place of each image, sound and file."""
    if isinstance(message.content, str) or not any(map(media_in, message.content)):
        return message
    content = [
        {"type": "text", "text": f"\n{media.in_words(reason)}\n"} if (media := media_in(block)) else block
        for block in message.content
    ]
    return message.model_copy(update={"content": content})


def with_files_as_blocks(message: M) -> M:
    """The message itself, or a copy in which files that were pasted into its text as base64 follow that text."""
    if isinstance(message.content, str) and len(message.content) < SHORTEST_FILE:
        return message
    content: list[Any] = []
    is_changed = False
    for block in [message.content] if isinstance(message.content, str) else message.content:
        given = block.get("text") if isinstance(block, dict) and block.get("type") == "text" else block
        text, files = without_base64(given) if isinstance(given, str) else (given, [])
        if text == given:
            content.append(block)
        else:
            content += [{**(block if isinstance(block, dict) else {}), "type": "text", "text": text}, *files]
            is_changed = True
    return message.model_copy(update={"content": content}) if is_changed else message
