"""The model's state after it has read a system prompt and its tools, kept on disk for the next process."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing, suppress

from toolbind.errors import ModelError
from toolbind.events import logger
from toolbind.models.local.cache import digest, number_from_environment, trim, written_whole
from toolbind.models.local.engine import Engine

_DEFAULT_MEGABYTES = 1024
_SHORTEST = 16  # In tokens. Anything shorter is read again in a moment.


def load_prefix(engine: Engine, prefix: str, prompt: str, check_cancelled: Callable[[], None]) -> int:
    """Have the engine hold `prefix`, the opening of `prompt`. Returns how many tokens it had to read for that."""
    if (length := len(_tokens(engine, prompt))) >= engine.context_size:
        raise engine.too_long(length)
    megabytes = number_from_environment("TOOLBIND_PROMPT_CACHE_MB", least=0)
    max_bytes = (_DEFAULT_MEGABYTES if megabytes is None else megabytes) << 20
    name = f"{digest(engine.fingerprint, prefix)}.state"
    if not max_bytes or name in engine.prefixes_in_memory or len(tokens := _tokens(engine, prefix)) < _SHORTEST:
        return 0
    read = 0
    if not _restore(engine, name):
        with closing(engine.events("/completion", {"prompt": tokens, "n_predict": 1})) as events:
            for event in events:
                check_cancelled()
                read = event.get("timings", {}).get("prompt_n", read)
        _save(engine, name, max_bytes)
    engine.prefixes_in_memory.append(name)
    return read


def _tokens(engine: Engine, text: str) -> list[int]:
    return list(engine.post("/tokenize", {"content": text, "add_special": True})["tokens"])


def _restore(engine: Engine, name: str) -> bool:
    file = engine.prompt_folder / name
    if file.exists():
        if engine.prefixes_in_memory:  # llama.cpp keeps a prompt that a request displaces, but not one a file does.
            engine.post("/completion", {"prompt": ".", "n_predict": 1})
        with suppress(ModelError, OSError):  # A damaged file is written again.
            engine.post("/slots/0?action=restore", {"filename": name})
            file.touch()
            return True
    return False


def _save(engine: Engine, name: str, max_bytes: int) -> None:
    try:
        with written_whole(engine.prompt_folder / name) as partial:
            engine.post("/slots/0?action=save", {"filename": partial.name})
    except (ModelError, OSError) as error:
        logger.warning("The prompt cannot be cached in %s: %s", engine.prompt_folder, error)
    trim(engine.prompt_folder, max_bytes)
