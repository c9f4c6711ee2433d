"""The knowledge base: its options, when it indexes, and what it tells the user."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from toolbind.errors import ConfigurationError, ModelError, StoreError
from toolbind.models.codec import whole_characters
from toolbind.store.paths import data_dir
from toolbind.toolkit.knowledge.documents import KINDS
from toolbind.toolkit.knowledge.embedders import Embedder, choose_embedder
from toolbind.toolkit.knowledge.folder import Folder, Snapshot
from toolbind.toolkit.knowledge.indexing import IndexReport, update_passages, update_vectors
from toolbind.toolkit.knowledge.progress import tell
from toolbind.toolkit.knowledge.ranking import fused
from toolbind.toolkit.knowledge.tools import SearchTool, SummarizeTool
from toolbind.toolkit.ready import check_count

if TYPE_CHECKING:
    from toolbind.toolkit.inner_model import ModelChoice
    from toolbind.toolkit.knowledge.store import Store
    from toolbind.tools import Tool

MAX_QUERY_CHARS = 2000
MAX_RESULTS = 1000
_CANDIDATES = 50
_PROBLEMS_TOLD = 10
_FREE_LOOK_SECONDS = 0.02
_PAUSE_FOR_A_LOOK = 20  # Looking at a large folder takes a twentieth of the time at most.
_WAIT_SECONDS = 5


class Passage(NamedTuple):
    text: str
    source: str
    """The file's path within the folder."""
    location: str
    """Such as "line 12", "row 3" or "page 7"."""
    score: float
    """From 0 to 1, and comparable only within one search."""


