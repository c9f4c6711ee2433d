"""A model call, inside its `wrap_model_call` hooks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from toolbind.agent.core.steps import Outcome
from toolbind.agent.definition import Definition, as_model
from toolbind.agent.execute.answer import as_stored, read_answer
from toolbind.agent.execute.call import unknown_tool
from toolbind.agent.execute.handle import Scope, Work
from toolbind.agent.execute.hooks import Hook, Wrappers
from toolbind.agent.protocol import ModelRequest, ModelResponse, Runtime
from toolbind.errors import ConfigurationError
from toolbind.events import logger
from toolbind.messages import AIMessage, AIMessageChunk, BaseMessage, as_messages
from toolbind.models.base import ChatModel
from toolbind.tools import tool_spec

_MAX_BINDINGS = 64


class Binding(NamedTuple):
    model: ChatModel
    offered: list[str]
    sources: tuple[object, ...]
    """Kept alive, so that their ids are not reused."""


class BoundModels:
    """Binds each set of tools once, so that its schemas are not prepared again at every step."""

    def __init__(self, definition: Definition) -> None:
        self._output = definition.output
        self._bindings: dict[tuple[object, ...], Binding] = {}
        self.default = self.get(definition.model, list(definition.tools.values()), None).model

    def get(self, model: ChatModel | str, tools: Sequence[Any], choice: Any) -> Binding:
        key = (id(model), repr(choice), *map(id, tools))
        if (binding := self._bindings.get(key)) is None:
            if self._output:
                bound = as_model(model).bind_tools([*tools, self._output.spec], tool_choice=choice or "any")
            else:
                bound = as_model(model).bind_tools(tools, tool_choice=choice if tools else None)
            if len(self._bindings) >= _MAX_BINDINGS:
                self._bindings.clear()
            binding = self._bindings[key] = Binding(bound, [tool_spec(tool)["name"] for tool in tools], (model, *tools))
        return binding


class ModelWork(Work):
    def __init__(self, definition: Definition, scope: Scope, models: BoundModels) -> None:
        super().__init__(definition, scope)
        self._models = models
        self._runtime = Runtime(self.context, scope.config)
        self._on_chunk = self._pass_on if scope.on_chunk else None
        self._offered: list[str] | None = None

    def run(self) -> Outcome:
        if not self.definition.model_wrappers:
            return self._outcome(ModelResponse([self._models.default.complete(self._plain_prompt(), self._on_chunk)]))
        return self._outcome(Wrappers(self.definition.model_wrappers, _response).call(self._ask, self._request()))

    async def arun(self) -> Outcome:
        if not self.definition.model_wrappers:
            reply = await self._models.default.acomplete(self._plain_prompt(), self._on_chunk)
            return self._outcome(ModelResponse([reply]))
        wrappers = Wrappers(self.definition.model_wrappers, _response)
        return self._outcome(await wrappers.acall(self._aask, self._request()))

    def _plain_prompt(self) -> list[BaseMessage]:
        system = self.definition.system_message
        return [system, *self.scope.state.messages] if system else list(self.scope.state.messages)

    def _request(self) -> ModelRequest:
        definition = self.definition
        return ModelRequest(
            model=definition.model,
            messages=list(self.scope.state.messages),
            system_message=definition.system_message,
            tools=list(definition.tools.values()),
            state=definition.view(self.scope.state),
            runtime=self._runtime,
        )

    def _ask(self, request: ModelRequest) -> ModelResponse:
        model, prompt = self._prepare(request)
        return self._for_wrappers(model.complete(prompt, self._on_chunk))

    async def _aask(self, request: ModelRequest) -> ModelResponse:
        model, prompt = self._prepare(request)
        return self._for_wrappers(await model.acomplete(prompt, self._on_chunk))

    def _for_wrappers(self, reply: AIMessage) -> ModelResponse:
        output = self.definition.output
        if output and (answer := read_answer(output, reply)[0]) is not None:
            return ModelResponse([reply], output.parse(answer))
        return ModelResponse([reply])

    def _prepare(self, request: ModelRequest) -> tuple[ChatModel, list[BaseMessage]]:
        self.check_not_stopped()
        model, self._offered, _ = self._models.get(request.model, request.tools, request.tool_choice)
        if request.model_settings:
            model = model.bind(**request.model_settings)
        system = [request.system_message] if request.system_message else []
        return model, [*system, *as_messages(request.messages)]

    def _pass_on(self, chunk: AIMessageChunk) -> None:
        self.check_not_stopped()
        self._runtime._streamed = True
        if self.scope.on_chunk:
            self.scope.on_chunk(chunk)

    def _outcome(self, response: ModelResponse) -> Outcome:
        reply = next(message for message in reversed(response.result) if isinstance(message, AIMessage))
        if self._on_chunk and not self._runtime._streamed:  # A wrapper answered by itself.
            self._on_chunk(AIMessageChunk(**vars(reply)))
        if name := self.definition.options.name:
            reply.name = reply.name or name
        _warn_if_no_answer(reply)
        outcome: Outcome = {"messages": list(response.result)}
        output, given = self.definition.output, response.structured_response
        answer, remarks = read_answer(output, reply) if output else (None, [])
        if given is not None:
            answer = as_stored(output, given, answer)
        if given is None or (reply.tool_calls and reply is response.result[-1]):  # A call always needs its result.
            outcome["messages"] += remarks
        if answer is not None:
            outcome["values"] = {"structured_response": answer}
        if self._offered is not None and reply.tool_calls:
            # Middleware hides a tool to forbid it; a model that names it anyway must not get it.
            withheld = self.definition.tools.keys() - self._offered
            outcome["verdicts"] = {
                call["id"]: {"refusal": unknown_tool(call["name"], self._offered)}
                for call in reply.tool_calls
                if call["name"] in withheld
            }
        return self.with_context(outcome)


def _response(hook: Hook, request: ModelRequest, result: object) -> ModelResponse:
    if isinstance(result, AIMessage):
        return ModelResponse([result])
    if isinstance(result, ModelResponse) and any(isinstance(message, AIMessage) for message in result.result):
        return result
    raise ConfigurationError(f"{hook.label} returned {result!r:.80}. Return handler(request), or an AIMessage.")


def _warn_if_no_answer(reply: AIMessage) -> None:
    if reply.tool_calls or reply.invalid_tool_calls:
        return
    if reply.response_metadata.get("finish_reason") == "length":
        logger.warning("The model's answer was cut off by its length limit. Raise max_tokens to get all of it.")
    elif not reply.content:
        logger.warning("The model replied with no text and no call.")
