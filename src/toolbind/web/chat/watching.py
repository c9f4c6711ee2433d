"""Keeping a page's copy of a transcript equal to the stored one."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import AsyncGenerator
from functools import partial
from hashlib import blake2b
from typing import Any

from toolbind._internal.threads import in_thread
from toolbind.web.bodies import json_bytes
from toolbind.web.chat.conversations import Conversations
from toolbind.web.chat.transcript import Transcript, TranscriptEntry, with_blocks
from toolbind.web.chat.turn import LiveTurn

_MIN_REST_SECONDS, _MAX_REST_SECONDS = 0.04, 1
_REST_RATIO = 4
"""After each update the stream rests this many times as long as it worked, so a long reply cannot fill the CPU."""


async def watch(
    conversations: Conversations, thread_id: str, seen: str | None, settled: str
) -> AsyncGenerator[dict[str, Any]]:
    """The transcript as it changes, until no turn is under way. Nothing, if the page has `seen` this revision.

    Each update says how many of the earlier entries to `keep`, and gives the `entries` that follow them. The last
    one also names the `settled` entries, which a page that has them gives back, and is then not sent again.
    """
    sent: list[TranscriptEntry] | None = None
    read_at: tuple[LiveTurn, int] | None = None
    while True:
        if not (turn := conversations.turns.get(thread_id)):
            stored = await conversations.read(thread_id)
            if thread_id in conversations.turns:  # One began during the read.
                continue
            break
        # Taken before the thread is read, so that a change during the read brings another update.
        started, changed, reply, activity = time.perf_counter(), turn.changed, turn.reply, turn.activity.by_call()
        if read_at != (turn, turn.stored_changes):
            read_at = turn, turn.stored_changes
            transcript = await in_thread(partial(Transcript, await conversations.read(thread_id), turn.id))
        entries = transcript.live(reply, activity)
        update = await in_thread(partial(_difference, sent, settled, entries))
        yield {**update, "running": True, "progress": turn.activity.progress, "ending": None, "revision": ""}
        sent, seen = entries, None
        rest = (time.perf_counter() - started) * _REST_RATIO
        await asyncio.sleep(min(max(rest, _MIN_REST_SECONDS), _MAX_REST_SECONDS))
        await changed.wait()
    if last := await in_thread(lambda: _last_update(Transcript(stored, None), sent, settled, seen)):
        yield last


def _last_update(
    transcript: Transcript, sent: list[TranscriptEntry] | None, settled: str, seen: str | None
) -> dict[str, Any] | None:
    """The revision is made of what is stored, since another server may share the thread."""
    entries, ending = transcript.entries, transcript.ending()
    if (revision := _digest([entries, ending])) == seen:
        return None
    count = max((index for index, entry in enumerate(entries) if entry["kind"] == "question"), default=0)
    marks = {"revision": revision, "settled": f"{count}-{_digest(entries[:count])}"}
    return {**_difference(sent, settled, entries), "running": False, "ending": ending, **marks}


def _difference(sent: list[TranscriptEntry] | None, settled: str, entries: list[TranscriptEntry]) -> dict[str, Any]:
    if sent is None:
        mark = re.fullmatch(r"([0-9]{1,9})-(\w+)", settled)
        sent = entries[: int(mark[1])] if mark and _digest(entries[: int(mark[1])]) == mark[2] else []
    pairs = enumerate(zip(sent, entries, strict=False))
    keep = next((index for index, (old, new) in pairs if old != new), min(len(sent), len(entries)))
    return {"keep": keep, "entries": [with_blocks(entry) for entry in entries[keep:]]}


def _digest(value: object) -> str:
    return blake2b(json_bytes(value), digest_size=8).hexdigest()
