"""Models behind HTTP. The four classes differ only in the provider that they start from."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, Unpack

from toolbind.errors import ConfigurationError, ModelError
from toolbind.events import emit
from toolbind.models.base import ChatModel
from toolbind.models.options import REQUEST_OPTIONS, ModelOptions, checked, number, usual_names
from toolbind.models.remote.endpoint import Endpoint
from toolbind.models.remote.http.exchange import Exchange, Route
from toolbind.models.remote.plan import RequestPlan
from toolbind.models.request import OnDelta, Reply, Request
from toolbind.schema.dialects import in_dialect

if TYPE_CHECKING:
    import httpx2
    from pydantic import SecretStr

_TIMEOUT = 600
_HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "identity", "User-Agent": "toolbind"}
_FORMATS = {"chat": "ChatFormat", "responses": "ResponsesFormat", "anthropic": "AnthropicFormat"}


class RemoteModel(ChatModel):
    option_names = REQUEST_OPTIONS
    portable_names = True
    _option_advice = " Any other field of the request goes in extra_body={...}."
    _provider: ClassVar[str | None] = None
    _default_model: ClassVar[str]

    def __init__(
        self,
        model: str | None = None,
        *,
        api_key: str | SecretStr | None = None,
        base_url: str | None = None,
        provider: str | None = None,
        max_retries: int | None = 2,
        default_headers: Mapping[str, str] | None = None,
        streaming: bool = False,
        stream_usage: bool | None = None,
        use_responses_api: bool | None = None,
        tool_calling: Literal["native", "guided", "prompted"] = "native",
        http_client: httpx2.Client | None = None,
        http_async_client: httpx2.AsyncClient | None = None,
        organization: str | None = None,
        n: Literal[1] | None = None,
        verbose: bool = False,
        **options: Unpack[ModelOptions],
    ) -> None:
        given = {"model": model, "api_key": api_key, "base_url": base_url, "default_headers": default_headers}
        named = usual_names({**given, **options})
        model, api_key, base_url = named.pop("model"), named.pop("api_key"), named.pop("base_url")
        is_unnamed = model is None and not provider
        if is_unnamed:
            model = self._default_model
        if not isinstance(model, str) or not model.strip():
            raise ConfigurationError(f"{type(self).__name__} needs the model's name, as model=..., not {model!r}.")
        super().__init__("", model.strip(), **named)
        if n not in (None, 1):
            raise ConfigurationError("A request gets one reply, so n must be 1. For several, use batch.")
        if organization:
            self._options.update(self._read_options({"extra_headers": {"OpenAI-Organization": organization}}))
        if tool_calling not in ("native", "guided", "prompted") or (tool_calling == "prompted" and not self.recovery):
            raise ConfigurationError('tool_calling is "native", "guided", or "prompted", which needs recovery.')
        self._endpoint = Endpoint(provider or self._provider, self.model_name, base_url, api_key)
        self.provider, self._address = self._endpoint.provider.name, self._endpoint.url("")
        if is_unnamed and self._endpoint.origin != (self._provider or "openai"):
            raise ConfigurationError(
                f"{type(self).__name__} needs the name of a model at {self._endpoint.host}, as model=NAME."
            )
        self._max_retries = number("max_retries", 2 if max_retries is None else max_retries)
        self._streaming = streaming
        self.tool_calling = tool_calling
        self._client = _own_client(http_client, "Client")
        self._async_client = _own_client(http_async_client, "AsyncClient")
        # Changes to the provider's rules: the user's, then what the server's refusals teach. Copies share them.
        self._amendments: dict[str, Any] = {}
        if stream_usage is not None:
            self._amendments["stream_usage"] = stream_usage
        if use_responses_api is not None and self._endpoint.provider.wire != "anthropic":
            self._amendments["wire"] = "responses" if use_responses_api else "chat"
        self._route: tuple[dict[str, Any], Route] | None = None

    @property
    def model(self) -> str:
        return self.model_name

    @property
    def temperature(self) -> float | None:
        return self._options.get("temperature")

    @property
    def max_tokens(self) -> int | None:
        return self._options.get("max_tokens")

    def _generate(self, request: Request, on_delta: OnDelta) -> Reply:
        from toolbind.models.remote.http.drivers import send

        if self._is_guided(request):
            from toolbind.models.guided.served import served_reply

            return served_reply(self._send_piece, request, on_delta)
        started = time.monotonic()
        while True:
            exchange, note = self._exchange(request, on_delta, started)
            try:
                return _noted(send(exchange, self._client), exchange.route.format.plan, request, note)
            except ModelError as error:
                if not self._learn(error, exchange):
                    raise

    async def _agenerate(self, request: Request, on_delta: OnDelta) -> Reply:
        from toolbind.models.remote.http.drivers import asend

        # The user's own sync client may hold a proxy or certificates, which must not be bypassed.
        if self._is_guided(request) or (self._client and not self._async_client):
            return await super()._agenerate(request, on_delta)
        started = time.monotonic()
        while True:
            exchange, note = self._exchange(request, on_delta, started)
            try:
                return _noted(await asend(exchange, self._async_client), exchange.route.format.plan, request, note)
            except ModelError as error:
                if not self._learn(error, exchange):
                    raise

    def _is_guided(self, request: Request) -> bool:
        return self.tool_calling == "guided" and bool(request.tools) and request.tool_choice != "none"

    def _send_piece(self, request: Request, on_delta: OnDelta) -> Reply:
        return self._copy({})._generate(request, on_delta)  # A copy, since a route is planned for one set of options.

    def _exchange(self, request: Request, on_delta: OnDelta, started: float) -> tuple[Exchange, dict[str, Any]]:
        messages = request.messages
        if self.tool_calling != "native":
            from toolbind.models.prompted import prompted_messages

            messages = prompted_messages(messages, request.tools, request.tool_choice)
            request = request._replace(tools=[], tool_choice=None, memo=None)
        if self._route is None or self._route[0] != self._amendments:
            amendments = dict(self._amendments)
            self._route = amendments, self._new_route(request, amendments)
        route = self._route[1]
        memo = {} if request.memo is None else request.memo
        body, note = route.format.body(messages, request.stream or self._streaming, memo)
        return Exchange(route, body, on_delta if request.stream else None, started), note

    def _new_route(self, request: Request, amendments: dict[str, Any]) -> Route:
        endpoint = self._endpoint
        provider = endpoint.provider._replace(**amendments)
        format_class = getattr(import_module(f"toolbind.models.remote.wire.{provider.wire}"), _FORMATS[provider.wire])
        format = format_class(RequestPlan(provider, self.model_name, endpoint.origin, request))
        headers = {**_HEADERS, **endpoint.authorization(), **format.headers, **request.options.get("extra_headers", {})}
        headers = {name.title(): value.strip() for name, value in headers.items()}
        timeout = request.options.get("timeout", _TIMEOUT)
        return Route(endpoint, format, endpoint.url(format.path), headers, timeout, self._max_retries)

    def _learn(self, error: ModelError, exchange: Exchange) -> bool:
        """Whether the request should be made again, under rules that this refusal has corrected."""
        from toolbind.models.remote.lessons import lesson_of

        if exchange.handed_over:
            return False
        format = exchange.route.format
        wire = self._amendments.get("wire")
        if wire not in (None, format.plan.provider.wire):
            return True  # Another request has learnt it meanwhile.
        if lesson := lesson_of(error, format, self._endpoint.host, may_change_wire=wire is None):
            self._amendments.update(lesson)
            emit("model_retry", attempt=1, delay=0, error=error)
        return bool(lesson)

    def _for_json(self, spec: Mapping[str, Any] | None, strict: bool | None) -> ChatModel | None:
        from toolbind.schema.strict import strict_schema

        provider = self._endpoint.provider
        if "response_format" in provider.refused_options or (spec and not provider.json_schema):
            return None
        if not spec:
            return self.bind(response_format={"type": "json_object"})
        held = strict_schema(spec["parameters"]) if strict and provider.strict else None
        schema = held or in_dialect(spec["parameters"], provider.schemas)
        shape = {"name": self._toolset.wire_names[spec["name"]], "schema": schema, "strict": bool(held)}  # type: ignore[index]
        return self.bind(response_format={"type": "json_schema", "json_schema": shape})

    def _read_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        read = checked(super()._read_options(usual_names(options)))
        for name in read.keys() & {"extra_body", "extra_headers"}:  # Binding adds to these.
            read[name] = {**vars(self).get("_options", {}).get(name, {}), **read[name]}
        return read

    def _copy(self, options: Mapping[str, Any]) -> Self:
        copy = super()._copy(options)
        copy._route = None
        return copy


class ChatOpenAI(RemoteModel):
    """OpenAI, or any server that speaks its formats. A known provider is recognised from `base_url`.

    The options are listed in docs/models.md.
    """

    _default_model = "gpt-6-luna"


class ChatDeepSeek(RemoteModel):
    """DeepSeek, with the key in DEEPSEEK_API_KEY."""

    _provider = "deepseek"
    _default_model = "deepseek-flash"


class ChatTongyi(RemoteModel):
    """Qwen on DashScope (Bailian), with the key in DASHSCOPE_API_KEY."""

    _provider = "dashscope"
    _default_model = "qwen-plus"


class ChatAnthropic(RemoteModel):
    """Claude, with the key in ANTHROPIC_API_KEY."""

    _provider = "anthropic"
    _default_model = "claude-sonnet-5-6"


class ChatOllama(RemoteModel):
    """A model that Ollama serves, through its /v1 address. It also takes `num_predict`, `reasoning` and `format`."""

    _provider = "ollama"
    _option_advice = " Options such as num_ctx are set on the server, as its /v1 address ignores them."

    def __init__(self, model: str, **options: Any) -> None:
        options.pop("validate_model_on_init", None)
        if (most := options.pop("num_predict", None)) and most != -1:
            options["max_tokens"] = most
        if isinstance(effort := options.get("reasoning"), bool | str):
            del options["reasoning"]
            options["reasoning_effort"] = {True: "medium", False: "none"}.get(effort, effort)  # type: ignore[arg-type]
        if shape := options.pop("format", None):
            held = {"type": "json_schema", "json_schema": {"name": "answer", "schema": shape}}
            options["response_format"] = {"type": "json_object"} if shape == "json" else held
        super().__init__(model, **options)


class AzureChatOpenAI(RemoteModel):
    """A deployment on Azure OpenAI. Its v1 path takes the deployment as the model, and no version."""

    _provider = "azure"

    def __init__(self, model: str | None = None, **options: Any) -> None:
        for name in ("api_version", "openai_api_version"):
            options.pop(name, None)
        deployments = [options.pop(name, None) for name in ("azure_deployment", "deployment_name", "model_name")]
        super().__init__(next(filter(None, deployments), model or ""), **options)


def _own_client(client: object, class_name: str) -> Any:
    if client is None:
        return None
    if not isinstance(client, getattr(import_module("httpx2"), class_name)):
        raise ConfigurationError(
            f"Give an httpx2.{class_name}, not a {type(client).__module__}.{type(client).__name__}."
        )
    from toolbind.models.remote.http.clients import AsyncClientTransport, ClientTransport

    return ClientTransport(client) if class_name == "Client" else AsyncClientTransport(client)


def _noted(reply: Reply, plan: RequestPlan, request: Request, note: dict[str, Any]) -> Reply:
    """Add where the reply came from, and undo what was done to the tools' schemas."""
    if plan.provider.cuts_prompts and reply.usage:
        from toolbind.models.remote.cut_prompts import check_whole_prompt

        note["prompt_pieces"] = [plan.model, check_whole_prompt(plan, request.messages, reply.usage["input_tokens"])]
    metadata = {**(reply.metadata or {}), "model_name": reply.raw.get("model") or plan.model}
    if reply.raw.get("id"):
        metadata["id"] = reply.raw["id"]
    replay = None
    is_needed_later = plan.provider.cuts_prompts or "<think>" in plan.provider.replayed
    if reply.replay or reply.reasoning or is_needed_later or any(call.extra for call in reply.calls):
        replay = {"origin": plan.origin, **note, **(reply.replay or {})}
    calls = [plan.restored(call) for call in reply.calls]
    # Not the provider's id, which some servers repeat.
    return reply._replace(calls=calls, metadata=metadata, replay=replay, id=f"reply-{os.urandom(12).hex()}")
