"""A message's text, media and status, as a person is shown them."""

from __future__ import annotations

from typing import Any

from toolbind._internal.encoded_files import without_base64
from toolbind._internal.media import Media, media_in
from toolbind.messages import BaseMessage, ToolMessage


def content_of(message: BaseMessage) -> tuple[str, list[Media]]:
    text, blocks = message.text, message.content_blocks
    if isinstance(message, ToolMessage):
        text, encoded = without_base64(text)
        blocks = [*blocks, *encoded]
        if "edited" in message.response_metadata:  # Its first line tells the model what the card already shows.
            text = text.partition(". Its result:\n")[2] or text
    return text, [media for block in blocks if (media := media_in(block))]


def media_view(media: Media) -> dict[str, Any]:
    return {"mime_type": media.mime_type, "filename": media.filename, "url": media.url, "bytes": media.size}


def status_of(result: ToolMessage) -> str:
    """success, error, rejected, unknown, not_run or paused."""
    return str(result.response_metadata.get("outcome", result.status))
