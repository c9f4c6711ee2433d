"""Downloads from Hugging Face. Its client draws the progress bar and keeps unfinished files apart."""

from __future__ import annotations

import re
from pathlib import Path

import huggingface_hub

from toolbind.errors import ConfigurationError, ModelConnectionError, ModelError, ToolbindError

_PREFERRED_PRECISIONS = ("q4_k_m", "q4_0", "q4", "q5", "q8_0", "")
_SHARD = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)")
_MIRROR_ADVICE = (
    "Where huggingface.co is blocked, as in mainland China, set HF_ENDPOINT to a mirror such as "
    "https://hf-mirror.com, or download a GGUF file yourself and use local:PATH."
)


def download(repo: str, file: str | None) -> Path:
    """Fetch `file`, or else the repository's best GGUF file, or else its checkpoint, whose folder is returned."""
    try:
        files = _list_files(repo, file or "config.json")
        if best := file or _best_gguf(files):
            return _gguf(repo, best)
        return _checkpoint(repo, files)
    except ToolbindError:
        raise
    except Exception as error:  # The client raises its own errors, its HTTP library's and its transfer library's.
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError | TimeoutError):
            raise  # The disk, not the network.
        raise _failure(repo, error) from error


def _list_files(repo: str, wanted: str) -> list[str]:
    try:
        # One try: the client's other calls retry for minutes where the hub is blocked.
        return [file.rfilename for file in huggingface_hub.model_info(repo, timeout=15).siblings or ()]
    except Exception:
        # Offline, what another program has downloaded will do.
        cached = huggingface_hub.try_to_load_from_cache(repo, wanted)
        if not isinstance(cached, str):
            raise
        return sorted({"model.safetensors", *(path.name for path in Path(cached).parent.iterdir())})


def _best_gguf(files: list[str]) -> str | None:
    models = sorted(file for file in files if file.endswith(".gguf") and "mmproj" not in file)
    return next((file for precision in _PREFERRED_PRECISIONS for file in models if precision in file.lower()), None)


def _gguf(repo: str, file: str) -> Path:
    parts = [file]
    if shard := _SHARD.search(file):  # llama.cpp opens the first part and finds the others beside it.
        parts = [_SHARD.sub(rf"-{number:05}-of-\1", file) for number in range(1, int(shard[1]) + 1)]
    return _fetch(repo, parts)[0]


def _checkpoint(repo: str, files: list[str]) -> Path:
    from toolbind.models.local.convert import check_convertible

    weights = [file for file in files if re.fullmatch(r"model.*\.safetensors(\.index\.json)?", file)]
    if not weights or "tokenizer.json" not in files:
        raise ConfigurationError(f"{repo} holds neither a GGUF file nor safetensors weights with a tokenizer.json.")
    folder = _fetch(repo, ["config.json", "tokenizer.json", "tokenizer_config.json"])[0].parent
    check_convertible(folder, repo)
    _fetch(repo, weights + [file for file in files if file == "chat_template.jinja"])
    return folder


def _fetch(repo: str, files: list[str]) -> list[Path]:
    return [Path(huggingface_hub.hf_hub_download(repo, file)) for file in files]


def _failure(repo: str, error: BaseException) -> ModelError:
    cause = error.__cause__ or error
    response = getattr(error, "response", None) or getattr(cause, "response", None)
    status = getattr(response, "status_code", None)
    hub = re.sub(r"//[^/]*@", "//", huggingface_hub.constants.ENDPOINT)
    if status in (401, 403, 404, 451):
        return ModelError(
            f"{hub} refused {repo} (HTTP {status}). Check the name; a private or gated model needs HF_TOKEN, "
            "and HF_ENDPOINT chooses another hub.",
            provider="local",
            status_code=status,
        )
    reason = f"HTTP {status}" if status else type(cause).__name__
    return ModelConnectionError(f"Cannot download {repo} from {hub} ({reason}). {_MIRROR_ADVICE}", provider="local")
