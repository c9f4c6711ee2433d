"""A knowledge base over a folder of documents. See docs/knowledge.md."""

from toolbind.toolkit.knowledge.base import KnowledgeBase

__all__ = ["KnowledgeBase"]
