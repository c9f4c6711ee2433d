"""Choosing and fetching the files of a chat model on a hub."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path

from toolbind.errors import ConfigurationError
from toolbind.models.local.downloads.hubs import Hub, from_a_hub

_PREFERRED_PRECISIONS = ("q4_k_m", "q4_0", "q4", "q5", "q8_0", "")
_SHARD = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)")


def download(repo: str, file: str | None) -> Path:
    """Fetch `file`, or else the repository's best GGUF file, or else its checkpoint, whose folder is returned."""
    return from_a_hub(repo, partial(_download, repo, file))


def _download(repo: str, file: str | None, hub: Hub) -> Path:
    try:
        files = hub.list_files(repo)
    except Exception:
        # Offline, what another program has downloaded will do.
        if not (cached := hub.cached(repo, file or "config.json")):
            raise
        files = sorted({"model.safetensors", *(path.name for path in cached.parent.iterdir())})
    if best := file or _best_gguf(files):
        return _gguf(hub, repo, best)
    return _checkpoint(hub, repo, files)


def _best_gguf(files: list[str]) -> str | None:
    models = sorted(file for file in files if file.endswith(".gguf") and "mmproj" not in file)
    return next((file for precision in _PREFERRED_PRECISIONS for file in models if precision in file.lower()), None)


def _gguf(hub: Hub, repo: str, file: str) -> Path:
    parts = [file]
    if shard := _SHARD.search(file):  # llama.cpp opens the first part and finds the others beside it.
        parts = [_SHARD.sub(rf"-{number:05}-of-\1", file) for number in range(1, int(shard[1]) + 1)]
    return _fetch(hub, repo, parts)[0]


def _checkpoint(hub: Hub, repo: str, files: list[str]) -> Path:
    from toolbind.models.local.convert import conversion_of

    weights = [file for file in files if re.fullmatch(r"model.*\.safetensors(\.index\.json)?", file)]
    if not weights or "tokenizer.json" not in files:
        raise ConfigurationError(f"{repo} holds neither a GGUF file nor safetensors weights with a tokenizer.json.")
    folder = _fetch(hub, repo, ["config.json", "tokenizer.json", "tokenizer_config.json"])[0].parent
    conversion_of(folder, repo)
    _fetch(hub, repo, weights + [file for file in files if file == "chat_template.jinja"])
    return folder


def _fetch(hub: Hub, repo: str, files: list[str]) -> list[Path]:
    return [hub.fetch(repo, file) for file in files]
