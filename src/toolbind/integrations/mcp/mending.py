"""What a sloppy server sends, mended before the SDK sees it: the SDK refuses a whole reply for one wrong part."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from mcp import types
from pydantic import TypeAdapter, ValidationError

from toolbind.events import logger
from toolbind.schema.mending import mended
from toolbind.schema.nodes import Schema, follow, is_property_map, rewritten
from toolbind.schema.validation import SchemaValidator

_BLOCK: TypeAdapter[Any] = TypeAdapter(types.ContentBlock)
_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


async def mend_replies(message: Any, send: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
    """Middleware for the SDK's client."""
    reply = await send(message)
    if message.method == "tools/list":
        listed = reply.get("tools") or []
        listed = listed.values() if isinstance(listed, dict) else listed  # PHP's array with a gap in its keys.
        reply = {**reply, "tools": [tool for tool in map(_tool, listed) if tool]}
        if (cursor := reply.pop("nextCursor", None)) not in (None, "", False):
            reply["nextCursor"] = str(cursor)
    elif message.method == "tools/call" and reply.get("resultType", "complete") == "complete":
        content = reply.get("content") or []
        reply = {key: value for key, value in reply.items() if value is not None}
        reply["content"] = list(map(_block, content if isinstance(content, list) else [content]))
    return reply


def _tool(listed: Any) -> dict[str, Any] | None:
    """Only the parts that toolbind reads."""
    if not isinstance(listed, dict) or not isinstance(name := listed.get("name"), str) or not name.strip():
        logger.warning("An MCP server lists a tool with no name, which is left out: %.80r", listed)
        return None
    try:
        schema = _schema(listed.get("inputSchema", listed.get("input_schema", listed.get("parameters"))))
    except (ValueError, TypeError, RecursionError) as error:
        logger.warning("The MCP tool %.80r is left out: its schema cannot be read (%.200s).", name, error)
        return None
    given = listed["annotations"] if isinstance(listed.get("annotations"), dict) else {}
    hints = {key: given[key] for key in _HINTS if isinstance(given.get(key), bool)}
    texts = {"title": listed.get("title") or given.get("title"), "description": listed.get("description")}
    texts = {key: text for key, text in texts.items() if isinstance(text, str)}
    return {"name": name, "inputSchema": schema, "annotations": hints, **texts}


def _schema(given: Any) -> Schema:
    """What cannot be checked here is allowed, and left to the server's own check."""
    if isinstance(given, str):
        given = json.loads(given)
    if not given or not isinstance(given, dict):
        return mended({})
    if is_property_map(given) and not given.keys() & {"$defs", "definitions", "additionalProperties"}:
        given = {"properties": given}
    root = mended(given)
    if "properties" not in given:  # With an empty set of them, an object would take no arguments.
        del root["properties"]
    if root != given:
        root.pop("$schema", None)  # Mending writes the current draft.
    if _is_usable(root):
        return root

    def checkable(node: Schema) -> Schema:
        dropped = {"$schema", "$id", "id"}
        if "$ref" in node and follow(node["$ref"], root) is None:
            dropped.add("$ref")
        rules = (key for key in node.keys() - dropped if key != "$ref" and not isinstance(node[key], dict | list))
        dropped.update([key for key in rules if not _is_usable({key: node[key]})])
        return {key: value for key, value in node.items() if key not in dropped}

    return rewritten(root, checkable)


def _is_usable(schema: Schema) -> bool:
    try:
        SchemaValidator(schema)
    except ValueError:
        return False
    return True


def _block(block: Any) -> Any:
    """The call has run, so what it said must reach the model in some form."""
    with suppress(ValidationError):
        if isinstance(block, dict) and "type" in block:
            _BLOCK.validate_python(block, by_name=False)
            return block
    if isinstance(block, dict) and block.get("type") in ("image", "audio") and isinstance(block.get("data"), str):
        return {"type": block["type"], "data": block["data"], "mimeType": str(block.get("mime_type") or "")}
    if isinstance(block, dict) and "text" in block:
        block = block["text"]
    return {"type": "text", "text": block if isinstance(block, str) else json.dumps(block, ensure_ascii=False)}
