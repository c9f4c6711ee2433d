"""The embedded model's accuracy on BFCL, under guidance or with a plain prompt.

    python benchmarks/local_bfcl.py BFCL_FOLDER [--each 30] [--tool-calling prompted] [--journal FILE]

The folder holds BFCL_v4_*.json and possible_answer/, from github.com/ShishirPatil/gorilla.
"""

import argparse
import random
import statistics
from collections import Counter, defaultdict
from pathlib import Path

from toolbind import ChatLocal
from toolbind.models.local.sources import FALLBACK
from toolbind.quality import evaluate, load_cases
from toolbind.quality.reports.statistics import wilson_interval

CATEGORIES = ("simple_python", "multiple", "parallel", "parallel_multiple", "irrelevance")


def sample(folder, category, count):
    """The rules were chosen on other cases: those whose number is not divisible by 4."""
    cases = load_cases(folder / f"BFCL_v4_{category}.json")
    unseen = [case for case in cases if int(case.id.rpartition("_")[2]) % 4 == 0]
    random.Random(0).shuffle(unseen)
    return unseen[:count]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--each", type=int, default=30, help="cases of each category")
    parser.add_argument("--tool-calling", choices=("guided", "prompted"), default="guided")
    parser.add_argument("--journal", type=Path, help="keeps finished cases")
    options = parser.parse_args()
    # `stop` only cuts the unscored answers short. In a plain reply it would cut the calls too.
    stop = {"stop": [".", "\n"]} if options.tool_calling == "guided" else {}
    model = ChatLocal(FALLBACK, tool_calling=options.tool_calling, max_tokens=400, **stop)
    failures = defaultdict(list)
    for cases in zip(*(sample(options.folder, category, options.each) for category in CATEGORIES), strict=True):
        for category, case in zip(CATEGORIES, cases, strict=True):
            [result] = evaluate([case], model=model, journal=options.journal).results
            failures[category].append(result.error or result.failure)
            print(case.id, result.error or result.failure or "right", result.detail, flush=True)
    shares = {category: statistics.mean(not each for each in failures[category]) for category in CATEGORIES}
    kinds = Counter(each for category in CATEGORIES for each in failures[category])
    low, high = wilson_interval(kinds[None], kinds.total())
    print(f"\n{statistics.mean(shares.values()):.1%} (95% interval {low:.0%} to {high:.0%})")
    print("  " + ", ".join(f"{category} {share:.0%}" for category, share in shares.items()))
    print("  " + ", ".join(f"{kind} {count}" for kind, count in kinds.items() if kind))


if __name__ == "__main__":
    main()