class KnowledgeBase:
    """Hybrid search over a folder of documents, which follows their changes. docs/knowledge.md explains the options."""

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        embedding_model: str | None = "local",
        base_url: str | None = None,
        api_key: Any = None,
        encoding: str | Mapping[str, str] | None = None,
        passage_bytes: int = 600,
        index_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        if check_count("passage_bytes", passage_bytes, most=100_000) < 100:
            raise ConfigurationError(f"passage_bytes must be 100 or more, not {passage_bytes}.")
        self._folder = Folder(folder, encoding, passage_bytes)
        own_name = sha256(os.fsencode(self._folder.path)).hexdigest()[:16]
        self._index_dir = Path(index_dir or data_dir() / "knowledge" / own_name).expanduser().resolve()
        if self._index_dir == self._folder.path:
            raise ConfigurationError("index_dir must not be the documents' own folder. Give a subfolder, or another.")
        self._embedder = None if embedding_model is None else choose_embedder(embedding_model, base_url, api_key)
        self._is_default_model = str(embedding_model).strip().lower() == "local"
        self._store: Store | None = None
        self._is_hybrid = False
        self._lock = threading.RLock()
        self._snapshot: Snapshot = {}
        self._next_look = 0.0
        self._told: dict[str, str] = {}

    def index(self, *, rebuild: bool = False) -> IndexReport:
        """Take in new and changed files, and drop deleted ones. `rebuild` discards the index first."""
        from toolbind.toolkit.knowledge.store import Store

        store = Store(self._index_dir)
        with self._lock, store.writing():
            if not rebuild:
                store.open()
                self._refuse_other_model(store)
            embedder = self._embedder if self._load_embedder() else None
            if rebuild:
                if embedder:
                    embedder.embed_query("test")  # A wrong key or name must not cost the old index.
                self._store = None
                store.clear()
                store.open()
            self._told = {}
            report = self._update(store, embedder)
            self._is_hybrid, self._store = embedder is not None, store
        return report

    def search(self, query: str, k: int = 4) -> list[Passage]:
        """The `k` best passages, best first. It indexes first, if that is still to do or files have changed."""
        check_count("k", k, most=MAX_RESULTS)
        if not isinstance(query, str) or not query.strip() or len(query) > MAX_QUERY_CHARS:
            raise ConfigurationError(
                f"The query must be a question or some words, in {MAX_QUERY_CHARS} characters at most."
            )
        query, store, limit = whole_characters(query), self._indexed(), max(4 * k, _CANDIDATES)
        by_vector = {}
        if self._embedder and self._is_hybrid:
            self._refuse_other_model(store)
            by_vector = store.vector_scores(self._embedder.name, self._embedder.embed_query(query), limit)
        scores = fused(store.text_scores(query, limit), by_vector)
        best = list(scores)[: 2 * k]  # A vector can outlast its passage for a while.
        rows = store.passages(best)
        return [Passage(**rows[digest], score=scores[digest]) for digest in best if digest in rows][:k]

    def search_tool(self, *, k: int = 4, **options: Any) -> Tool:
        """`search_knowledge`, which returns passages with their sources. `options` are those of any tool."""
        return SearchTool(self, check_count("k", k, most=MAX_RESULTS), **options)

    def summarize_tool(self, model: ModelChoice = None, *, k: int = 4, **options: Any) -> Tool:
        """`rag_summarize`, which has `model` answer from the passages, and names their sources."""
        return SummarizeTool(self, check_count("k", k, most=MAX_RESULTS), model, **options)

    def __repr__(self) -> str:
        return f"KnowledgeBase({str(self._folder.path)!r})"

    def _update(self, store: Store, embedder: Embedder | None) -> IndexReport:
        snapshot = self._folder.snapshot(without=store.path)  # First, so that a change from now on is seen later.
        report = update_passages(self._folder, store)
        self._tell_problems(report)
        if embedder:
            report.embedded, report.embedding_model = update_vectors(embedder, store), embedder.name
        store.tidy(purge=bool(report.removed))
        self._snapshot = snapshot
        return report

    def _follow_changes(self, store: Store) -> None:
        """A folder that is away, as on an unplugged disk, has not been emptied. A long indexing is not waited for."""
        started = time.monotonic()
        if started < self._next_look or not self._folder.path.is_dir():
            return
        snapshot = self._folder.snapshot(without=store.path)
        if (seconds := time.monotonic() - started) > _FREE_LOOK_SECONDS:
            self._next_look = started + _PAUSE_FOR_A_LOOK * seconds
        if snapshot == self._snapshot or not self._lock.acquire(timeout=_WAIT_SECONDS):
            return
        try:
            with store.writing(wait=False) as is_ours:
                if is_ours and snapshot != self._snapshot:
                    store.open()
                    self._refuse_other_model(store)
                    self._update(store, self._embedder if self._is_hybrid else None)
        finally:
            self._lock.release()

    def _indexed(self) -> Store:
        if self._store is not None:
            self._follow_changes(self._store)
        while (store := self._store) is None:
            with self._lock:
                if self._store is None:
                    self.index()
        return store

    def _load_embedder(self) -> bool:
        if self._embedder is None:
            tell("There is no embedding model, so the knowledge base searches by full text only.")
            return False
        try:
            self._embedder.load()
        except ModelError as error:
            if not self._is_default_model:
                raise
            tell(f"The knowledge base searches by full text only. {error}")
            return False
        return True

    def _refuse_other_model(self, store: Store) -> None:
        built_with = store.embedding_model
        if self._embedder and built_with and built_with.lower() != self._embedder.name.lower():
            raise StoreError(
                f"{self._folder.path} was indexed with the embedding model {built_with}, whose vectors cannot be "
                f"compared with those of {self._embedder.name}. Use {built_with} again, or index anew: call "
                f"index(rebuild=True), or delete {store.path}."
            )

    def _tell_problems(self, report: IndexReport) -> None:
        news = [(source, problem) for source, problem in report.problems.items() if self._told.get(source) != problem]
        self._told = dict(report.problems)
        for source, problem in news[:_PROBLEMS_TOLD]:
            tell(f"{source}: {problem}")
        if (others := len(news) - _PROBLEMS_TOLD) > 0:
            tell(f"{others} more files have problems. KnowledgeBase.index() returns them all.")
        if not report.passages:
            tell(f"There is nothing to search in {self._folder.path}. Put {KINDS} files there.")
