"""`ChatLocal`: the model's options, and the route that each request takes."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from toolbind.errors import ConfigurationError
from toolbind.events import logger
from toolbind.messages import new_call_id
from toolbind.models.attachments import media_in_words
from toolbind.models.base import ChatModel
from toolbind.models.local.cache import number_from_environment
from toolbind.models.options import checked, usual_names

if TYPE_CHECKING:
    from toolbind.models.request import OnDelta, Reply, Request


class ChatLocal(ChatModel):
    """A model that runs in this process, with no key. It is downloaded and loaded at the first question.

    `model` is "local", a Hugging Face repository, `owner/repo/file.gguf` or the path of a GGUF file.
    The options are listed in docs/local-model.md.
    """

    option_names = (*ChatModel.option_names, "response_format", "enable_thinking")

    def __init__(
        self,
        model: str | os.PathLike[str] = "local",
        *,
        context_size: int = 8192,
        threads: int | None = None,
        gpu_layers: int | None = None,
        tool_calling: Literal["guided", "prompted"] = "guided",
        **options: Any,
    ) -> None:
        if not isinstance(model, str | os.PathLike) or not (name := os.fspath(model).strip().removeprefix("local:")):
            raise ConfigurationError(f'ChatLocal needs "local", a repository or a GGUF file as model, not {model!r}.')
        super().__init__("local", name, **options)
        _check_count("context_size", context_size, least=256)
        self.profile.setdefault("max_input_tokens", context_size)
        if threads is not None:
            _check_count("threads", threads, least=1)
        if gpu_layers is not None:
            _check_count("gpu_layers", gpu_layers, least=0)
        if tool_calling not in ("guided", "prompted"):
            raise ConfigurationError(
                f'The local model\'s tool_calling is "guided" or "prompted", not {tool_calling!r}.'
            )
        self.tool_calling = tool_calling
        self._settings = name, context_size, threads or number_from_environment("TOOLBIND_THREADS", least=1), gpu_layers

    @property
    def model(self) -> str:
        return self.model_name

    def _generate(self, request: Request, on_delta: OnDelta) -> Reply:
        from toolbind.models.guided.guide import guided_reply
        from toolbind.models.local.engine import Settings, engine_for
        from toolbind.models.local.replies import LocalWriter, plain_reply
        from toolbind.models.local.session import Session

        in_words = [media_in_words(message, "this model reads only text") for message in request.messages]
        if in_words[-1] is not request.messages[-1]:
            logger.warning("The local model reads only text, so it gets a line in place of each image, sound or file.")
        request = request._replace(messages=in_words)
        engine = engine_for(Settings(*self._settings), lambda: on_delta(""))
        with engine.reserved(lambda: on_delta("")):
            session = Session(engine, request.options, on_delta)
            if self.tool_calling == "guided" and request.tools and request.tool_choice != "none":
                reply = guided_reply(LocalWriter(session), request, on_delta)
            else:
                reply = plain_reply(session, request, on_delta)
        calls = [call._replace(id=new_call_id()) for call in reply.calls]
        metadata = {**(reply.metadata or {}), "model_file": engine.name}
        return reply._replace(calls=calls, usage=session.usage(), reasoning=session.reasoning, metadata=metadata)

    def _for_json(self, spec: Mapping[str, Any] | None, strict: bool | None) -> ChatModel:
        if not spec:
            return self.bind(response_format={"type": "json_object"})
        return self.bind(response_format={"type": "json_schema", "json_schema": {"schema": spec["parameters"]}})

    def _read_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return checked(super()._read_options(usual_names(options)))


def _check_count(name: str, value: Any, *, least: int) -> None:
    if type(value) is not int or value < least:
        raise ConfigurationError(f"{name} must be a whole number, {least} or more, not {value!r}.")
