"""What toolbind's own checkpointers share."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from toolbind._internal.threads import in_thread
from toolbind.agent.checkpoint import Checkpointer
from toolbind.errors import ConfigurationError, StoreError


class Saver(Checkpointer):
    def __init__(self, *, serde: None = None) -> None:
        if serde is not None:
            raise ConfigurationError(
                "Threads are always stored as JSON, so leave serde out. To encrypt them, encrypt the disk, or "
                "implement toolbind.Checkpointer."
            )

    async def adelete_thread(self, thread_id: str) -> None:
        await in_thread(lambda: self.delete_thread(thread_id))

    def _parsed(self, thread_id: str, rows: Iterable[tuple[str]]) -> list[dict[str, Any]]:
        try:
            return [json.loads(record) for (record,) in rows]
        except ValueError as error:
            raise StoreError(f"The thread {thread_id!r} in {self!r} is damaged. Use another thread.") from error
