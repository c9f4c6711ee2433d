"""What lint, eval, why and tune share: tools that may be JSON schemas, and a journal to resume from."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from toolbind.cli.display.terminal import say
from toolbind.cli.targets import is_mcp_server, is_openapi, open_tools

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel

PROVIDER_FAILED = 3
_JOURNAL_SECONDS = 7 * 24 * 3600

CasesFile = Annotated[
    str, Argument(metavar="CASES", help="A YAML, JSON Lines, CSV or BFCL file, or trace:ID, trace:last or trace:all.")
]
Concurrency = Annotated[
    int | None,
    Option("--concurrency", "-j", metavar="N", help="Cases at once. Default: 8, or 1 for jobs or a local model."),
]
Fresh = Annotated[bool, Option("--fresh", help="Start over, where an interrupted run would be resumed.")]


@contextmanager
def open_definitions(targets: Sequence[str], model: Callable[[], ChatModel] | None = None) -> Iterator[list[Any]]:
    """Like `open_tools`, but a JSON file may also list schemas, which stay as they are written."""
    from toolbind.quality.linting.schema_files import read_schemas

    files = [target for target in targets if _holds_schemas(target)]
    others = [target for target in targets if target not in files]
    with ExitStack() as stack:
        tools = stack.enter_context(open_tools(others, model=model)) if others else []
        yield [*tools, *(schema for file in files for schema in read_schemas(Path(file)))]


def _holds_schemas(target: str) -> bool:
    return target.lower().endswith((".json", ".jsonl")) and not (is_openapi(target) or is_mcp_server(target))


@contextmanager
def resumable(*identity: object, fresh: bool) -> Iterator[Path]:
    """The journal of the command that `identity` describes. The caller deletes it once nothing is left to do."""
    from toolbind.quality.evaluation.journal import fingerprint
    from toolbind.store.paths import data_dir

    folder = data_dir() / "evaluations"
    journal = folder / f"{fingerprint(Path.cwd(), os.environ.get('TOOLBIND_MODEL'), identity)}.jsonl"
    for earlier in folder.glob("*.jsonl"):
        with suppress(FileNotFoundError):
            if (fresh and earlier == journal) or time.time() - earlier.stat().st_mtime > _JOURNAL_SECONDS:
                earlier.unlink()
    if journal.is_file() and journal.stat().st_size:
        say("Resuming an unfinished run; --fresh starts over.", "dim")
    try:
        yield journal
    except KeyboardInterrupt:
        say("Interrupted. The same command goes on from here.", "yellow")
        raise


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def place(file: str | None, line: int | None) -> str:
    """`path:line`, which editors and CI logs turn into a link."""
    if file is None:
        return ""
    path = Path(file)
    return f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}:{line}"
