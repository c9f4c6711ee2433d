"""The knowledge base that `--tools knowledge` means."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from toolbind.errors import ConfigurationError
from toolbind.toolkit.knowledge.base import KnowledgeBase
from toolbind.toolkit.service import setting

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel
    from toolbind.tools import Tool


def knowledge_tools(model: Callable[[], ChatModel] | None = None) -> list[Tool]:
    """`search_knowledge` and `rag_summarize` over TOOLBIND_KNOWLEDGE_DIR. `model` is called when first needed."""
    if not (folder := setting(None, "TOOLBIND_KNOWLEDGE_DIR")):
        raise ConfigurationError("Set TOOLBIND_KNOWLEDGE_DIR to the folder that holds the documents.")
    embedding_model = setting(None, "TOOLBIND_EMBEDDING_MODEL", "local")
    knowledge = KnowledgeBase(
        folder,
        embedding_model=None if embedding_model.lower() == "none" else embedding_model,
        base_url=setting(None, "TOOLBIND_EMBEDDING_BASE_URL") or None,
        encoding=_encodings(setting(None, "TOOLBIND_KNOWLEDGE_ENCODING")),
    )
    knowledge.index()  # Now, since the first call would have to do it within a tool's timeout.
    return [knowledge.search_tool(), knowledge.summarize_tool(model)]


def _encodings(text: str) -> dict[str, str]:
    """From `gbk`, or `*.csv=gbk, old/*=gbk`."""
    entries = (entry.rpartition("=") for entry in text.split(",") if entry.strip())
    return {pattern.strip() or "*": name.strip() for pattern, _, name in entries}
