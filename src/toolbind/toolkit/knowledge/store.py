"""The index on disk: two LanceDB tables. docs/knowledge.md gives their format.

A file's passages and its stamp change in one commit, so an interruption leaves it wholly old or wholly new. Vectors are
kept apart, under the digest of their text, so that no text is embedded twice however it is moved or interrupted.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from hashlib import blake2b
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from toolbind.errors import ModelError, StoreError, ToolbindError, needs_extra
from toolbind.toolkit.knowledge.folder import File
from toolbind.toolkit.knowledge.progress import tell
from toolbind.toolkit.knowledge.terms import indexed_terms, query_terms

with needs_extra("knowledge"):
    import filelock
    import lancedb
    import numpy as np
    import pyarrow as pa  # type: ignore[import-untyped]
    from lancedb.index import FTS, IvfSq

FORMAT_VERSION = "1"
_TEXT_COLUMNS = ("source", "stamp", "problem", "location", "text", "terms")
_PASSAGES = pa.schema(
    [("digest", pa.int64()), *((name, pa.string()) for name in _TEXT_COLUMNS)], {"toolbind_format": FORMAT_VERSION}
)
_OLD_VERSIONS_STAY = timedelta(milliseconds=1)  # There is one writer, and a reader tries again.
_FRAGMENT_ROWS = 8192  # A change rewrites the fragments that it touches.
_LARGE_ROWS = 10_000  # Below this, tidying a table and reading all its vectors cost little.
_LOOSE_ROWS = 200
_LOOSE_VERSIONS = 20


class Indexed(NamedTuple):
    stamp: str
    problem: str


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._failures():
            path.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds the documents' text.
            self._database: Any = lancedb.connect(path, read_consistency_interval=timedelta(0))
        self._passages: Any = None
        self._vectors: Any = None

    @contextmanager
    def writing(self, *, wait: bool = True) -> Iterator[bool]:
        """One process writes at a time. Yields False if another does, and `wait` is off."""
        lock = filelock.FileLock(self.path / "writer.lock")
        with self._failures():
            with suppress(filelock.Timeout):
                lock.acquire(blocking=False)
            if wait and not lock.is_locked:
                tell(f"Waiting for another program that is indexing into {self.path}.")
                lock.acquire()
            try:
                yield lock.is_locked
            finally:
                lock.release()

    def open(self) -> None:
        names = self._database.list_tables().tables
        if "passages" not in names:
            self._database.create_table("passages", schema=_PASSAGES)
        passages = self._database.open_table("passages")
        if (version := _noted(passages, "toolbind_format")) != FORMAT_VERSION:
            raise StoreError(
                f"The index in {self.path} has format {version or 'unknown'}, and this toolbind reads format "
                f"{FORMAT_VERSION}. Upgrade toolbind, or index again with index(rebuild=True)."
            )
        if not passages.list_indices():
            passages.create_index("terms", config=FTS(base_tokenizer="whitespace", remove_stop_words=False))
        self._passages = passages
        self._vectors = self._database.open_table("vectors") if "vectors" in names else None

    def clear(self) -> None:
        for name in {"passages", "vectors"} & set(self._database.list_tables().tables):
            self._database.drop_table(name)

    @property
    def embedding_model(self) -> str | None:
        return None if self._vectors is None else _noted(self._vectors, "embedding_model")

    def files(self) -> dict[str, Indexed]:
        rows = _scan(self._passages, ["source", "stamp", "problem"], "stamp IS NOT NULL").to_pylist()
        return {row["source"]: Indexed(row["stamp"], row["problem"]) for row in rows}

    def count(self) -> int:
        return int(self._passages.count_rows("digest IS NOT NULL"))

    def replace(self, files: Sequence[File]) -> None:
        rows = pa.Table.from_pylist([row for file in files for row in _rows(file)], _PASSAGES)
        # No new row matches an old one, as each file's stamp is new and nulls equal nothing.
        merge = self._passages.merge_insert(["source", "stamp"]).when_not_matched_insert_all()
        merge.when_not_matched_by_source_delete(_among("source", [file.source for file in files])).execute(rows)

    def remove(self, sources: Collection[str]) -> None:
        if sources:
            self._passages.delete(_among("source", sources))

    def without_vectors(self) -> list[int]:
        missing = np.setdiff1d(_digests(self._passages), _digests(self._vectors))
        return list(missing.tolist())

    def texts(self, digests: Collection[int]) -> dict[int, str]:
        rows = _scan(self._passages, ["digest", "text"], _among("digest", digests))
        return dict(zip(rows["digest"].to_pylist(), rows["text"].to_pylist(), strict=True))

    def add_vectors(self, model: str, digests: Sequence[int], vectors: Sequence[Any]) -> None:
        matrix = self._unit_vectors(model, vectors)
        column = pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
        rows = pa.table({"digest": pa.array(digests, pa.int64()), "vector": column})
        if self._vectors is None:
            schema = rows.schema.with_metadata({"embedding_model": model})
            self._vectors = self._database.create_table("vectors", schema=schema)
        self._vectors.add(rows)

    def tidy(self, *, purge: bool) -> None:
        """Drop what no file holds any more, and index new rows. With `purge`, deleted text leaves the disk now."""
        if unused := np.setdiff1d(_digests(self._vectors), _digests(self._passages)).tolist():
            self._vectors.delete(_among("digest", unused))
        if self._vectors is not None and self._vectors.count_rows() >= _LARGE_ROWS and not self._vectors.list_indices():
            # One partition: every vector is still compared, as bytes in memory, so there is no recall to tune.
            self._vectors.create_index("vector", config=IvfSq(num_partitions=1))
        for table in (self._passages, self._vectors):
            if table is not None and (purge or _is_worth_tidying(table)):
                options = {"target_rows_per_fragment": _FRAGMENT_ROWS, "materialize_deletions_threshold": 0.0}
                table.optimize(cleanup_older_than=_OLD_VERSIONS_STAY, compaction_options=options)

    def text_scores(self, query: str, limit: int) -> dict[int, float]:
        if not (terms := query_terms(query)):
            return {}
        search = self._passages.search(terms, query_type="fts", fts_columns="terms")
        return {row["digest"]: row["_score"] for row in self._read(search.select(["digest", "_score"]).limit(limit))}

    def vector_scores(self, model: str, vector: Any, limit: int) -> dict[int, float]:
        if self._vectors is None:
            return {}
        search = self._vectors.search(self._unit_vectors(model, [vector])[0]).refine_factor(2)
        rows = self._read(search.select(["digest", "_distance"]).limit(limit))
        return {row["digest"]: -row["_distance"] for row in rows}

    def passages(self, digests: Collection[int]) -> dict[int, dict[str, Any]]:
        """A text that several files hold is given once, from the first of them by name."""
        search = self._passages.search().where(_among("digest", digests)).limit(None)
        rows = self._read(search.select(["digest", "source", "location", "text"])) if digests else []
        return {row.pop("digest"): row for row in reversed(sorted(rows, key=lambda row: row["source"]))}

    def _read(self, search: Any) -> list[dict[str, Any]]:
        with self._failures():
            try:
                return list(search.to_list())
            except (OSError, RuntimeError, ValueError):  # A writer may have tidied away the version being read.
                return list(search.to_list())

    def _unit_vectors(self, model: str, vectors: Sequence[Any]) -> Any:
        try:
            matrix = np.asarray(vectors, np.float32)
        except (TypeError, ValueError):
            matrix = np.empty(0, np.float32)
        if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
            raise ModelError(f"{model} gave embeddings that are not lists of numbers of one length. Check the server.")
        if (
            self._vectors is not None
            and (size := self._vectors.schema.field("vector").type.list_size) != matrix.shape[1]
        ):
            raise StoreError(
                f"The index in {self.path} has vectors of {size} numbers, but {model} now gives {matrix.shape[1]}, so "
                "it is another model under the same name. Index again with index(rebuild=True)."
            )
        return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except ToolbindError:
            raise
        except (OSError, RuntimeError, ValueError) as error:
            raise StoreError(
                f"The index in {self.path} cannot be used ({error!s:.300}). If the disk has room and may be written, "
                "index again with index(rebuild=True)."
            ) from error


def _rows(file: File) -> Iterator[dict[str, Any]]:
    yield {"source": file.source, "stamp": file.stamp, "problem": file.document.problem}
    name = indexed_terms(PurePosixPath(file.source).stem)
    for location, text in file.document.passages:
        digest = int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) >> 1
        terms = f"{name} {indexed_terms(text)}"
        yield {"digest": digest, "source": file.source, "location": location, "text": text, "terms": terms}


def _is_worth_tidying(table: Any) -> bool:
    """Tidying rewrites a whole index, so a large table waits for more changes. Search reads the loose rows too."""
    versions = len(table.list_versions())
    if table.count_rows() < _LARGE_ROWS or versions > _LOOSE_VERSIONS:
        return versions > 1
    return any(table.index_stats(index.name).num_unindexed_rows > _LOOSE_ROWS for index in table.list_indices())


def _noted(table: Any, key: str) -> str:
    return str((table.schema.metadata or {}).get(key.encode(), b"").decode())


def _scan(table: Any, columns: list[str], where: str) -> Any:
    return table.search().where(where).select(columns).limit(None).to_arrow()


def _digests(table: Any) -> Any:
    return (
        np.empty(0, np.int64) if table is None else _scan(table, ["digest"], "digest IS NOT NULL")["digest"].to_numpy()
    )


def _among(column: str, values: Iterable[int] | Iterable[str]) -> str:
    literals = (str(value) if isinstance(value, int) else "'{}'".format(value.replace("'", "''")) for value in values)
    return f"{column} IN ({', '.join(literals)})"
