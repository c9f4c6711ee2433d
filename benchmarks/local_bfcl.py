"""The embedded model's accuracy on BFCL, with its guided decoding and with the same prompt alone.

    python benchmarks/local_bfcl.py BFCL_FOLDER [--each 30] [--journal FOLDER]

The folder holds BFCL_v4_*.json and possible_answer/, from github.com/ShishirPatil/gorilla.
"""

import argparse
import os
import random
import statistics
from collections import Counter, defaultdict
from pathlib import Path

from toolbind import ChatLocal
from toolbind.models.local.call_list import with_tools
from toolbind.models.local.engine import Settings, engine_for
from toolbind.models.local.session import Session
from toolbind.models.local.sources import FALLBACK
from toolbind.quality import evaluate, load_cases
from toolbind.quality.reports.statistics import wilson_interval

CATEGORIES = ("simple_python", "multiple", "parallel", "parallel_multiple", "irrelevance")


class PlainPrompt(ChatLocal):
    """Writes freely. Recovery reads the calls from its text."""

    def _generate(self, request, on_delta):
        session = Session(engine_for(Settings(*self._settings), lambda: None), request.options, on_delta)
        return session.chat(with_tools(request.messages, request.tools))


def sample(folder, category, count):
    """The thresholds were chosen on other cases: those whose number is not divisible by 4."""
    cases = load_cases(folder / f"BFCL_v4_{category}.json")
    unseen = [case for case in cases if int(case.id.rpartition("_")[2]) % 4 == 0]
    random.Random(0).shuffle(unseen)
    return unseen[:count]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--each", type=int, default=30, help="cases of each category")
    parser.add_argument("--journal", type=Path, help="a folder that keeps finished cases")
    options = parser.parse_args()
    os.environ["TOOLBIND_PROMPT_CACHE_MB"] = "0"  # No two cases share their tools.
    models = {
        "plain": PlainPrompt(FALLBACK, max_tokens=400),
        "guided": ChatLocal(FALLBACK, max_tokens=400, stop=[".", "\n"]),  # `stop` only cuts the unscored answers short.
    }
    failures = defaultdict(list)
    for cases in zip(*(sample(options.folder, category, options.each) for category in CATEGORIES), strict=True):
        for category, case in zip(CATEGORIES, cases, strict=True):
            for name, model in models.items():  # In turn, so that the second finds the prompt already read.
                journal = options.journal and options.journal / f"{name}.jsonl"
                [result] = evaluate([case], model=model, journal=journal).results
                failures[name, category].append(result.error or result.failure)
                print(case.id, name, result.error or result.failure or "right", result.detail, flush=True)
    for name in models:
        shares = {category: statistics.mean(not each for each in failures[name, category]) for category in CATEGORIES}
        kinds = Counter(each for category in CATEGORIES for each in failures[name, category])
        low, high = wilson_interval(kinds[None], kinds.total())
        print(f"\n{name}: {statistics.mean(shares.values()):.1%} (95% interval {low:.0%} to {high:.0%})")
        print("  " + ", ".join(f"{category} {share:.0%}" for category, share in shares.items()))
        print("  " + ", ".join(f"{kind} {count}" for kind, count in kinds.items() if kind))


if __name__ == "__main__":
    main()
