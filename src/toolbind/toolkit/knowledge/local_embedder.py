"""Embeddings on this machine, through fastembed."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from toolbind.errors import ConfigurationError, ModelError, needs_extra

_SMALL_ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"  # fastembed lists another export of it.


class LocalEmbedder:
    batch_size = 16

    def __init__(self, name: str) -> None:
        self.name = name
        self._model: Any = None

    def load(self) -> None:
        if self._model is None:
            with needs_extra("knowledge"):
                from fastembed import TextEmbedding

            description = _description(self.name)
            # fastembed's own download keeps models in the temporary folder, and sleeps for 12 s before it gives up.
            folder = _download(
                description["sources"]["hf"], [description["model_file"], *description["additional_files"]]
            )
            try:
                self._model = TextEmbedding(self.name, specific_model_path=folder)
            except Exception as error:  # onnxruntime's and the tokenizer's have no common class.
                raise ModelError(f"Cannot load the model in {folder} ({error!s:.200}). Delete that folder.") from error

    def embed(self, texts: Sequence[str]) -> Sequence[Any]:
        return list(self._model.passage_embed(texts))

    def embed_query(self, query: str) -> Any:
        return next(iter(self._model.query_embed(query)))


def _description(name: str) -> dict[str, Any]:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    with suppress(ValueError):  # It is there already.
        TextEmbedding.add_custom_model(
            _SMALL_ENGLISH_MODEL, PoolingType.MEAN, True, ModelSource(_SMALL_ENGLISH_MODEL), 384
        )
    for description in TextEmbedding.list_supported_models():
        if description["model"].lower() == name.lower() and description["sources"]["hf"]:
            return description
    raise ConfigurationError(
        f"fastembed has no model {name!r}. Choose one from fastembed.TextEmbedding.list_supported_models(), "
        "such as local:BAAI/bge-small-zh-v1.5."
    )


def _download(repo: str, files: list[str]) -> str:
    from toolbind.models.local.downloads.hubs import Hub, chosen_hubs, from_a_hub

    needed = ["tokenizer.json", "tokenizer_config.json", *files]

    def fetch(hub: Hub) -> Path:
        optional = [file for file in hub.list_files(repo) if file in ("config.json", "special_tokens_map.json")]
        paths = {file: hub.fetch(repo, file) for file in (*optional, *needed)}
        return paths["tokenizer.json"]

    for hub in chosen_hubs():
        cached = [hub.cached(repo, file) for file in needed]
        if cached[0] and all(cached):
            return str(cached[0].parent)
    return str(from_a_hub(repo, fetch).parent)
