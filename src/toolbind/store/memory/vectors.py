"""A store's `index=`: texts as vectors, and how near they are to a query."""

from __future__ import annotations

import inspect
import json
import math
import struct
from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

from toolbind._internal.threads import run_for_caller
from toolbind.errors import ConfigurationError
from toolbind.store.memory.checks import check_options, checked_fields

Vector = tuple[float, ...]


class IndexConfig(TypedDict, total=False):
    embed: Any
    """An object with `embed_documents` and `embed_query`, a function from texts to vectors, or a model's name."""
    fields: list[str] | None
    """The paths to embed. The whole value unless given."""
    dims: int
    """Taken for LangGraph's sake: the vectors tell their own length."""


class VectorIndex:
    def __init__(self, config: IndexConfig) -> None:
        check_options("index", config, IndexConfig.__annotations__)
        self.fields = checked_fields(config.get("fields")) or ["$"]
        embed: Any = config.get("embed")
        if isinstance(embed, str):
            embed = _NamedModel(embed)
        if hasattr(embed, "embed_documents"):
            self._embed_texts, self._embed_query = embed.embed_documents, embed.embed_query
        elif callable(embed):
            self._embed_texts, self._embed_query = embed, lambda query: self.embed([query])[0]
        else:
            raise ConfigurationError(
                'index needs "embed": an object with embed_documents and embed_query, a function from a list of texts '
                'to their vectors, or a name such as "dashscope:text-embedding-v4" or "local".'
            )
        names = (getattr(embed, attribute, None) for attribute in ("model", "model_name"))
        self._model = next((name for name in names if isinstance(name, str)), "")

    def embed(self, texts: list[str]) -> list[Vector]:
        if not texts:
            return []
        vectors = self._embed_texts(texts)
        if inspect.isawaitable(vectors):
            vectors = run_for_caller(vectors)
        units = [_unit(vector) for vector in vectors]
        if len(units) != len(texts) or len(set(map(len, units))) != 1:
            raise ConfigurationError(
                f"The index's embed gave {len(units)} vector(s) for {len(texts)} text(s). "
                "It must give one for each text, all of one length."
            )
        return units

    def embed_query(self, query: str) -> Vector:
        return _unit(self._embed_query(query))

    def origin(self, length: int) -> str:
        """What made a vector. Those of another origin cannot be compared with a query's."""
        return json.dumps([self._model, length, self.fields], ensure_ascii=False)


def packed(vectors: Iterable[Vector]) -> bytes:
    return b"".join(struct.pack(f"<{len(vector)}f", *vector) for vector in vectors)


def similarity(query: Vector, vectors: bytes) -> float:
    """The cosine to the nearest of the packed vectors."""
    return max(_cosine(query, vector) for vector in struct.iter_unpack(f"<{len(query)}f", vectors))


def _cosine(first: Vector, second: Vector) -> float:
    """From the distance of the unit vectors, which Python computes in C. Rounded to what 32 bits hold."""
    if not any(first) or not any(second):
        return 0.0
    return round(1 - math.dist(first, second) ** 2 / 2, 6) or 0.0


def _unit(vector: Any) -> Vector:
    try:
        parts = [float(part) for part in vector]
    except (TypeError, ValueError):
        parts = []
    length = math.hypot(*parts) or 1.0
    if not parts or not math.isfinite(length):
        raise ConfigurationError(f"The index's embed must give a list of numbers for each text, not {vector!r:.80}.")
    return tuple(part / length for part in parts)


class _NamedModel:
    """One of the knowledge base's embedding models."""

    def __init__(self, name: str) -> None:
        from toolbind.toolkit.knowledge.embedders import choose_embedder

        self._embedder = choose_embedder(name, None, None)
        self.model = self._embedder.name

    def embed_documents(self, texts: list[str]) -> Sequence[Any]:
        self._embedder.load()
        return self._embedder.embed(texts)

    def embed_query(self, query: str) -> Any:
        self._embedder.load()
        return self._embedder.embed_query(query)
