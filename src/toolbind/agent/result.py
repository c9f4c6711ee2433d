"""A run's result as a type checker sees it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, Literal, overload

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    from toolbind.agent.core.pauses import Interrupt
    from toolbind.messages import BaseMessage

    AnswerT = TypeVar("AnswerT", default=Any, covariant=True)
else:  # Defaults need Python 3.13, and only a type checker reads them.
    from typing import TypeVar

    AnswerT = TypeVar("AnswerT")


class AgentResult(dict[str, Any], Generic[AnswerT]):
    """For annotations: a run returns a plain dict. Unlike a TypedDict, this leaves room for the state's own keys."""

    @overload
    def __getitem__(self, key: Literal["messages"]) -> list[BaseMessage]: ...
    @overload
    def __getitem__(self, key: Literal["structured_response"]) -> AnswerT: ...
    @overload
    def __getitem__(self, key: Literal["__interrupt__"]) -> list[Interrupt]: ...
    @overload
    def __getitem__(self, key: str) -> Any: ...

    def __getitem__(self, key: str) -> Any:
        return super().__getitem__(key)
