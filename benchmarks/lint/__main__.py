"""Lint's false alarms and true findings, on tools that its rules were not fitted to: python -m benchmarks.lint"""

from pathlib import Path

from tests.support.lint_corpus import read_corpus, rules_of
from toolbind.quality.linting.reading import is_chinese


def main():
    corpus = read_corpus(Path(__file__).with_name("set_aside.txt"))
    clean = corpus.pop("clean")
    for language, chinese in (("English", False), ("Chinese", True)):
        alarms = [bool(rules_of(line)) for line in clean if is_chinese(line) == chinese]
        faulty = [(rule, line) for rule, lines in corpus.items() for line in lines if is_chinese(line) == chinese]
        found = [rule in rules_of(line) for rule, line in faulty]
        print(f"{language}: false alarms on {sum(alarms)} of {len(alarms)}; found {sum(found)} of {len(found)} faults")


if __name__ == "__main__":
    main()
