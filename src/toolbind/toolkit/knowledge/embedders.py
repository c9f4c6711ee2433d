"""Text as vectors, from fastembed or from an OpenAI-compatible endpoint."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, Protocol

from toolbind.errors import ConfigurationError
from toolbind.models.remote.providers import PROVIDERS, find_provider

if TYPE_CHECKING:
    from collections.abc import Sequence

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Embedder(Protocol):
    name: str
    """The model alone: who serves it makes no difference to its vectors."""
    batch_size: int

    def load(self) -> None:
        """Raises `ModelError` if the model cannot be had."""

    def embed(self, texts: Sequence[str]) -> Sequence[Any]: ...

    def embed_query(self, query: str) -> Any: ...


def choose_embedder(model: str, base_url: str | None, api_key: Any) -> Embedder:
    if not isinstance(model, str) or not model.strip():
        raise ConfigurationError(f'embedding_model is a name, such as "local", or None, not {model!r:.80}.')
    prefix, name = (part.strip() for part in [*re.split("[:：]", model, maxsplit=1), ""][:2])
    if prefix.lower() == "local":
        from toolbind.toolkit.knowledge.local_embedder import LocalEmbedder

        if base_url or api_key:
            raise ConfigurationError("base_url and api_key are for an endpoint. Name its model in embedding_model.")
        return LocalEmbedder(name or DEFAULT_MODEL)
    from toolbind.toolkit.knowledge.remote_embedder import RemoteEmbedder

    if (provider := find_provider(prefix)) and name:
        return RemoteEmbedder(provider.name, name, base_url, api_key)
    if base_url and not provider:
        return RemoteEmbedder(None, model.strip(), base_url, api_key)
    raise ConfigurationError(
        f'{model!r} names no embedding model. Write "local", "local:<fastembed model>" or "provider:model", such as '
        f'"dashscope:text-embedding-v4", give base_url, or give None. The providers are: {", ".join(PROVIDERS)}.'
    )
