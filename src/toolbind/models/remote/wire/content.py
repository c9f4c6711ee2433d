"""A message's content blocks, in any spelling that LangChain takes, as those of Chat Completions."""

from __future__ import annotations

from typing import Any

from toolbind.errors import ConfigurationError


def standard_blocks(content: list[Any]) -> list[dict[str, Any]]:
    """Text and `image_url` blocks, without the blank ones that providers refuse. Other kinds pass unchanged."""
    blocks = map(_standard, content)
    return [block for block in blocks if block["type"] != "text" or block["text"].strip()]


def _standard(block: Any) -> dict[str, Any]:
    if isinstance(block, str):
        return {"type": "text", "text": block}
    if isinstance(block, dict):
        kind = block.get("type") or next(iter(block), None)  # DashScope's own blocks have no type.
        if kind in ("text", "input_text") and isinstance(block.get("text"), str):
            return {**block, "type": "text"}
        if kind in ("image", "image_url", "input_image"):
            if image := _image(block):
                return {"type": "image_url", "image_url": image}
        elif "type" in block and kind != "text":
            return block
    raise ConfigurationError(
        f'{block!r:.120} is not a content block. Give {{"type": "text", "text": ...}} or '
        '{"type": "image_url", "image_url": {"url": ...}}.'
    )


def _image(block: dict[str, Any]) -> dict[str, Any] | None:
    source = block.get("image_url") or block.get("image") or block.get("source") or block
    if isinstance(source, str):
        return {"url": source}
    if source.get("url"):
        return {key: source[key] for key in ("url", "detail") if key in source}
    data, media_type = source.get("base64") or source.get("data"), source.get("mime_type") or source.get("media_type")
    return {"url": f"data:{media_type};base64,{data}"} if data and media_type else None
