"""Letting a model choose which of many tools a request offers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from toolbind.agent.definition import as_model
from toolbind.agent.protocol import ModelRequest, ModelResponse
from toolbind.agent.questions import question_places
from toolbind.errors import ConfigurationError, StructuredOutputError
from toolbind.events import logger
from toolbind.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from toolbind.middleware.stepwise import AroundModel, Inner, Waits, asking, tool_names
from toolbind.models.base import ChatModel
from toolbind.models.structured import json_object
from toolbind.tools import Tool

OnParsingFailure = Literal["error", "none", "all"] | Sequence[str] | Callable[[Any], Iterable[str]]

_PROMPT = "Choose the tools that an assistant may need for the user's latest message. Do not answer the message."
_ANSWER = "ToolSelectionResponse"
_EARLIER_CHARS = 500


class _NoSelectionError(StructuredOutputError, ValueError):
    """Programs from LangChain catch a ValueError."""


class LLMToolSelectorMiddleware(AroundModel):
    """Before each model call, asks `model` (by default the agent's) which tools to offer.

    Args:
        max_tools: The most that it may choose. Those in `always_include` come on top.
        max_retries: How often to ask again after an answer that is no list of the tools' names.
        on_parsing_failure: What to offer after that: "all", "none", these names, or the names that a function of the
            last answer gives. "error" raises.
    """

    def __init__(
        self,
        *,
        model: ChatModel | str | None = None,
        system_prompt: str | None = None,
        max_tools: int | None = None,
        always_include: Iterable[Any] | None = None,
        max_retries: int = 1,
        on_parsing_failure: OnParsingFailure = "error",
    ) -> None:
        if max_tools is not None and (not isinstance(max_tools, int) or max_tools < 0):
            raise ConfigurationError(f"max_tools is a whole number, or None for no limit, not {max_tools!r:.80}.")
        if not isinstance(max_retries, int) or max_retries < 0:
            raise ConfigurationError(f"max_retries must be >= 0, not {max_retries!r:.80}.")
        if isinstance(on_parsing_failure, str) and on_parsing_failure not in ("error", "none", "all"):
            raise ConfigurationError('on_parsing_failure is "error", "none", "all", a list of names, or a function.')
        self._model = None if model is None else as_model(model)
        self._system_prompt = system_prompt or _PROMPT
        self._max_tools, self._max_retries = max_tools, max_retries
        self._guarded_tools = self._always = tool_names(always_include or ())
        self._on_failure = on_parsing_failure

    def _around_model(self, request: ModelRequest, inner: Inner) -> Waits[ModelResponse]:
        fixed = self._always | ({request.tool_choice} if isinstance(request.tool_choice, str) else set())
        pool = {each.name: each for each in request.tools if isinstance(each, Tool) and each.name not in fixed}
        if pool and (question := _question_in(request.messages)):
            chosen = yield from self._choose(self._model or request.model, pool, question)
            withheld = pool.keys() - chosen
            offered = [each for each in request.tools if not (isinstance(each, Tool) and each.name in withheld)]
            request = request.override(tools=offered)
        response: ModelResponse = yield inner(request)
        return response

    def _choose(self, model: ChatModel, pool: dict[str, Tool], question: list[BaseMessage]) -> Waits[Iterable[str]]:
        names = {"type": "array", "items": {"type": "string", "enum": list(pool)}}
        parameters = {"type": "object", "properties": {"tools": names}, "required": ["tools"]}
        spec = {"name": _ANSWER, "description": "Name the tools, the most useful first.", "parameters": parameters}
        chooser = model.bind_tools([spec], tool_choice=_ANSWER)
        listing = "\n".join(f"- {name}: {' '.join(tool.description.split())}" for name, tool in pool.items())
        limit = "" if self._max_tools is None else f" Choose at most {self._max_tools}, the most useful first."
        prompt = [SystemMessage(f"{self._system_prompt}{limit}\n\nThe tools:\n{listing}"), *question]
        for _ in range(self._max_retries + 1):
            reply: AIMessage = yield asking(chooser, prompt)
            answer = reply.tool_calls[0]["args"] if reply.tool_calls else json_object(reply.text, None)
            given = answer.get("tools") if answer else None
            if isinstance(given, list) and all(isinstance(n, str) and (n in pool or n in self._always) for n in given):
                return [name for name in dict.fromkeys(given) if name in pool][: self._max_tools]
            prompt = [*prompt, HumanMessage(f'Call {_ANSWER} with "tools", a list of names from those above.')]
        return self._without_an_answer(reply.text if answer is None else answer, pool)

    def _without_an_answer(self, last: object, pool: dict[str, Tool]) -> Iterable[str]:
        problem = f"The model that selects tools gave no list of their names. Its last answer: {last!r:.200}."
        if self._on_failure == "error":
            raise _NoSelectionError(f'{problem} With on_parsing_failure="all", the run would go on.')
        logger.warning("%s", problem)
        if callable(self._on_failure):
            return self._on_failure(last)
        if isinstance(self._on_failure, str):
            return pool if self._on_failure == "all" else ()
        return self._on_failure


def _question_in(messages: list[BaseMessage]) -> list[BaseMessage]:
    """The latest question, after the gist of the turn before it: "and tomorrow?" names no tool by itself."""
    asked = question_places(messages)
    if len(asked) < 2:
        return [messages[index] for index in asked]
    earlier, latest = asked[-2:]
    answers = [message.text for message in messages[earlier:latest] if isinstance(message, AIMessage)]
    gist = [
        HumanMessage(messages[earlier].text[:_EARLIER_CHARS]),
        *(AIMessage(a[-_EARLIER_CHARS:]) for a in answers[-1:]),
    ]
    return [*(gist if gist[0].text else ()), messages[latest]]
