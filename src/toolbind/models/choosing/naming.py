"""Which provider and class a model's name stands for."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from toolbind.errors import ConfigurationError
from toolbind.models.remote.providers import PROVIDERS, find_provider, get_provider

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel

# A name with no provider, as LangChain allows.
_FAMILIES = {
    r"gpt-\d|chatgpt|o\d": "openai",
    "claude": "anthropic",
    "deepseek": "deepseek",
    "qwen|qwq": "dashscope",
    "ernie": "qianfan",
    "kimi|moonshot": "kimi",
    "glm": "glm",
    "gemini": "gemini",
    "doubao": "doubao",
    "minimax": "minimax",
    "grok": "xai",
    "(mi|mini|code|dev|magi)stral": "mistral",
}
_OLLAMA_TAG = r"latest$|[\d.]+b\b"  # "qwen:7b" is a model's whole name.
_CLASSES = {
    "deepseek": "ChatDeepSeek",
    "dashscope": "ChatTongyi",
    "anthropic": "ChatAnthropic",
    "azure": "AzureChatOpenAI",
    "ollama": "ChatOllama",
}


def named_model(model: str | None, *, model_provider: str | None = None, **options: Any) -> ChatModel:
    model = model or options.pop("model_name", None)
    if not isinstance(model, str) or not model.strip():
        raise ConfigurationError(f'Name a model, such as "deepseek:deepseek-flash" or "local", not {model!r}.')
    provider, name = _split(model.strip(), model_provider, options)
    if provider == "local":
        from toolbind.models.local import ChatLocal

        return ChatLocal(model=name or "local", **options)
    if not name:
        raise ConfigurationError(f'{model!r} names a provider but no model. Write "{provider}:MODEL".')
    from toolbind.models.remote import model as classes

    provider = provider and get_provider(provider).name
    chat_class: type[classes.RemoteModel] = getattr(classes, _CLASSES.get(provider, "ChatOpenAI"))
    return chat_class(name, **{"provider": provider or None, **options})


def provider_and_name(settings: dict[str, Any]) -> tuple[str, str]:
    """Of the model that `named_model(**settings)` would make. Either is "" where the settings do not tell."""
    provider, name = str(settings.get("model_provider", "")), ""
    if "model" in settings:
        provider, name = _split(str(settings["model"]).strip(), provider, settings)
    row = find_provider(settings.get("provider", provider)) if provider != "local" else None
    return row.name if row else provider, name


def _split(model: str, provider: str | None, options: dict[str, Any]) -> tuple[str, str]:
    """The provider ("" for whatever is at `base_url`) and the model's name, which may itself hold a colon."""
    prefix, name = (part.strip() for part in [*re.split("[:：]", model, maxsplit=1), ""][:2])
    row = find_provider(prefix)
    if provider:
        repeats_provider = name and row and row is find_provider(provider)
        return provider.lower(), name if repeats_provider else model
    if prefix.lower() == "local":
        return "local", name
    has_address = any(options.get(option) for option in ("base_url", "openai_api_base", "api_base"))
    if row and not (has_address and re.match(_OLLAMA_TAG, name)):
        return row.name, name
    if has_address:
        return "", model
    family = next((owner for pattern, owner in _FAMILIES.items() if re.match(pattern, model.lower())), None)
    if family and not name and "/" not in model:
        return family, model
    raise ConfigurationError(
        f'{model!r} names no known provider. Write "provider:model", or give base_url. '
        f"The providers are: local, {', '.join(PROVIDERS)}."
    )
