"""llama.cpp's server inside this process: one for each model, serving one request at a time."""

from __future__ import annotations

import json
import os
import secrets
import threading
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import httpx2

from toolbind.errors import ContextLengthError, ModelError, needs_extra
from toolbind.models.local.cache import cache_folder, digest
from toolbind.models.local.families import family_of
from toolbind.models.local.sources import model_file

_loading = threading.Lock()


class Settings(NamedTuple):
    model: str
    context_size: int
    threads: int | None
    gpu_layers: int | None


def engine_for(settings: Settings, check_cancelled: Callable[[], None]) -> Engine:
    """The process's engine for these settings. The first call downloads and loads the model."""
    with _holding(_loading, check_cancelled):
        return _load(settings)


@lru_cache(maxsize=2)  # Each one holds gigabytes.
def _load(settings: Settings) -> Engine:
    llama = _import_llama()  # Before the download, so that a missing package shows at once.
    return Engine(llama, model_file(settings.model), settings)


class Engine:
    """Talks to the server over loopback HTTP, the only route by which llama.cpp saves a prompt or drops a request."""

    def __init__(self, llama: Any, path: Path, settings: Settings) -> None:
        key = secrets.token_urlsafe(32)
        self.prompt_folder = cache_folder("prompts")
        params = _parameters(llama, path, settings)
        params.api_keys = [key]
        params.slot_save_path = f"{self.prompt_folder}{os.sep}"
        try:
            servers = [llama.Server(params)]
        except RuntimeError as error:
            raise ModelError(
                f"llama.cpp cannot load {path}. The file is damaged, is no GGUF model, needs a newer xllamacpp, "
                "or does not fit in memory.",
                provider="local",
            ) from error
        self.address: str = servers[0].listening_address
        self._client = httpx2.Client(
            base_url=self.address,
            headers={"Authorization": f"Bearer {key}"},
            timeout=None,
            trust_env=False,  # No proxy stands between a process and itself.
            verify=False,  # Plain HTTP: loading the certificates would only cost time.
            limits=httpx2.Limits(max_keepalive_connections=0),  # An open connection would delay the server's exit.
        )
        weakref.finalize(self, _stop, self._client, servers)
        self._lock = threading.Lock()
        properties = self._client.get("/props").json()
        self.family = family_of(properties["chat_template"])
        self.context_size: int = properties["default_generation_settings"]["n_ctx"]
        self.name = path.name
        status = path.stat()
        self.fingerprint = digest(path, status.st_size, status.st_mtime_ns, llama.__version__, params.flash_attn_type)
        self.prefixes_in_memory: deque[str] = deque(maxlen=4)  # An agent's prompt, its asides and one more.
        self.asides: dict[str, str] = {}
        """The answers to asides, since each step of a turn may ask the same."""

    @contextmanager
    def reserved(self, check_cancelled: Callable[[], None]) -> Iterator[None]:
        """A reply takes several requests, and another caller's in between would evict its prompt."""
        with _holding(self._lock, check_cancelled):
            yield

    def post(self, route: str, body: dict[str, Any]) -> Any:
        with self._response(route, body) as response:
            return self._checked(json.loads(response.read()))

    def events(self, route: str, body: dict[str, Any]) -> Generator[Any]:
        """Stream a reply, with an event after each batch of the prompt too. Closing the iterator stops the model."""
        with self._response(route, {**body, "stream": True, "return_progress": True}) as response:
            if response.is_error:
                self._checked(json.loads(response.read()))
            pending = b""
            for piece in response.iter_bytes():  # Not iter_lines, which also splits at U+2028 inside a string.
                *lines, pending = (pending + piece).split(b"\n")
                yield from (self._checked(json.loads(line[6:])) for line in lines if line.startswith(b"data: {"))

    @contextmanager
    def _response(self, route: str, body: dict[str, Any]) -> Iterator[httpx2.Response]:
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            with self._client.stream("POST", route, content=content) as response:
                yield response
        except httpx2.TransportError as error:
            raise ModelError(f"The embedded llama.cpp server stopped answering: {error}", provider="local") from error

    def _checked(self, reply: Any) -> Any:
        if not (error := reply.get("error")):
            return reply
        if error.get("type") == "exceed_context_size_error":
            raise self.too_long(error["n_prompt_tokens"])
        raise ModelError(f"llama.cpp refused the request: {error.get('message')}", provider="local")

    def too_long(self, tokens: int) -> ContextLengthError:
        return ContextLengthError(
            f"The prompt has {tokens:,} tokens, and the local model's context holds {self.context_size:,}. "
            "Shorten the conversation or the tools' results, offer fewer tools, or raise ChatLocal(context_size=...) "
            "if the model allows it.",
            provider="local",
        )


def _stop(client: httpx2.Client, servers: list[Any]) -> None:
    """Also runs at exit, when the server's threads would outlive llama.cpp's globals and crash the process."""
    client.close()  # The server would wait for a reply that is under way.
    servers.clear()


@contextmanager
def _holding(lock: threading.Lock, check_cancelled: Callable[[], None]) -> Iterator[None]:
    while not lock.acquire(timeout=0.2):
        check_cancelled()
    try:
        yield
    finally:
        lock.release()


def _import_llama() -> Any:
    # OpenMP reads this once, as it loads. By default its idle threads spin for milliseconds, and on a busy machine
    # they starve the thread that they are waiting for.
    ours = "GOMP_SPINCOUNT" not in os.environ
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    try:
        with needs_extra("local"):
            import xllamacpp  # type: ignore[import-untyped]
    finally:
        if ours:
            del os.environ["GOMP_SPINCOUNT"]
    return xllamacpp


def _parameters(llama: Any, path: Path, settings: Settings) -> Any:
    params = llama.CommonParams()
    params.model.path = str(path)
    params.n_ctx = settings.context_size
    params.n_parallel = 1
    params.cache_ram_mib = 512  # Prompts that another one has displaced wait here.
    params.hostnames = ["127.0.0.1"]
    params.verbosity = 0
    params.ui = params.warmup = False
    if settings.threads:  # Otherwise llama.cpp counts the physical cores.
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings.threads
    if settings.gpu_layers is not None:  # Otherwise it puts as many layers on the GPU as fit.
        params.n_gpu_layers = settings.gpu_layers
    kinds = llama.ggml_backend_dev_type
    gpus = (kinds.GGML_BACKEND_DEVICE_TYPE_GPU, kinds.GGML_BACKEND_DEVICE_TYPE_IGPU)
    if settings.gpu_layers == 0 or not any(device["type"] in gpus for device in llama.get_device_info()):
        params.n_batch = params.n_ubatch = 32  # No slower on a CPU, and a request can stop only between batches.
        params.flash_attn_type = llama.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        params.fit_params = False
        # A CPU's weights are rearranged as they load, and a mapped file would stay in memory beside them.
        params.load_mode = llama.llama_load_mode.LLAMA_LOAD_MODE_NONE
    return params
