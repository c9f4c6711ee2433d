"""What a search of the long-term store costs. Run: python benchmarks/memory.py [POSTGRES_URL]

The items and their vectors are made up. With a URL, it also measures PostgreSQL, and deletes what it stored there.
"""

import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from toolbind import InMemoryStore, PostgresStore, PutOp, SqliteStore

SIZES = (100, 1000, 10_000)
DIMENSIONS = 1024
ROUNDS = 5
WORDS = ["喜欢", "火锅", "过敏", "住在", "杭州", "周末", "爬山", "女儿", "咖啡", "出差", "likes", "python", "tea"]

chance = random.Random(0)
VECTORS = [[chance.gauss() for _ in range(DIMENSIONS)] for _ in range(50)]


def embed(texts):
    return chance.choices(VECTORS, k=len(texts))


def cpu_milliseconds(search):
    samples = []
    for _ in range(ROUNDS):
        started = time.process_time()
        assert search()
        samples.append(time.process_time() - started)
    return statistics.median(samples) * 1000


def costs(open_store, size):
    namespace = ("benchmark", os.urandom(8).hex())
    puts = [PutOp(namespace, str(n), {"text": " ".join(chance.choices(WORDS, k=10)), "n": n}) for n in range(size)]
    plain, indexed = open_store(), open_store(index={"embed": embed, "fields": ["text"]})
    for store in (plain, indexed):
        store.batch(puts)
    figures = [
        cpu_milliseconds(lambda: plain.search(namespace, filter={"n": {"$gt": 50}})),
        cpu_milliseconds(lambda: plain.search(namespace, query="周末喜欢做什么")),
        cpu_milliseconds(lambda: indexed.search(namespace, query="周末喜欢做什么")),
    ]
    plain.batch([put._replace(value=None) for put in puts])
    return figures


def main(folder, url=None):
    stores = {"memory": InMemoryStore, "SQLite": lambda **options: SqliteStore(folder / "items.db", **options)}
    if url:
        stores["PostgreSQL"] = lambda **options: PostgresStore(url, **options)
    print(f"{'ms of CPU':<12}{'items':>8}{'filter':>10}{'keywords':>10}{'meaning':>10}")
    for name, open_store in stores.items():
        for size in SIZES:
            print(f"{name:<12}{size:>8,}" + "".join(f"{figure:>10.1f}" for figure in costs(open_store, size)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(Path(scratch), *sys.argv[1:])
