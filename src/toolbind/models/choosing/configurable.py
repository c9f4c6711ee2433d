"""A model that each call's config chooses or changes."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, Self

from toolbind.errors import AuthenticationError, ConfigurationError
from toolbind.messages import AIMessage, BaseMessage
from toolbind.models.base import ChatModel
from toolbind.models.choosing.naming import named_model, provider_and_name
from toolbind.models.options import REQUEST_OPTIONS, USUAL_NAME, usual_names
from toolbind.models.remote.endpoint import read_key
from toolbind.models.request import OnDelta, Reply, Request
from toolbind.models.turn import OnChunk
from toolbind.tools.runtime import current_config, merged_configs

_ANY = ("model", "model_provider", "api_key", "base_url", "max_retries", *REQUEST_OPTIONS, *USUAL_NAME)
_CREDENTIALS = ("api_key", "extra_headers", "organization")
_MODELS_KEPT = 32


class ConfigurableModel(ChatModel):
    """What `init_chat_model` gives with `configurable_fields`, or with no model."""

    def __init__(self, defaults: Mapping[str, Any], fields: str | Collection[str], prefix: str) -> None:
        if isinstance(fields, str) and fields != "any":
            raise ConfigurationError(f'configurable_fields is "any" or a list of names, such as [{fields!r}].')
        self._defaults = _given(defaults)
        self._takes_any = fields == "any"
        self._prefix = f"{prefix.removesuffix('_')}_" if prefix else ""
        self._fields = {self._prefix + name: name for name in (_ANY if self._takes_any else fields)}
        """By their keys in a config."""
        self._tools: list[Any] = []
        # Kept for what they learn about their servers. Settings may be unhashable, so they are compared.
        self._made: deque[tuple[dict[str, Any], ChatModel]] = deque(maxlen=_MODELS_KEPT)
        self._home = provider_and_name(self._defaults)
        if not (self._home[0] or "base_url" in self._defaults) and self._defaults.keys() & {*_CREDENTIALS}:
            raise ConfigurationError(
                "The key would go to whichever provider a config names. Give its model, model_provider or base_url "
                "too, or leave each provider's key in the environment."
            )
        super().__init__(self._home[0], self._home[1] or "configurable", profile=self._defaults.get("profile"))
        if "model" in self._defaults:
            with suppress(AuthenticationError):  # The key may come with the config.
                self.profile = self._model_with(self._defaults).profile

    def bind_tools(self, tools: Iterable[Any], *, tool_choice: object = None, **options: Any) -> Self:
        tools = list(tools)
        bound = super().bind_tools(tools, tool_choice=tool_choice, **options)
        bound._tools = tools
        return bound

    def complete(self, messages: list[BaseMessage], on_chunk: OnChunk | None = None) -> AIMessage:
        return self._chosen().complete(messages, on_chunk)

    async def acomplete(self, messages: list[BaseMessage], on_chunk: OnChunk | None = None) -> AIMessage:
        return await self._chosen().acomplete(messages, on_chunk)

    def _generate(self, request: Request, on_delta: OnDelta) -> Reply:
        return self._chosen()._generate(request, on_delta)

    def _read_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return _given(options)  # The chosen model checks them.

    def _chosen(self) -> ChatModel:
        """The model for this one's config, on top of that of the agent's run that it is called in."""
        configurable = merged_configs(current_config.get(), self._config)["configurable"]
        changes = _given({name: configurable[key] for key, name in self._fields.items() if key in configurable})
        defaults, options = self._defaults, self._options
        if self._leaves_home(changes):
            defaults, options = _without_credentials(defaults), _without_credentials(options)
        model = self._model_with({**defaults, **changes})
        config = {part: value for part, value in self._config.items() if part != "configurable"}  # It may hold a key.
        return model.bind_tools(self._tools, tool_choice=self._tool_choice, **options).with_config(config)

    def _leaves_home(self, changes: dict[str, Any]) -> bool:
        """Whether requests would go to an address that the program's credentials were not given for."""
        settings = {**self._defaults, **changes}
        if "model" not in settings:
            raise ConfigurationError(
                f'Name a model, in init_chat_model or in a config: {{"configurable": {{"{self._prefix}model": ...}}}}.'
            )
        provider, name = provider_and_name(settings)
        if provider == "local" and name not in ("", "local") and (provider, name) != self._home:
            raise ConfigurationError('A config may choose "local", but not a file or a repository for it to load.')
        if self._takes_any and changes.get("base_url") not in (None, self._defaults.get("base_url")):
            if not read_key(changes.get("api_key")):
                raise ConfigurationError(
                    "A config's base_url needs an api_key beside it. To send the program's own key there, "
                    'name "base_url" in configurable_fields, in place of "any".'
                )
            return True
        return "base_url" not in settings and provider != self._home[0]

    def _model_with(self, settings: dict[str, Any]) -> ChatModel:
        for known, model in list(self._made):
            if known == settings:
                return model
        model = named_model(**settings)
        self._made.append((settings, model))
        return model


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return usual_names({name: value for name, value in options.items() if value is not None and value != ""})


def _without_credentials(options: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in options.items() if name not in _CREDENTIALS}
    if "model_kwargs" in kept:
        kept["model_kwargs"] = _without_credentials(kept["model_kwargs"])
    return kept
