"""The embedded model: llama.cpp inside this process. Nothing heavy is imported before the first question."""

from toolbind.models.local.chat import ChatLocal

__all__ = ["ChatLocal"]
