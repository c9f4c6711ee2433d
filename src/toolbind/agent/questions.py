"""Which messages in the user's role the user wrote."""

from __future__ import annotations

from toolbind.agent.answers import REMARK
from toolbind.messages import BaseMessage, HumanMessage

SUMMARY_MARK = {"lc_source": "summarization"}


def is_question(message: BaseMessage) -> bool:
    """The agent's remark on an answer that does not fit is none. A summary is, as it stands for those it replaced."""
    return isinstance(message, HumanMessage) and not message.response_metadata.get(REMARK)


def question_places(messages: list[BaseMessage]) -> list[int]:
    return [index for index, message in enumerate(messages) if is_question(message)]


def is_summary(message: BaseMessage) -> bool:
    return SUMMARY_MARK.items() <= message.additional_kwargs.items()
