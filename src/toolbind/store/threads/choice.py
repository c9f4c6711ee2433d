"""The checkpointer that a command's `--database` names."""

from __future__ import annotations

import os
import re

from toolbind.errors import ConfigurationError
from toolbind.store.threads.postgres import PostgresSaver
from toolbind.store.threads.sqlite import SqliteSaver

_POSTGRES = re.compile(r"postgres(ql)?(\+\w+)?:|(.*\s)?(host|dbname|user|password|service)\s*=", re.IGNORECASE)
# A mistyped URL must not become the name of a file, with its password in it.
_OTHER_SERVER = re.compile(r"(?!sqlite:///).*(://|..:.*@)")


def chosen_database(option: str | None) -> str:
    if option is not None and not option.strip():
        raise ConfigurationError("--database is empty. Give a PostgreSQL URL or the path of a SQLite file.")
    return (option or os.environ.get("TOOLBIND_THREADS_URL", "")).strip()


def saver_at(database: str) -> PostgresSaver | SqliteSaver:
    if _POSTGRES.match(database):
        return PostgresSaver(database)
    if _OTHER_SERVER.match(database):
        raise ConfigurationError(
            "The database must be postgresql://USER:PASSWORD@HOST:PORT/DATABASE, or the path of a SQLite file."
        )
    return SqliteSaver(database)
