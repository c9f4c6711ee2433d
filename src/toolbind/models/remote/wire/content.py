"""A message's content as the parts that a provider can take. What it cannot take becomes a line that says so."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from toolbind._internal.media import MAX_MEDIA_BLOCKS, MAX_MEDIA_BYTES, Media, media_in
from toolbind.errors import ConfigurationError
from toolbind.messages import Content
from toolbind.models.remote.plan import RequestPlan, warn_once

WireBlock = dict[str, Any]
Render = Callable[[Media], WireBlock | None]

_MAX_FILE_CHARS = 200_000
_TEXT_TYPES = re.compile(r"text/.*|.*[/+](json|xml|yaml|csv|javascript)")
_USUAL_TYPES = re.compile(r"image/(png|jpeg|gif|webp)|audio/.*|application/pdf")
_KEPT_FIELDS = ("cache_control", "citations", "title", "context")


def blocks_for(content: Content, plan: RequestPlan, render: Render) -> list[WireBlock]:
    """Text blocks, but no blank one, and media as `render` writes it. Blocks of other kinds pass unchanged."""
    blocks: list[WireBlock] = []
    size = count = 0
    given: list[Any] = [content] if isinstance(content, str) else content
    for block in given:
        if (media := media_in(block)) is None:
            blocks.append(_other(block))
            continue
        is_too_much = count >= MAX_MEDIA_BLOCKS or size + media.size > MAX_MEDIA_BYTES
        part = _left_out(media, "it is too large") if is_too_much else _part(media, plan, render)
        if part["type"] != "text":
            size, count = size + media.size, count + 1
            part.update((field, block[field]) for field in _KEPT_FIELDS if field in block)
        blocks.append(part)
    return [block for block in blocks if block["type"] != "text" or block["text"].strip()]


def _part(media: Media, plan: RequestPlan, render: Render) -> WireBlock:
    if media.base64 and _TEXT_TYPES.fullmatch(media.mime_type):
        return _text_file(media)
    if media.kind == "image" and media.size > plan.provider.max_image_bytes:
        return _left_out(media, "it is too large")
    # A provider would refuse these two, in every later request of the thread as well.
    if media.is_damaged():
        return _left_out(media, "its base64 is damaged")
    if media.url and "://" not in media.url:
        return _left_out(media, "its url is no web address, and a local file must be given as base64")
    is_usual = not media.base64 or _USUAL_TYPES.fullmatch(media.mime_type)
    part = render(media) if is_usual and media.kind in plan.provider.media else None
    if part is None:
        return _left_out(media, "this model cannot take it")
    plan.media_sent.add(media.kind)
    return part


def _text_file(media: Media) -> WireBlock:
    from toolbind._internal.user_files import decode

    try:
        text = decode(media.data())
    except ValueError:
        return _left_out(media, "it cannot be read as text")
    if len(text) > _MAX_FILE_CHARS:
        text = f"{text[:_MAX_FILE_CHARS]}\n[Only the first {_MAX_FILE_CHARS:,} of {len(text):,} characters are shown.]"
    return {"type": "text", "text": f"[The file {media.filename or f'({media.mime_type})'}:]\n{text}"}


def _left_out(media: Media, reason: str) -> WireBlock:
    warn_once(f"The model gets a line of text in place of some {media.mime_type or media.kind} content: {reason}.")
    return {"type": "text", "text": media.in_words(reason)}


def _other(block: object) -> WireBlock:
    if isinstance(block, str):
        return {"type": "text", "text": block}
    if isinstance(block, dict):
        kind = block.get("type") or next(iter(block), None)
        if kind in ("text", "input_text") and isinstance(block.get("text"), str):
            return {**block, "type": "text"}
        if "type" in block and kind not in ("text", "image", "image_url", "input_image", "audio", "file"):
            return block
    raise ConfigurationError(
        f'{block!r:.120} is not a content block. Give {{"type": "text", "text": ...}}, or {{"type": "image"}}, '
        '"audio" or "file" with "url", or with "base64" (a str) and "mime_type".'
    )
