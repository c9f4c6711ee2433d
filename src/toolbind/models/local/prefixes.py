"""The model's state after it has read a system prompt and its tools, kept on disk for the next process."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from itertools import takewhile

from toolbind.errors import ModelError
from toolbind.events import logger
from toolbind.models.local.cache import digest, number_from_environment, trim, written_whole
from toolbind.models.local.engine import Engine

_DEFAULT_MEGABYTES = 1024
_SHORTEST = 200  # In characters. Anything shorter is read again in a moment.


def load_prefixes(engine: Engine, prefixes: Sequence[str], prompt: str, check_cancelled: Callable[[], None]) -> int:
    """Have the engine hold `prefixes`, ever longer openings of `prompt`. Returns how many tokens it had to read."""
    if (length := len(_tokens(engine, prompt))) >= engine.context_size:
        raise engine.too_long(length)
    megabytes = number_from_environment("TOOLBIND_PROMPT_CACHE_MB", least=0)
    max_bytes = (_DEFAULT_MEGABYTES if megabytes is None else megabytes) << 20
    names = {f"{digest(engine.fingerprint, prefix)}.state": prefix for prefix in prefixes if len(prefix) >= _SHORTEST}
    if not max_bytes or not names:
        return 0
    longest, held = list(names)[-1], engine.prefixes_in_memory
    if held and held[-1] != longest:  # llama.cpp keeps a prompt in memory only if an unlike request displaces it.
        engine.post("/completion", {"prompt": ".", "n_predict": 1})
    read = 0
    if longest in held:
        held.remove(longest)
    else:
        missing = takewhile(lambda name: not _restore(engine, name), reversed(names))
        for name in reversed(list(missing)):
            read += _read(engine, names[name], check_cancelled)
            _save(engine, name, max_bytes)
    held.append(longest)
    return read


def _read(engine: Engine, prefix: str, check_cancelled: Callable[[], None]) -> int:
    read = 0
    with closing(engine.events("/completion", {"prompt": prefix, "n_predict": 1})) as events:
        for event in events:
            check_cancelled()
            read = event.get("timings", {}).get("prompt_n", read)
    return read


def _tokens(engine: Engine, text: str) -> list[int]:
    return list(engine.post("/tokenize", {"content": text, "add_special": True})["tokens"])


def _restore(engine: Engine, name: str) -> bool:
    file = engine.prompt_folder / name
    if file.exists():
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
