"""A knowledge base over a folder of documents. See docs/knowledge.md."""

from toolbind.toolkit.knowledge.base import KnowledgeBase
from toolbind.toolkit.knowledge.environment import knowledge_tools

__all__ = ["KnowledgeBase", "knowledge_tools"]
