"""A result's text, images, audio and files, between MCP's blocks and toolbind's."""

from __future__ import annotations

from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

from mcp import types

from toolbind._internal.media import Media, kind_of, media_in
from toolbind.errors import ToolException
from toolbind.messages import Content

_TEXT_TYPES = ("text/", "application/json", "application/xml", "application/yaml")


def read_result(result: types.CallToolResult) -> tuple[Any, dict[str, Any] | None]:
    """What the model gets, and an artifact with the parts that are not text."""
    parts = list(map(_read_block, result.content))
    if result.is_error:
        text = "\n".join(part if isinstance(part, str) else part.in_words("the call failed") for part in parts)
        raise ToolException(text.removeprefix("Error: ") or "The tool failed, and its server did not say why.")
    artifact: dict[str, Any] = {}
    if result.structured_content is not None:
        artifact["structured_content"] = result.structured_content
    if others := [block for block in result.content if block.type != "text"]:
        artifact["content"] = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in others]
    text = "\n".join(part for part in parts if isinstance(part, str))
    if media := [part.block() for part in parts if isinstance(part, Media)]:
        return [{"type": "text", "text": text}, *media] if text else media, artifact
    return text or artifact.get("structured_content", ""), artifact or None


def _read_block(block: types.ContentBlock) -> str | Media:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return f"{block.name}: {block.uri}"
    if not isinstance(block, types.EmbeddedResource):
        media = media_in({"type": block.type, "base64": block.data, "mime_type": block.mime_type})
        return media or f"(an empty or unreadable {block.type})"
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return resource.text
    name, mime_type = unquote(resource.uri.rpartition("/")[2]), resource.mime_type or "application/octet-stream"
    media = media_in({"type": "file", "base64": resource.blob, "mime_type": mime_type, "filename": name})
    return (_text_in(media) or media) if media else f"(the file {resource.uri}, which is empty)"


def write_content(content: Content) -> list[types.ContentBlock]:
    return [_write_block(block) for block in ([content] if isinstance(content, str) else content)]


def _write_block(block: Any) -> types.ContentBlock:
    media = media_in(block)
    if media is None:
        return types.TextContent(text=block if isinstance(block, str) else block.get("text", ""))
    if media.url:
        return types.ResourceLink(name=media.filename or media.kind, uri=media.url, mime_type=media.mime_type or None)
    if not media.base64:
        return types.TextContent(text=media.in_words("only its provider can open it"))
    if kind_of(media.mime_type) == "image":
        return types.ImageContent(data=media.base64, mime_type=media.mime_type)
    if kind_of(media.mime_type) == "audio":
        return types.AudioContent(data=media.base64, mime_type=media.mime_type)
    place: dict[str, Any] = {
        "uri": f"toolbind://result/{quote(media.filename or 'file')}",
        "mime_type": media.mime_type,
    }
    if text := _text_in(media):
        return types.EmbeddedResource(resource=types.TextResourceContents(text=text, **place))
    return types.EmbeddedResource(resource=types.BlobResourceContents(blob=media.base64, **place))


def _text_in(media: Media) -> str:
    if media.mime_type.startswith(_TEXT_TYPES):
        with suppress(ValueError):
            return media.data().decode("utf-8-sig")
    return ""
