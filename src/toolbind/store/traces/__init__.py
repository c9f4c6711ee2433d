"""Recorded runs. An event becomes an entry, is queued by the recorder, and is written as rows that the store reads."""

from toolbind.store.traces.recording import recorder
from toolbind.store.traces.store import FORMAT_VERSION, TraceStore, forget_thread

__all__ = ["FORMAT_VERSION", "TraceStore", "forget_thread", "recorder"]
