"""The tables of a trace file, described in docs/tracing.md."""

from pathlib import Path

from toolbind.store.database import Database, Tables

TABLES = Tables(
    "traces",
    (
        """
        CREATE TABLE toolbind_runs (
            id TEXT PRIMARY KEY,
            name TEXT,
            thread_id TEXT,
            question TEXT,
            answer TEXT,
            started REAL NOT NULL,
            ended REAL,
            reason TEXT
        );
        CREATE INDEX toolbind_runs_by_start ON toolbind_runs (started);
        CREATE INDEX toolbind_runs_by_thread ON toolbind_runs (thread_id);
        CREATE TABLE toolbind_spans (
            number INTEGER PRIMARY KEY,
            run TEXT NOT NULL REFERENCES toolbind_runs ON DELETE CASCADE,
            id TEXT NOT NULL,
            parent TEXT,
            kind TEXT NOT NULL,
            name TEXT,
            started REAL NOT NULL,
            seconds REAL,
            failed INTEGER NOT NULL DEFAULT 0,
            input_tokens INTEGER,
            output_tokens INTEGER,
            input TEXT NOT NULL,
            output TEXT
        );
        CREATE INDEX toolbind_spans_by_run ON toolbind_spans (run);
        CREATE TABLE toolbind_notes (
            number INTEGER PRIMARY KEY,
            run TEXT NOT NULL REFERENCES toolbind_runs ON DELETE CASCADE,
            span TEXT NOT NULL,
            kind TEXT NOT NULL,
            subject TEXT,
            base INTEGER,
            data TEXT NOT NULL
        );
        CREATE INDEX toolbind_notes_by_run ON toolbind_notes (run)
        """,
        """
        ALTER TABLE toolbind_spans ADD COLUMN turn INTEGER;
        CREATE INDEX toolbind_spans_by_turn ON toolbind_spans (turn) WHERE turn IS NOT NULL;
        CREATE INDEX toolbind_tool_spans ON toolbind_spans (run, name, failed) WHERE kind = 'tool';
        CREATE INDEX toolbind_failed_spans ON toolbind_spans (run, failed) WHERE failed;
        ALTER TABLE toolbind_notes ADD COLUMN base_run TEXT REFERENCES toolbind_runs;
        CREATE INDEX toolbind_notes_by_base_run ON toolbind_notes (base_run) WHERE base_run IS NOT NULL
        """,
    ),
)


def trace_database(path: Path, wait_seconds: float, *, creates: bool = True) -> Database:
    """A trace need not survive a power cut, so its commits do not wait for the disk."""
    return Database(path, TABLES, sync=False, wait_seconds=wait_seconds, creates=creates)
