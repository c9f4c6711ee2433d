"""Keeping a page's copy of a transcript equal to the stored one."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncGenerator
from functools import partial
from typing import Any

from toolbind._internal.threads import in_thread
from toolbind.web.chat.conversations import Conversations
from toolbind.web.chat.transcript import Transcript, TranscriptEntry, with_blocks

_MIN_FRAME_SECONDS = 0.04
_REST_RATIO = 4
"""After each update the stream rests this many times as long as it worked, so a long reply cannot fill the CPU."""


async def watch(conversations: Conversations, thread_id: str, seen: str | None) -> AsyncGenerator[dict[str, Any]]:
    """The transcript, unless the page has `seen` this revision, and then its changes until no turn is under way.

    Each update says how many of the earlier entries to `keep`, and gives the `entries` that follow them.
    """
    if seen == conversations.revision(thread_id) and thread_id not in conversations.turns:
        return
    sent: list[TranscriptEntry] = []
    read_at = None
    while True:
        # Taken before the thread is read, so that a change during the read brings another update.
        started, revision = time.perf_counter(), conversations.revision(thread_id)
        turn = conversations.turns.get(thread_id)
        changed, reply = (turn.changed, turn.reply) if turn else (None, None)
        if not turn or read_at != (turn, turn.stored_changes):
            read_at = turn and (turn, turn.stored_changes)
            transcript = Transcript(await conversations.read(thread_id), is_running=turn is not None)
            stored = await in_thread(transcript.entries)
        entries = stored + transcript.streaming(reply) if reply else stored
        update = await in_thread(partial(_difference, sent, entries))
        yield {**update, "running": turn is not None, "ending": transcript.ending(), "revision": revision}
        if changed is None:
            return
        sent = entries
        await asyncio.sleep(max(_MIN_FRAME_SECONDS, min((time.perf_counter() - started) * _REST_RATIO, 1)))
        await changed.wait()


def _difference(sent: list[TranscriptEntry], entries: list[TranscriptEntry]) -> dict[str, Any]:
    pairs = enumerate(zip(sent, entries, strict=False))
    keep = next((index for index, (old, new) in pairs if old != new), min(len(sent), len(entries)))
    return {"keep": keep, "entries": [with_blocks(entry) for entry in entries[keep:]]}
