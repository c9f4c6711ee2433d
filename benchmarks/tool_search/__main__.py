"""How often ToolIndex ranks the right tool in its first five, and how fast.

    python -m benchmarks.tool_search BFCL_FOLDER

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

from toolbind import ToolIndex
from toolbind.quality import load_cases

TUNED_ON = ("simple_python", "multiple")
SET_ASIDE = ("parallel", "parallel_multiple")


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


def report_recall(label, cases, tools):
    """Counts each different tool that a question needs."""
    needed = [(case.question, {call.name for call in case.calls}) for case in cases]
    total = sum(len(names) for _, names in needed)
    print(f"{label}: {len(cases)} questions need {total} tools, among {len(tools)}")
    for name, search in (("plain BM25", plain_bm25(tools)), ("ToolIndex", ToolIndex(tools).search)):
        found = sum(tool["name"] in names for question, names in needed for tool in search(question))
        print(f"  {name:<12} in the first five: {found} ({found / total:.1%})")


def report_chinese():
    lines = Path(__file__).with_name("chinese.txt").read_text("utf-8").splitlines()
    rows = [line.split("|") for line in lines if not line.startswith("#")]
    for language, column in (("Chinese", 1), ("English", 2)):
        index = ToolIndex({"name": row[0], "description": row[column]} for row in rows)
        found = sum(tool["name"] == row[0] for row in rows for tool in index.search(row[4]))
        print(f"Chinese questions, {len(rows)} tools described in {language}: {found} ({found / len(rows):.1%})")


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
    cases = {path.stem.removeprefix("BFCL_v4_"): load_cases(path) for path in sorted(folder.glob("BFCL_v4_*.json"))}
    tuned_on = [case for category in TUNED_ON for case in cases[category]]
    others = [case for listed in cases.values() for case in listed]
    report_recall("Tuned on", tuned_on, pooled(tuned_on))
    report_recall("Tuned on", tuned_on, pooled(tuned_on + others))
    for category in SET_ASIDE:
        report_recall(f"Set aside, {category}", cases[category], pooled(cases[category] + tuned_on))
    report_chinese()
    report_speed(tuned_on, pooled(others))


if __name__ == "__main__":
    main()
