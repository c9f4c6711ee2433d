"""Bringing an index up to date with its folder: first the passages, then the vectors that they lack."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from toolbind.toolkit.knowledge.progress import progress

if TYPE_CHECKING:
    from toolbind.toolkit.knowledge.embedders import Embedder
    from toolbind.toolkit.knowledge.folder import File, Folder
    from toolbind.toolkit.knowledge.store import Store

# Work is stored after either, which bounds both memory and what a kill can undo.
_COMMIT_ROWS = 8192
_COMMIT_SECONDS = 10


@dataclass
class IndexReport:
    """Files are named by their path within the folder."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    """Each file that is left out, wholly or in part, with the reason."""
    passages: int = 0
    """In the whole index."""
    embedded: int = 0
    """By this indexing."""
    embedding_model: str | None = None
    """None if search is by full text only."""


def update_passages(folder: Folder, store: Store) -> IndexReport:
    known, listing = store.files(), folder.listing(without=store.path)
    report = IndexReport(problems=listing.problems)
    pending: list[File] = []
    rows, due = 0, time.monotonic() + _COMMIT_SECONDS
    with progress("Reading files", len(listing.paths)) as advance:
        for done, (source, path) in enumerate(listing.paths.items(), 1):
            old = known.get(source)
            try:
                file = folder.read_if_changed(source, path, old.stamp if old else None)
                problem = file.document.problem if file else known[source].problem
            except OSError as error:  # As when Excel has it open. What was indexed stays.
                file, problem = None, f"It cannot be opened: {error.strerror}."
            if problem:
                report.problems[source] = problem
            if file:
                (report.updated if old else report.added).append(source)
                pending.append(file)
                rows += 1 + len(file.document.passages)
            if pending and (rows >= _COMMIT_ROWS or time.monotonic() > due or done == len(listing.paths)):
                store.replace(pending)
                pending, rows, due = [], 0, time.monotonic() + _COMMIT_SECONDS
            if report.added or report.updated:
                advance(done)
    report.removed = sorted(
        source for source in known.keys() - listing.paths.keys() if not source.startswith(tuple(listing.unlisted))
    )
    store.remove(report.removed)
    report.passages = store.count()
    return report


def update_vectors(embedder: Embedder, store: Store) -> int:
    missing = store.without_vectors()
    done = 0
    with progress("Embedding passages", len(missing)) as advance:
        for start in range(0, len(missing), _COMMIT_ROWS):
            advance(done)
            texts = store.texts(missing[start : start + _COMMIT_ROWS])
            digests = sorted(texts, key=lambda digest: len(texts[digest].encode()))  # A batch is padded to its longest.
            while digests:
                vectors: list[Any] = []
                due = time.monotonic() + _COMMIT_SECONDS
                try:
                    while len(vectors) < len(digests) and time.monotonic() < due:
                        batch = digests[len(vectors) : len(vectors) + embedder.batch_size]
                        vectors += embedder.embed([texts[digest] for digest in batch])
                        advance(done + len(vectors))
                finally:  # They may have been paid for.
                    if vectors:
                        store.add_vectors(embedder.name, digests[: len(vectors)], vectors)
                done, digests = done + len(vectors), digests[len(vectors) :]
    return done
