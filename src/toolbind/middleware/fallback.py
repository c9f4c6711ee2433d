"""Trying other models when one fails."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from toolbind.agent.definition import as_model
from toolbind.agent.protocol import AgentMiddleware, ModelRequest, ModelResponse
from toolbind.events import logger
from toolbind.models.base import ChatModel


class ModelFallbackMiddleware(AgentMiddleware):
    """Tries these models in turn when the agent's own fails, unless part of its reply has already been streamed."""

    def __init__(self, first_model: ChatModel | str, *additional_models: ChatModel | str) -> None:
        self._models = [as_model(model) for model in (first_model, *additional_models)]

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        for model in self._models:
            try:
                return handler(request)
            except Exception as error:
                request = _fall_back(request, model, error)
        return handler(request)

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        for model in self._models:
            try:
                return await handler(request)
            except Exception as error:
                request = _fall_back(request, model, error)
        return await handler(request)


def _fall_back(request: ModelRequest, model: ChatModel, error: Exception) -> ModelRequest:
    if request.runtime._streamed:  # The caller would see two beginnings of one reply.
        raise error
    logger.warning("Falling back to %s, because the model failed: %s", model.model_name, error)
    return request.override(model=model)
