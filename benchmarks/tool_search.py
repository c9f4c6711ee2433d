"""How often ToolIndex ranks the right tool in its first five, and how fast.

    python benchmarks/tool_search.py BFCL_FOLDER

The folder holds BFCL_v4_*.json and possible_answer/, from github.com/ShishirPatil/gorilla.
"""

import argparse
import math
import re
import statistics
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

from toolbind import ToolIndex
from toolbind.quality import load_cases

CATEGORIES = ("simple_python", "multiple")


def pooled(cases):
    """One tool for each name: the first that has it."""
    return list({tool["name"]: tool for case in reversed(cases) for tool in case.tools}.values())


def plain_bm25(tools):
    def split(text):
        return re.findall("[a-z0-9]+", text.lower())

    def text_of(tool):
        parameters = tool["parameters"]["properties"].items()
        return " ".join(
            [tool["name"], tool["description"], *(f"{n} {p.get('description', '')}" for n, p in parameters)]
        )

    documents = [Counter(split(text_of(tool))) for tool in tools]
    average = statistics.mean(document.total() for document in documents)
    holders = Counter(word for document in documents for word in document)
    rarity = {word: math.log(1 + (len(tools) - count + 0.5) / (count + 0.5)) for word, count in holders.items()}
    damping = [1.5 * (0.25 + 0.75 * document.total() / average) for document in documents]

    def search(question):
        asked = split(question)
        scores = [
            sum(rarity[word] * document[word] / (document[word] + damp) for word in asked if word in document)
            for document, damp in zip(documents, damping, strict=True)
        ]
        return [tools[position] for position in sorted(range(len(tools)), key=lambda i: -scores[i])[:5]]

    return search


def report_recall(cases, tools):
    def report(name, search):
        hits = [[tool["name"] == case.calls[0].name for tool in search(case.question)] for case in cases]
        first, five = (statistics.mean(any(found[:k]) for found in hits) for k in (1, 5))
        print(f"  {name:<24} first {first:.1%}, in the first five {five:.1%}")

    print(f"{len(cases)} questions among {len(tools)} tools")
    report("plain BM25", plain_bm25(tools))
    with patch("toolbind.tools.search.index.meanings", lambda word, thesaurus: ()):
        report("ToolIndex, no thesaurus", ToolIndex(tools).search)
    report("ToolIndex", ToolIndex(tools).search)


def report_speed(cases, tools):
    thousand = [{**tool, "name": f"{tool['name']}_{n}"} for n, tool in enumerate(islice(cycle(tools), 1000))]
    started = time.process_time()
    index = ToolIndex(thousand)
    print(f"1,000 tools: indexed in {time.process_time() - started:.2f} s of CPU")
    times = []
    for case in cases:
        started = time.process_time()
        index.search(case.question)
        times.append((time.process_time() - started) * 1000)
    slow = statistics.quantiles(times, n=100)[-1]
    print(f"  a search takes {statistics.median(times):.2f} ms of CPU (median), {slow:.2f} ms (99th percentile)")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    cases = [case for category in CATEGORIES for case in load_cases(folder / f"BFCL_v4_{category}.json")]
    others = [case for path in sorted(folder.glob("BFCL_v4_*.json")) for case in load_cases(path)]
    report_recall(cases, pooled(cases))
    report_recall(cases, pooled(cases + others))
    report_speed(cases, pooled(cases + others))


if __name__ == "__main__":
    main()
