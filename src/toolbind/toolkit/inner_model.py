"""The model that a tool itself calls, made on first use so that defining the tool needs no key or download."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from toolbind.errors import ConfigurationError, ToolException
from toolbind.toolkit.service import setting

if TYPE_CHECKING:
    from typing_extensions import TypeIs

    from toolbind.models.base import ChatModel

ModelChoice: TypeAlias = "ChatModel | str | Callable[[], ChatModel] | None"


class InnerModel:
    def __init__(self, choice: ModelChoice, how_to_give_one: str) -> None:
        if not (choice is None or isinstance(choice, str) or callable(choice) or _is_chat_model(choice)):
            raise ConfigurationError(
                f'{how_to_give_one} takes a toolbind chat model or a name such as "local", not {choice!r:.80}.'
            )
        self._choice = choice
        self._how_to_give_one = how_to_give_one

    def get(self) -> ChatModel:
        from toolbind.models import init_chat_model

        choice = self._choice
        if choice is None or isinstance(choice, str):
            if not (name := setting(choice, "TOOLBIND_MODEL")):
                raise ToolException(
                    f"No model is set. Set TOOLBIND_MODEL to local, say, or use {self._how_to_give_one}."
                )
            choice = init_chat_model(name)
        elif not _is_chat_model(choice):
            choice = choice()
        self._choice = choice
        return choice


def _is_chat_model(choice: object) -> TypeIs[ChatModel]:
    from toolbind.models import ChatModel

    return isinstance(choice, ChatModel)
