"""`ChatModel`: everything that is the same for every model. A subclass only turns a `Request` into a `Reply`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import AsyncGenerator, Collection, Generator, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeVar, overload

from toolbind.callbacks import reporting_to
from toolbind.errors import ConfigurationError
from toolbind.events import Span, emit, watchers
from toolbind.messages import AIMessage, AIMessageChunk, BaseMessage, as_messages
from toolbind.models.batching import Batching, Config
from toolbind.models.chaining import ChainableModel
from toolbind.models.costs.payers import payers, settle
from toolbind.models.costs.prices import read_prices
from toolbind.models.long_results import room_in
from toolbind.models.relay import apulled, generated_in_thread, pulled
from toolbind.models.request import OnDelta, Reply, Request
from toolbind.models.toolset import Toolset
from toolbind.models.turn import Habits, OnChunk, Turn, raw_of
from toolbind.tools.runtime import merged_configs

if TYPE_CHECKING:
    from toolbind.models.structured import StructuredModel

T = TypeVar("T")

# These may hold credentials, so they stay out of events.
_PRIVATE_OPTIONS = ("extra_headers", "extra_body")


class ChatModel(Batching[AIMessage], ChainableModel):
    """A model with its bound tools and options. It never changes, so threads and event loops can share it."""

    option_names: ClassVar[Collection[str]] = (
        *("temperature", "top_p", "max_tokens", "stop", "seed"),
        *("strict", "parallel_tool_calls"),
    )
    """What the constructor, `bind` and `invoke` pass on to `Request.options`."""
    portable_names: ClassVar[bool] = False
    """Whether tool names such as "math.add" or "查天气" are mapped to plain ones and back."""
    tool_calling: str = "native"
    """How the model is given tools: "native", "guided" or "prompted"."""
    _option_advice: ClassVar[str] = ""
    _streaming = False
    """Whether callbacks get each token, also under `invoke`."""
    _address = ""
    """What tells two servers with the same model name apart."""

    def __init__(
        self,
        provider: str,
        model_name: str,
        *,
        recovery: bool = True,
        profile: Mapping[str, Any] | None = None,
        prices: Mapping[str, float] | None = None,
        callbacks: object = None,
        rate_limiter: Any = None,
        **options: Any,
    ) -> None:
        self.profile = dict(profile or {})
        """What the user has stated about the model, such as its `max_input_tokens`."""
        self.provider = provider
        self.model_name = model_name
        self.recovery = recovery
        self.rate_limiter = rate_limiter
        self.prices = read_prices(prices)
        self._options = self._read_options(options)
        self._toolset = Toolset((), portable_names=self.portable_names, recovery=recovery)
        self._tool_choice: str | None = None
        self._habits = Habits()
        self._config: dict[str, Any] = {"callbacks": callbacks} if callbacks else {}

    @abstractmethod
    def _generate(self, request: Request, on_delta: OnDelta) -> Reply:
        """Return the whole reply. If `request.stream`, also give `on_delta` its text piece by piece, in order.

        Slow work should call `on_delta` even when not streaming: it raises once the caller has been cancelled.
        """

    async def _agenerate(self, request: Request, on_delta: OnDelta) -> Reply:
        return await generated_in_thread(partial(self._generate, request), on_delta)

    def bind_tools(self, tools: Iterable[Any], *, tool_choice: object = None, **options: Any) -> Self:
        """A copy that offers `tools` in place of any bound before.

        `tool_choice` is "auto", "none", "any" (or "required") or a tool's name. Useful options are `strict` and
        `parallel_tool_calls`.
        """
        bound = self._copy(options)
        bound._toolset = Toolset(tools, portable_names=self.portable_names, recovery=self.recovery)
        bound._tool_choice = bound._toolset.read_choice(tool_choice)
        return bound

    def bind(self, **options: Any) -> Self:
        """A copy with these options changed."""
        if "tools" in options:
            return self.bind_tools(options.pop("tools") or (), **options)
        choice = self._tool_choice
        if "tool_choice" in options:
            choice = self._toolset.read_choice(options.pop("tool_choice"))
        bound = self._copy(options)
        bound._tool_choice = choice
        return bound

    @overload
    def with_structured_output(
        self, schema: type[T], *, method: str = ..., include_raw: Literal[False] = ..., strict: bool | None = ...
    ) -> StructuredModel[T]: ...
    @overload
    def with_structured_output(
        self, schema: object = ..., *, method: str = ..., include_raw: bool = ..., strict: bool | None = ...
    ) -> StructuredModel[Any]: ...

    def with_structured_output(
        self,
        schema: object = None,
        *,
        method: str = "function_calling",
        include_raw: bool = False,
        strict: bool | None = None,
    ) -> StructuredModel[Any]:
        """A model that answers with a checked value of `schema`: a Pydantic model, TypedDict, dataclass or JSON Schema.

        An answer that does not fit goes back to the model with the reason, up to twice.
        """
        from toolbind.models.structured import StructuredModel

        return StructuredModel(self, schema, method=method, include_raw=include_raw, strict=strict)

    def invoke(self, input: object, config: Config = None, **options: Any) -> AIMessage:
        """Answer a question or a list of messages."""
        return self._with(options, config).complete(as_messages(input))

    async def ainvoke(self, input: object, config: Config = None, **options: Any) -> AIMessage:
        return await self._with(options, config).acomplete(as_messages(input))

    def stream(self, input: object, config: Config = None, **options: Any) -> Generator[AIMessageChunk]:
        """Yield the reply in chunks that add up to it. The last one carries the calls and the usage."""
        return pulled(partial(self._with(options, config).complete, as_messages(input)))

    def astream(self, input: object, config: Config = None, **options: Any) -> AsyncGenerator[AIMessageChunk]:
        return apulled(partial(self._with(options, config).acomplete, as_messages(input)))

    def astream_events(
        self, input: object, config: Config = None, *, version: str = "v2", **options: Any
    ) -> AsyncGenerator[dict[str, Any], None]:
        """Yield an event as the call starts, for each chunk, and as it ends."""
        from toolbind.callbacks.event_stream import event_stream

        return event_stream(partial(self.astream, input, config), version, options)

    def with_config(self, config: Config = None, **keys: Any) -> Self:
        """A copy with these `callbacks`, and the `tags`, `metadata` and `run_name` that they are told."""
        copy = self._copy({})
        copy._config = merged_configs(self._config, {**(config or {}), **keys})
        return copy

    def complete(self, messages: list[BaseMessage], on_chunk: OnChunk | None = None) -> AIMessage:
        """The whole reply, streamed to `on_chunk` if that is given. An exception from it aborts the request."""
        if self.rate_limiter:
            self.rate_limiter.acquire()
        with reporting_to(self._config.get("callbacks")):
            turn, request, span = self._begin(messages, on_chunk)
            with span:
                return self._finish(turn, self._generate(request, turn.on_delta), span)

    async def acomplete(self, messages: list[BaseMessage], on_chunk: OnChunk | None = None) -> AIMessage:
        if self.rate_limiter:
            await self.rate_limiter.aacquire()
        async with reporting_to(self._config.get("callbacks")):
            turn, request, span = self._begin(messages, on_chunk)
            with span:
                return self._finish(turn, await self._agenerate(request, turn.on_delta), span)

    def _begin(self, messages: list[BaseMessage], on_chunk: OnChunk | None) -> tuple[Turn, Request, Span]:
        for payer in payers.get():
            payer.allow(self)
        room = room_in(self.profile, can_read_on=self._toolset.reads_results)
        if (watching := watchers()) and (on_chunk or self._streaming or any(w.makes_models_stream for w in watching)):
            on_chunk = partial(_report_chunk, on_chunk)
        turn = Turn(messages, self._toolset, room, self._habits, on_chunk)
        tools = self._toolset.wire_specs
        request = Request(turn.history, tools, self._tool_choice, self._options, bool(on_chunk), turn.memo)
        options = self._public_options()
        if self._tool_choice:
            options["tool_choice"] = self._tool_choice
        span = Span(
            "model",
            provider=self.provider,
            model=self.model_name,
            messages=turn.history,
            tools=self._toolset.specs,
            stream=request.stream,
            options=options,
            model_class=type(self).__name__,
            config=self._config,
        )
        return turn, request, span

    def _public_options(self) -> dict[str, Any]:
        return {name: value for name, value in self._options.items() if name not in _PRIVATE_OPTIONS}

    def _finish(self, turn: Turn, reply: Reply, span: Span) -> AIMessage:
        message = turn.finish(reply, self.provider, self.model_name)
        if self.prices or payers.get():
            settle(self, turn.history, message)
        if span:
            span.end(message=message, raw=raw_of(reply))
        return message

    def _for_json(self, spec: Mapping[str, Any] | None, strict: bool | None) -> ChatModel | None:
        """A copy that the server holds to JSON (of `spec`, where it can), or None if it has no such mode."""
        return None

    def _read_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        if unknown := [name for name in options if name not in self.option_names]:
            raise ConfigurationError(
                f"{type(self).__name__} has no option {', '.join(map(repr, unknown))}. "
                f"Its options are: {', '.join(self._valid_options())}.{self._option_advice}"
            )
        read = {name: value for name, value in options.items() if value is not None}
        if isinstance(read.get("stop"), str):
            read["stop"] = [read["stop"]]
        return read

    def _valid_options(self) -> list[str]:
        import inspect

        if hasattr(self, "_options"):  # Past the constructor.
            return ["tool_choice", *self.option_names]
        classes = [cls for cls in type(self).__mro__ if issubclass(cls, ChatModel)]
        parameters = [p for cls in classes for p in inspect.signature(cls.__init__).parameters.values()]
        names = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY or p.name == "model"]
        return list(dict.fromkeys([*names, *self.option_names]))

    def _with(self, options: dict[str, Any], config: Config = None) -> Self:
        model = self.bind(**options) if options else self
        return model.with_config(config) if config else model

    def _copy(self, options: Mapping[str, Any]) -> Self:
        """A shallow copy: clients, weights and scripts are shared."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        if options:
            copy._options = {**self._options, **self._read_options(options)}
        return copy

    def __repr__(self) -> str:
        tools = f", tools={[spec['name'] for spec in self._toolset.specs]}" if self._toolset.specs else ""
        return f"{type(self).__name__}(model={self.model_name!r}, provider={self.provider!r}{tools})"


def _report_chunk(on_chunk: OnChunk | None, chunk: AIMessageChunk) -> None:
    emit("model_chunk", chunk=chunk)
    if on_chunk:
        on_chunk(chunk)
