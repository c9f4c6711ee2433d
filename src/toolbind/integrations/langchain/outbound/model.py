"""A toolbind model as one of LangChain's chat models."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, closing
from copy import copy
from typing import Annotated, Any, cast

from langchain_core.language_models import BaseChatModel, LangSmithParams
from langchain_core.messages import BaseMessage as LangChainMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda, ensure_config
from langchain_core.utils.function_calling import convert_to_json_schema
from langchain_core.utils.function_calling import convert_to_openai_tool as langchain_spec
from pydantic import Field, SkipValidation, v1

from toolbind.integrations.langchain.messages import langchain_message, with_langchain_messages
from toolbind.messages import AIMessage, BaseMessage, as_message
from toolbind.models.base import ChatModel
from toolbind.models.choosing.configurable import ConfigurableModel
from toolbind.models.structured import StructuredModel
from toolbind.tools import Tool
from toolbind.tools.specs import convert_to_openai_tool


class ConvertedModel(BaseChatModel):
    original: Annotated[ChatModel, SkipValidation()] = Field(exclude=True)

    @property
    def model_name(self) -> str:
        return self.original.model_name

    def bind_tools(self, tools: Sequence[Any], *, tool_choice: Any = None, **options: Any) -> Runnable[Any, Any]:
        specs = [convert_to_openai_tool(tool) if isinstance(tool, Tool) else langchain_spec(tool) for tool in tools]
        return self.bind(tools=specs, tool_choice=tool_choice, **options)

    def with_structured_output(self, schema: Any = None, **options: Any) -> Runnable[Any, Any]:
        if isinstance(schema, type) and issubclass(schema, v1.BaseModel) and not options.get("include_raw"):
            return self.with_structured_output(schema.schema(), **options) | schema.parse_obj
        return converted_structured(self.original.with_structured_output(schema, **options), schema)

    @property
    def _llm_type(self) -> str:
        return f"toolbind-{self.original.provider}"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        """LangChain's cache tells requests apart by these, and its traces show them."""
        model = self.original
        bound = {"bound_tools": model._toolset.specs, "bound_tool_choice": model._tool_choice}
        return {"model_name": model.model_name, **model._public_options(), **(bound if model._toolset.specs else {})}

    def _get_ls_params(self, stop: list[str] | None = None, **options: Any) -> LangSmithParams:
        shown = super()._get_ls_params(**{**self.original._public_options(), **options, "stop": stop})
        shown["ls_provider"] = self.original.provider
        return shown

    def _generate(
        self, messages: list[LangChainMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        return _result(self._with(stop, options).invoke(messages))

    async def _agenerate(
        self, messages: list[LangChainMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        return _result(await self._with(stop, options).ainvoke(messages))

    def _stream(
        self, messages: list[LangChainMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> Iterator[ChatGenerationChunk]:
        with closing(self._with(stop, options).stream(messages)) as chunks:
            for chunk in chunks:
                yield ChatGenerationChunk(message=langchain_message(chunk))

    async def _astream(
        self, messages: list[LangChainMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        async with aclosing(self._with(stop, options).astream(messages)) as chunks:
            async for chunk in chunks:
                yield ChatGenerationChunk(message=langchain_message(chunk))

    def _with(self, stop: list[str] | None, options: dict[str, Any]) -> ChatModel:
        options = {name: value for name, value in options.items() if name != "stream" and not name.startswith("ls_")}
        return self.original._with({**options, "stop": stop} if stop else options)


class _ConvertedConfigurable(ConvertedModel):
    """`_generate` is given no config, and LangChain's cache must know the model, so that is chosen first."""

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return self._chosen(config).invoke(input, config, **options)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return await self._chosen(config).ainvoke(input, config, **options)

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        return self._chosen(config).stream(input, config, **options)

    def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        return self._chosen(config).astream(input, config, **options)

    def _chosen(self, config: RunnableConfig | None) -> ConvertedModel:
        model = self.original.with_config(configurable=ensure_config(config).get("configurable", {}))
        return ConvertedModel(**{**dict(self), "original": cast("ConfigurableModel", model)._chosen()})


def converted_model(model: ChatModel, **fields: Any) -> ConvertedModel:
    converted = _ConvertedConfigurable if isinstance(model, ConfigurableModel) else ConvertedModel
    return converted(original=model, **fields)


def _result(reply: AIMessage) -> ChatResult:
    usage = reply.usage_metadata or {}
    names = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens", "total_tokens": "total_tokens"}
    output = {
        "model_name": reply.response_metadata.get("model_name"),
        "token_usage": {older: usage[name] for name, older in names.items() if name in usage},
    }
    return ChatResult(generations=[ChatGeneration(message=langchain_message(reply))], llm_output=output)


def converted_structured(structured: StructuredModel[Any], schema: Any = None) -> Runnable[Any, Any]:
    """toolbind still checks the answer and asks again, and LangChain's callbacks see each request."""
    reported: Any = copy(structured)
    reported._model = _ThroughLangChain(structured._model, schema)

    def answer(input: Any) -> Any:
        return with_langchain_messages(reported.invoke(input))

    async def aanswer(input: Any) -> Any:
        return with_langchain_messages(await reported.ainvoke(input))

    return RunnableLambda(answer, aanswer, name="StructuredModel")


class _ThroughLangChain:
    """As much of a `ChatModel` as `StructuredModel` uses."""

    def __init__(self, model: ChatModel, schema: Any) -> None:
        self.provider = model.provider
        self._model: Runnable[Any, Any] = converted_model(model)
        if schema is not None:
            described = {"kwargs": {}, "schema": convert_to_json_schema(schema)}
            self._model = self._model.bind(ls_structured_output_format=described)

    def invoke(self, messages: list[BaseMessage], *_: object) -> BaseMessage:
        return as_message(self._model.invoke(with_langchain_messages(messages)))

    async def ainvoke(self, messages: list[BaseMessage], *_: object) -> BaseMessage:
        return as_message(await self._model.ainvoke(with_langchain_messages(messages)))
