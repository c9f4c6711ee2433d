"""Indexing and search in a knowledge base. Run: python benchmarks/knowledge.py [PASSAGES ...] [--embedding-model NAME]

The documents are made up: half Chinese and half English, of random words with Zipf frequencies. Without
--embedding-model, vectors come from a loopback endpoint that does no work, so the figures are toolbind's and LanceDB's
own. Exits with 1 if over a tenth of the searches miss their passage, or if unchanged text is embedded again.
"""

import argparse
import json
import logging
import multiprocessing
import random
import statistics
import string
import sys
import tempfile
import time
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import accumulate
from pathlib import Path

from toolbind.toolkit import KnowledgeBase

DIMENSIONS = 384
PER_FILE = 100
QUERIES = 100
VOCABULARY = 20_000


def serve_embeddings(ports):
    rng = random.Random(0)
    quarters = [",".join(f"{rng.gauss():.6f}" for _ in range(DIMENSIONS // 4)) for _ in range(256)]

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            vectors = (",".join(quarters[byte] for byte in zlib.crc32(text.encode()).to_bytes(4)) for text in texts)
            items = (f'{{"index":{index},"embedding":[{vector}]}}' for index, vector in enumerate(vectors))
            body = f'{{"data":[{",".join(items)}]}}'.encode()
            self.send_response(200)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    ports.put(server.server_port)
    server.serve_forever()


def write_documents(folder, passages):
    """Returns questions: six words in a row from a passage, with that passage."""
    rng = random.Random(1)
    characters = [chr(0x4E00 + number) for number in range(3000)]
    chinese = ["".join(rng.choices(characters, k=2)) for _ in range(VOCABULARY)]
    english = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 8))) for _ in range(VOCABULARY)]
    weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    questions = []
    for number in range(passages // PER_FILE):
        vocabulary, space = (chinese, "") if number % 2 else (english, " ")
        paragraphs = [rng.choices(vocabulary, cum_weights=weights, k=70) for _ in range(PER_FILE)]
        (folder / f"{number}.txt").write_text("\n\n".join(map(space.join, paragraphs)), encoding="utf-8")
        questions += [(space.join(words[30:36]), space.join(words)) for words in paragraphs[:10]]
    return rng.sample(questions, min(QUERIES, len(questions)))


def timed(label, work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    print(f"  {label}: {time.perf_counter() - wall:.2f} s ({time.process_time() - cpu:.2f} s of CPU)", flush=True)
    return result


def search_all(label, knowledge, questions):
    """Returns how many questions had their passage among the four results."""
    times, found, cpu = [], 0, time.process_time()
    for query, passage in questions:
        started = time.perf_counter()
        results = knowledge.search(query)
        times.append((time.perf_counter() - started) * 1000)
        found += any(result.text == passage for result in results)
    cpu = (time.process_time() - cpu) * 1000 / len(times)
    spread = f"median {statistics.median(times):.0f} ms, 95th percentile {statistics.quantiles(times, n=20)[-1]:.0f} ms"
    print(f"  {label}: {spread} ({cpu:.0f} ms of CPU); found {found} of {len(questions)}")
    return found


def measure(scratch, passages, options):
    folder, index_dir = scratch / "documents", scratch / "index"
    folder.mkdir()
    questions = write_documents(folder, passages)
    print(f"{passages:,} passages, {megabytes(folder)} MB")
    plain = KnowledgeBase(folder, embedding_model=None, index_dir=index_dir)
    hybrid = KnowledgeBase(folder, index_dir=index_dir, **options)
    report = timed("read, split and index for full text", plain.index)
    embedded = timed("embed and store the vectors", hybrid.index).embedded
    print(f"  index: {megabytes(index_dir)} MB")
    found = [search_all("full-text search", plain, questions), search_all("hybrid search", hybrid, questions)]
    unchanged = timed("index again, with no change", hybrid.index)
    with (folder / "0.txt").open("a", encoding="utf-8") as file:
        file.write("\n\n" + "one more paragraph " * 20)
    changed = timed("index again, with one paragraph added", hybrid.index)
    found.append(search_all("hybrid search after that", hybrid, questions))
    counts = (report.passages, embedded, unchanged.embedded, changed.embedded)
    return counts == (passages, passages, 0, 1) and min(found) >= 0.9 * len(questions)


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) // 10**6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("passages", nargs="*", type=int, default=[10_000, 100_000], help=f"multiples of {PER_FILE}")
    parser.add_argument("--embedding-model")
    arguments = parser.parse_args()
    logging.getLogger("toolbind").setLevel(logging.ERROR)
    options = {"embedding_model": arguments.embedding_model}
    if not arguments.embedding_model:
        ports = multiprocessing.Queue()
        multiprocessing.Process(target=serve_embeddings, args=(ports,), daemon=True).start()
        options = {"embedding_model": "stand-in", "base_url": f"http://127.0.0.1:{ports.get()}/v1"}
    timed("import LanceDB", lambda: __import__("lancedb"))
    passed = True
    for passages in arguments.passages:
        with tempfile.TemporaryDirectory() as scratch:
            passed &= measure(Path(scratch), passages, options)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
