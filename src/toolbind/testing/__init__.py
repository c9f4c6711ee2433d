"""Testing agents and tools with no model, and a checkpointer of your own."""

from typing import TYPE_CHECKING

from toolbind._internal.lazy import lazy_exports

if TYPE_CHECKING:
    from toolbind.testing.checkpointers import check_checkpointer
    from toolbind.testing.scripted import GenericFakeChatModel, ScriptedModel, replay

__all__ = ["GenericFakeChatModel", "ScriptedModel", "check_checkpointer", "replay"]

_HOMES = {"checkpointers": "check_checkpointer", "scripted": "GenericFakeChatModel ScriptedModel replay"}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, _HOMES)
