"""Embeddings from an OpenAI-compatible endpoint, with the chat models' keys, retries and errors."""

from __future__ import annotations

import time
from array import array
from collections.abc import Sequence
from contextvars import Context
from typing import Any

from toolbind.errors import ModelError
from toolbind.messages import BaseMessage
from toolbind.models.codec import encode
from toolbind.models.remote.endpoint import Endpoint
from toolbind.models.remote.http.drivers import send
from toolbind.models.remote.http.exchange import Exchange, Route
from toolbind.models.remote.plan import RequestPlan
from toolbind.models.remote.wire.format import Assembler, Format, Json
from toolbind.models.request import OnDelta, Reply, Request

_TIMEOUT = 120
_MAX_RETRIES = 5
_BATCH_SIZE = 32


class RemoteEmbedder:
    def __init__(self, provider: str | None, name: str, base_url: str | None, api_key: Any) -> None:
        self.name = name
        self.batch_size = _BATCH_SIZE
        endpoint = Endpoint(provider, name, base_url, api_key)
        self._format = _EmbeddingsFormat(
            RequestPlan(endpoint.provider, name, endpoint.origin, Request([], [], None, {}, False))
        )
        headers = {"Content-Type": "application/json", "User-Agent": "toolbind", **endpoint.authorization()}
        self._route = Route(endpoint, self._format, endpoint.url(self._format.path), headers, _TIMEOUT, _MAX_RETRIES)

    def load(self) -> None:
        """There is nothing to load."""

    def embed(self, texts: Sequence[str]) -> Sequence[Any]:
        vectors: list[Any] = []
        while batch := texts[len(vectors) : len(vectors) + self.batch_size]:
            try:
                vectors += self._request(batch)
            except ModelError as error:
                # Servers cap a request's inputs, DashScope at 10, and each says so in its own words.
                if error.status_code not in (400, 413, 422) or len(batch) == 1:
                    raise
                self.batch_size = len(batch) // 2
        return vectors

    def embed_query(self, query: str) -> Any:
        return self._request([query])[0]

    def _request(self, texts: Sequence[str]) -> list[Any]:
        exchange = Exchange(self._route, self._format.inputs(texts), None, time.monotonic())
        # In a context of its own, or a trace would take this for a request of the chat model.
        vectors: list[Any] = (Context().run(send, exchange).metadata or {})["vectors"]
        if len(vectors) != len(texts):
            host = self._route.endpoint.host
            raise ModelError(f"{host} sent {len(vectors)} embeddings for {len(texts)} texts. Check the model's name.")
        return vectors


class _EmbeddingsFormat(Format):
    """Its TypeErrors make the HTTP layer report a reply of the wrong kind."""

    path = "/embeddings"

    def inputs(self, texts: Sequence[str]) -> bytes:
        return encode({**self.settings, "input": texts})

    def parse(self, data: Json) -> Reply:
        items = sorted(data["data"], key=lambda item: item.get("index", 0))
        return Reply(metadata={"vectors": [array("f", item["embedding"]) for item in items]})

    def _settings(self) -> Json:
        return {"encoding_format": "float"}

    def body(self, messages: Sequence[BaseMessage], stream: bool, memo: Any) -> tuple[bytes, Json]:
        return self.inputs([message.text for message in messages]), {}

    def assembler(self, on_delta: OnDelta) -> Assembler:
        return _NoStream(on_delta)


class _NoStream(Assembler):
    def take(self, event: Json) -> None:
        raise TypeError

    def result(self) -> None:
        raise TypeError
