"""A model call, inside its `wrap_model_call` hooks."""

from __future__ import annotations

from operator import is_not

from toolbind.agent.allowance import TOKENS
from toolbind.agent.answers import answer_format
from toolbind.agent.core.state import StateChange
from toolbind.agent.core.steps import MODEL_CALLS, Outcome
from toolbind.agent.definition import Definition
from toolbind.agent.execute.call import unknown_tool
from toolbind.agent.execute.work import Work
from toolbind.agent.handle import RunHandle
from toolbind.agent.hooks import Hook, Wrappers
from toolbind.agent.protocol import ExtendedModelResponse, ModelRequest, ModelResponse
from toolbind.agent.questions import question_places
from toolbind.errors import ConfigurationError, ContextLengthError
from toolbind.events import logger
from toolbind.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    SystemMessage,
    ToolMessage,
    as_messages,
)
from toolbind.models.base import ChatModel
from toolbind.models.long_results import SQUEEZES, room_in, squeezed
from toolbind.tools import Tool
from toolbind.tools.command import read_update


class ModelWork(Work):
    def __init__(self, definition: Definition, handle: RunHandle) -> None:
        super().__init__(definition, handle, handle.plan.model_node)
        self._changes: dict[Hook, StateChange] = {}
        """From each wrapper's last response, the innermost first."""
        self._on_chunk = self._pass_on if handle.on_chunk else None
        self._offered: list[str] | None = None
        self._answers = definition.answers
        """A wrapper may ask for another format."""
        self._sent: list[BaseMessage] = []
        self._turns_kept: int | None = None
        """How many earlier turns go into the request, once all of them have proved too many."""
        self._room = room_in(definition.model.profile)
        self._squeeze = -1
        """The degree to which this turn's results are cut further, once they have proved too long."""

    def _run(self) -> Outcome:
        self._charge()
        while True:
            try:
                if self.definition.model_wrappers or self.handle.direct:
                    response = Wrappers(self.definition.model_wrappers, self._response).call(self._ask, self._request())
                else:
                    model, prompt = self._prepare_plain()
                    response = ModelResponse([model.complete(prompt, self._on_chunk)])
                return self._outcome(response)
            except ContextLengthError:
                if not (self._keep_fewer_turns() or self._squeeze_results()):
                    raise

    async def _arun(self) -> Outcome:
        self._charge()
        while True:
            try:
                if self.definition.model_wrappers or self.handle.direct:
                    wrappers = Wrappers(self.definition.model_wrappers, self._response)
                    return self._outcome(await wrappers.acall(self._aask, self._request()))
                model, prompt = self._prepare_plain()
                return self._outcome(ModelResponse([await model.acomplete(prompt, self._on_chunk)]))
            except ContextLengthError:
                if not (self._keep_fewer_turns() or self._squeeze_results()):
                    raise

    def _charge(self) -> None:
        if self.handle.parent:
            self.handle.charge_parents({MODEL_CALLS: 1, TOKENS: 0})

    def _response(self, hook: Hook, request: ModelRequest, result: object) -> ModelResponse:
        self._changes.pop(hook, None)
        if isinstance(result, ExtendedModelResponse):
            if result.command:
                if result.command.goto or result.command.graph:
                    raise ConfigurationError(f'{hook.label} cannot use goto. From a hook, return {{"jump_to": ...}}.')
                messages, values = read_update(result.command.update)
                self._changes[hook] = {"messages": messages, "values": values}
            result = result.model_response
        if isinstance(result, AIMessage):
            return ModelResponse([result])
        if isinstance(result, ModelResponse) and any(isinstance(message, AIMessage) for message in result.result):
            return result
        raise ConfigurationError(f"{hook.label} returned {result!r:.80}. Return handler(request), or an AIMessage.")

    def _keep_fewer_turns(self) -> bool:
        """A thread only grows, so its caller cannot shorten it. One who sent the whole history gets the error."""
        earlier_turns = len(question_places(self._sent)) - 1
        if earlier_turns < 1 or not self.handle.plan.can_pause or self.runtime._streamed:
            return False
        self._turns_kept = earlier_turns // 2
        logger.info("The thread is too long for the model. Trying with its last %d turn(s).", self._turns_kept + 1)
        return True

    def _squeeze_results(self) -> bool:
        """Nothing is lost by it, since the model can read each result again."""
        while self._squeeze + 1 < len(SQUEEZES) and self.definition.reader and not self.runtime._streamed:
            self._squeeze += 1
            if any(map(is_not, self._sent, squeezed(self._sent, self._room, self._squeeze))):
                return True
        return False

    def _prompt(self, request: ModelRequest | None = None) -> list[BaseMessage]:
        if request is None:
            system, messages = self.definition.system_message, self.handle.state.messages
        else:
            system, messages = request.system_message, as_messages(request.messages)
        if self._turns_kept is not None:
            messages = _last_turns(messages, self._turns_kept + 1)
        if self._squeeze >= 0:
            messages = squeezed(messages, self._room, self._squeeze)
        self._sent = [system, *messages] if system else list(messages)
        return self._sent

    def _request(self) -> ModelRequest:
        definition = self.definition
        return ModelRequest(
            model=definition.model,
            messages=list(self.handle.state.messages),
            system_message=definition.system_message,
            tools=list(definition.tools.values()),
            response_format=definition.options.response_format,
            state=definition.view(self.handle.state),
            runtime=self.runtime,
        )

    def _ask(self, request: ModelRequest) -> ModelResponse:
        model, prompt = self._prepare(request)
        return self._direct_reply() or self._for_wrappers(model.complete(prompt, self._on_chunk))

    async def _aask(self, request: ModelRequest) -> ModelResponse:
        model, prompt = self._prepare(request)
        return self._direct_reply() or self._for_wrappers(await model.acomplete(prompt, self._on_chunk))

    def _direct_reply(self) -> ModelResponse | None:
        """The wrappers have had their say, since they may withhold the tool."""
        direct = self.handle.direct
        return ModelResponse([AIMessage(tool_calls=[direct.call])]) if direct else None

    def _for_wrappers(self, reply: AIMessage) -> ModelResponse:
        if self._answers and isinstance(found := self._answers.read(reply), dict):
            return ModelResponse([reply], self._answers.restore(found))
        return ModelResponse([reply])

    def _prepare_plain(self) -> tuple[ChatModel, list[BaseMessage]]:
        definition, prompt = self.definition, self._prompt()
        if reader := self._reader_for(prompt):
            tools = [*definition.tools.values(), reader]
            return definition.bind_model(definition.model, tools, None, definition.answers).model, prompt
        return definition.bound_model, prompt

    def _reader_for(self, prompt: list[BaseMessage]) -> Tool | None:
        """`read_result`, if a result is cut. A prompt that has only grown is not looked through again."""
        count, last, room = self.handle.uncut
        is_continued = room == self._room and count <= len(prompt) and prompt[count - 1] is last
        for message in prompt[count if is_continued else 0 :]:
            if isinstance(message, ToolMessage) and self._room.cuts(message):
                return self.definition.reader
        if prompt:
            self.handle.uncut = len(prompt), prompt[-1], self._room
        return None

    def _prepare(self, request: ModelRequest) -> tuple[ChatModel, list[BaseMessage]]:
        self.handle.check_not_stopped()
        self._room = room_in(getattr(request.model, "profile", None) or {})
        prompt, tools = self._prompt(request), request.tools
        if (tools or not self.definition.tools) and (reader := self._reader_for(prompt)):  # Unless all are withheld.
            tools = [*tools, reader]
        definition = self.definition
        is_own_format = request.response_format is definition.options.response_format
        self._answers = definition.answers if is_own_format else answer_format(request.response_format)
        model, self._offered, _ = definition.bind_model(request.model, tools, request.tool_choice, self._answers)
        if request.model_settings:
            model = model.bind(**request.model_settings)
        return model, prompt

    def _pass_on(self, chunk: AIMessageChunk) -> None:
        self.handle.check_not_stopped()
        if self.runtime._holds_stream:
            return
        self.runtime._streamed = True
        chunk.id = self.step.id  # A provider names its reply only at the end, if at all.
        if self.handle.on_chunk:
            self.handle.on_chunk(chunk)

    def _outcome(self, response: ModelResponse) -> Outcome:
        reply = next(message for message in reversed(response.result) if isinstance(message, AIMessage))
        if self._on_chunk and not self.runtime._streamed:  # A wrapper answered by itself, or held the reply back.
            self.runtime._holds_stream = False
            self._on_chunk(AIMessageChunk(**vars(reply)))
        if name := self.definition.options.name:
            reply.name = reply.name or name
        _warn_if_no_answer(reply)
        outcome: Outcome = {"messages": list(response.result)}
        if self._on_chunk:
            named = reply.model_copy(update={"id": self.step.id})
            outcome["messages"] = [named if message is reply else message for message in response.result]
        if self._changes:
            outcome["changes"] = list(self._changes.values())
        if self.handle.parent:
            self.handle.charge_tokens([*self._sent, reply])
        self._add_answer(outcome, reply, response)
        if self._offered is not None and reply.tool_calls:
            # Middleware hides a tool to forbid it; a model that names it anyway must not get it.
            withheld = self.definition.tools.keys() - self._offered
            outcome["verdicts"] = {
                call["id"]: {"refusal": unknown_tool(call["name"], self._offered)}
                for call in reply.tool_calls
                if call["name"] in withheld
            }
        return self.with_context(outcome)

    def _add_answer(self, outcome: Outcome, reply: AIMessage, response: ModelResponse) -> None:
        answers, answer = self._answers, response.structured_response
        if answers:
            found = answers.read(reply)
            if answer is None or (reply.tool_calls and reply is response.result[-1]):  # A call always needs its result.
                outcome["messages"] += answers.remarks(reply, found)
            known = found if isinstance(found, dict) else None
            answer = known if answer is None else answers.stored(answer, known)
            if answer is not None and answers is not self.definition.answers:
                answer = answers.restore(answer)
        if answer is not None:
            outcome["values"] = {"structured_response": answer}


def _last_turns(messages: list[BaseMessage], count: int) -> list[BaseMessage]:
    start = min(question_places(messages)[-count:], default=0)
    return [message for message in messages[:start] if isinstance(message, SystemMessage)] + messages[start:]


def _warn_if_no_answer(reply: AIMessage) -> None:
    if reply.tool_calls or reply.invalid_tool_calls:
        return
    if reply.response_metadata.get("finish_reason") == "length":
        logger.warning("The model's answer was cut off by its length limit. Raise max_tokens to get all of it.")
    elif not reply.content:
        logger.warning("The model replied with no text and no call.")
