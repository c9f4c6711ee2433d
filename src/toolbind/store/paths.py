"""Where toolbind keeps the user's data."""

import os
from pathlib import Path


def data_dir() -> Path:
    """TOOLBIND_DATA_DIR, else the platform's folder for application data. It may not exist yet."""
    if chosen := os.environ.get("TOOLBIND_DATA_DIR"):
        return Path(chosen).expanduser()
    from platformdirs import user_data_path

    return user_data_path("toolbind", appauthor=False)


def threads_path() -> Path:
    return data_dir() / "threads.db"


def traces_path(chosen: str | os.PathLike[str] | None = None) -> Path:
    return Path(chosen or data_dir() / "traces.db").expanduser().resolve()
