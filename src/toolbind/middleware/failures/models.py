"""When the model fails or declines: trying again, trying another, or raising."""

from __future__ import annotations

from toolbind._internal.redaction import redact_error
from toolbind.agent.definition import as_model
from toolbind.agent.protocol import ModelRequest, ModelResponse
from toolbind.errors import ModelRefusalError
from toolbind.events import emit, logger
from toolbind.messages import AIMessage, BaseMessage
from toolbind.middleware.failures.policy import (
    Backoff,
    ErrorFilter,
    OnFailure,
    failed_after,
    may_pass,
    read_filter,
    read_on_failure,
)
from toolbind.middleware.stepwise import AroundModel, Inner, Waits, sleeping
from toolbind.models.base import ChatModel


class ModelFallbackMiddleware(AroundModel):
    """Tries these models in turn when the agent's own fails, unless part of its reply has already been streamed.

    `fallback_on` is a tuple of exception classes, or a function of the error. Any other error ends the run.
    """

    def __init__(
        self, first_model: ChatModel | str, *additional_models: ChatModel | str, fallback_on: ErrorFilter = Exception
    ) -> None:
        self._models = [as_model(model) for model in (first_model, *additional_models)]
        self._falls_back_on = read_filter("fallback_on", fallback_on)

    def _around_model(self, request: ModelRequest, inner: Inner) -> Waits[ModelResponse]:
        models = iter(self._models)
        while True:
            try:
                response: ModelResponse = yield inner(request)
                return response
            except Exception as error:
                model = next(models, None)
                # Once a reply has begun to stream, the caller would see two beginnings.
                if model is None or request.runtime._streamed or not self._falls_back_on(error):
                    raise
                logger.warning("Falling back to %s, because the model failed: %s", model.model_name, error)
                request = request.override(model=model)


class ModelRetryMiddleware(AroundModel):
    """Asks the model again after an error, unless part of its reply has already been streamed.

    Args:
        retry_on: Exception classes, or a function of the error. Any other error ends the run.
        on_failure: When no retry is left, "continue" replies with the error's text, a function of the error gives
            the reply's text, and "error" raises.
    """

    def __init__(
        self,
        *,
        max_retries: int = 2,
        retry_on: ErrorFilter = may_pass,
        on_failure: OnFailure = "continue",
        backoff_factor: float = 2.0,
        initial_delay: float = 1.0,
        max_delay: float = 60.0,
        jitter: bool = True,
    ) -> None:
        self._backoff = Backoff(max_retries, backoff_factor, initial_delay, max_delay, jitter)
        self._retries_on = read_filter("retry_on", retry_on)
        self._on_failure = read_on_failure(on_failure)

    def _around_model(self, request: ModelRequest, inner: Inner) -> Waits[ModelResponse]:
        attempts = 0
        while True:
            attempts += 1
            try:
                response: ModelResponse = yield inner(request)
                return response
            except Exception as error:
                if request.runtime._streamed or not self._retries_on(error):
                    raise
                if attempts > self._backoff.max_retries:
                    return ModelResponse([self._give_up(error, attempts)])
                emit("notice", text=redact_error(f"Asking the model again, because it failed: {error}"))
            yield sleeping(self._backoff.delay_after(attempts))

    def _give_up(self, error: Exception, attempts: int) -> AIMessage:
        if self._on_failure == "error":
            raise error
        text = redact_error(f"Model call {failed_after(attempts, error)}")
        logger.warning("%s", text)
        if callable(self._on_failure):
            text = self._on_failure(error)
        return AIMessage(text, response_metadata={"error": type(error).__name__})


class ModelRefusalMiddleware(AroundModel):
    """Raises `ModelRefusalError` where the provider marks a reply as refused or filtered, never for its words."""

    def _around_model(self, request: ModelRequest, inner: Inner) -> Waits[ModelResponse]:
        response: ModelResponse = yield inner(request)
        for reply in filter(_is_refusal, response.result):
            said = reply.response_metadata.get("refusal") or reply.text or "(no reason given)"
            error = ModelRefusalError(f"The model declined to answer: {said:.500}", provider=request.model.provider)
            error.raw_message = reply
            raise error
        return response


def _is_refusal(reply: BaseMessage) -> bool:
    metadata = reply.response_metadata
    if metadata.get("refusal") or metadata.get("finish_reason") == "content_filter":
        return True
    return any(block.get("type") == "refusal" for block in reply.content_blocks)
