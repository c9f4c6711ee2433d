"""`init_chat_model`."""

from __future__ import annotations

import warnings
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from toolbind.models.choosing.naming import named_model

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel


def init_chat_model(
    model: str | None = None,
    *,
    model_provider: str | None = None,
    configurable_fields: str | Collection[str] | None = None,
    config_prefix: str | None = None,
    **options: Any,
) -> ChatModel:
    """Make a model from "provider:model", "local" or "local:<repository or GGUF path>". `options` go to its class.

    A call's `config["configurable"]` may set the `configurable_fields`: a list of names, or "any". With no model, they
    are "model" and "model_provider". With `config_prefix="judge"`, the config's keys are "judge_model" and so on.
    """
    if model is None and not (configurable_fields or options.get("model_name")):
        configurable_fields = ("model", "model_provider")
    if configurable_fields:
        from toolbind.models.choosing.configurable import ConfigurableModel

        defaults = {"model": model, "model_provider": model_provider, **options}
        return ConfigurableModel(defaults, configurable_fields, config_prefix or "")
    if config_prefix:
        warnings.warn("config_prefix has no effect without configurable_fields.", stacklevel=2)
    return named_model(model, model_provider=model_provider, **options)
