"""From a model's name to a GGUF file on this machine. A name that was resolved once never needs the network again."""

from __future__ import annotations

import os
import re
import sys
import time
from pathlib import Path

from toolbind.errors import ConfigurationError, ModelConnectionError, ModelError, needs_extra
from toolbind.events import active_sinks, emit
from toolbind.models.local.cache import cache_folder, digest, written_whole

DEFAULT = "unsloth/Qwen3-4B-Instruct-2507-GGUF/Qwen3-4B-Instruct-2507-Q4_K_M.gguf"
FALLBACK = "HuggingFaceTB/SmolLM3-3B"

_REFUSAL_SECONDS = 7 * 24 * 3600
_HUB_NAME = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?:/(?P<file>.+\.gguf))?", re.ASCII)


def model_file(name: str) -> Path:
    """`name` is "local", a GGUF file, a checkpoint folder, `owner/repo` or `owner/repo/file.gguf`."""
    try:
        return _default_model() if name == "local" else _named_model(name)
    except OSError as error:
        raise ModelError(
            f"Cannot prepare the model {name}: {error}. TOOLBIND_CACHE_DIR and HF_HOME choose where models are kept.",
            provider="local",
        ) from error


def _default_model() -> Path:
    if path := _remembered(DEFAULT):
        return path
    retry = f"To try it again, name it once: local:{DEFAULT}"
    if path := _remembered(FALLBACK):
        if _was_refused_lately():
            _tell(f"Using {FALLBACK}, since the model hub refused Qwen3-4B. {retry}")
            return path
        _tell(f"Trying to download Qwen3-4B (2.5 GB). To keep to the model that is here, use local:{FALLBACK}")
    try:
        return _named_model(DEFAULT)
    except ModelConnectionError:
        if not path:
            raise
    except ModelError:
        _refusal().touch()
    download = "" if path else ", which is a download of 6.2 GB"
    _tell(f"Qwen3-4B is not available from the model hub; using {FALLBACK}{download}. {retry}")
    return _named_model(FALLBACK)


def _refusal() -> Path:
    hubs = map(os.environ.get, ("HF_ENDPOINT", "TOOLBIND_MODEL_HUB", "MODELSCOPE_ENDPOINT"))
    return cache_folder("names") / digest("refused", *hubs)


def _was_refused_lately() -> bool:
    refusal = _refusal()
    return refusal.exists() and time.time() - refusal.stat().st_mtime < _REFUSAL_SECONDS


def _named_model(name: str) -> Path:
    path = Path(name).expanduser().absolute()
    if path.is_file():
        return path
    if (path / "config.json").is_file() and (path / "tokenizer.json").is_file():
        return _converted(path, name)
    hub_name = _HUB_NAME.fullmatch(name)
    if not hub_name or hub_name["repo"].lower().endswith(".gguf"):
        raise ConfigurationError(
            f"There is no model at {name!r}. Give a GGUF file, or a Hugging Face repository such as {FALLBACK}."
        )
    if known := _remembered(name):
        return known
    with needs_extra("local"):
        from toolbind.models.local.hub import download

    path = download(hub_name["repo"], hub_name["file"])
    if path.is_dir():
        path = _converted(path, name)
    with written_whole(cache_folder("names") / digest(name)) as partial:
        partial.write_text(str(path), encoding="utf-8")
    return path


def _remembered(name: str) -> Path | None:
    record = cache_folder("names") / digest(name)
    if record.exists() and (path := Path(record.read_text(encoding="utf-8"))).is_file():
        return path
    return None


def _converted(checkpoint: Path, name: str) -> Path:
    version = digest(str(checkpoint), sorted(file.stat().st_mtime_ns for file in checkpoint.glob("*.safetensors")))
    target = cache_folder("models") / version / f"{Path(name).name or 'model'}-Q4_0.gguf"
    if target.exists():
        return target
    with needs_extra("local"):
        from filelock import FileLock
        from safetensors import SafetensorError

        from toolbind.models.local.convert import conversion_of, convert

    target.parent.mkdir(exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        for abandoned in target.parent.glob("*.part"):
            abandoned.unlink()
        if not target.exists():
            conversion = conversion_of(checkpoint, name)
            try:
                with written_whole(target) as partial:
                    convert(checkpoint, conversion, partial)
            except SafetensorError as error:
                raise ModelError(f"The weights in {checkpoint} are damaged ({error}). Download them again.") from error
    return target


def _tell(text: str) -> None:
    if active_sinks():
        emit("notice", text=text)
    else:
        print(text, file=sys.stderr)
