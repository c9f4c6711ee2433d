"""Sending the model only the recent part of a long conversation."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable

from toolbind.agent.protocol import AgentMiddleware, ModelRequest, ModelResponse
from toolbind.agent.questions import question_places
from toolbind.errors import ConfigurationError
from toolbind.messages import BaseMessage, HumanMessage, SystemMessage, ToolMessage
from toolbind.middleware.tokens import estimate_tokens


class TrimHistoryMiddleware(AgentMiddleware):
    """Leaves the oldest messages out of each request. The thread keeps them all.

    A call and its results go or stay together. System messages, the latest question and the latest round always stay,
    even past the limits. Tokens are estimated.
    """

    def __init__(self, *, max_messages: int | None = None, max_tokens: int | None = None) -> None:
        limits = [limit for limit in (max_messages, max_tokens) if limit is not None]
        if not limits or any(not isinstance(limit, int) or limit < 1 for limit in limits):
            raise ConfigurationError("TrimHistoryMiddleware needs max_messages, max_tokens or both, above zero.")
        self._max_messages = max_messages or math.inf
        self._max_tokens = max_tokens or math.inf

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        return handler(request.override(messages=self._trim(request.messages)))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        return await handler(request.override(messages=self._trim(request.messages)))

    def _trim(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        questions = question_places(messages)
        question = questions[-1] if questions else -1
        pinned = {i for i, message in enumerate(messages) if i == question or isinstance(message, SystemMessage)}
        count, tokens = len(pinned), sum(estimate_tokens(messages[index]) for index in pinned)
        start = len(messages)
        for index in range(len(messages) - 1, -1, -1):
            message = messages[index]
            if index not in pinned:
                count, tokens = count + 1, tokens + estimate_tokens(message)
            if (count > self._max_messages or tokens > self._max_tokens) and start < len(messages):
                break
            # Providers want a history that opens with a question, and no result without its call.
            if isinstance(message, HumanMessage) or (index > question and not isinstance(message, ToolMessage)):
                start = index
        return [message for index, message in enumerate(messages) if index >= start or index in pinned]
