"""The model that a tool itself calls, made on first use so that defining the tool needs no key or download."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from toolbind.errors import ToolException
from toolbind.toolkit.service import setting

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel

ModelChoice: TypeAlias = "ChatModel | str | Callable[[], ChatModel] | None"


class InnerModel:
    def __init__(self, choice: ModelChoice, how_to_give_one: str) -> None:
        self._choice = choice
        self._how_to_give_one = how_to_give_one

    def get(self) -> ChatModel:
        from toolbind.models import ChatModel, init_chat_model

        choice = self._choice
        if choice is None or isinstance(choice, str):
            if not (name := setting(choice, "TOOLBIND_MODEL")):
                raise ToolException(
                    f"No model is set. Set TOOLBIND_MODEL to local, say, or use {self._how_to_give_one}."
                )
            choice = init_chat_model(name)
        elif not isinstance(choice, ChatModel):
            choice = choice()
        self._choice = choice
        return choice
