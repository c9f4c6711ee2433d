"""Ask the same questions with unhelpful, well-written and tuned tool descriptions."""

import argparse
import os
import sys
from pathlib import Path

import described
import unhelpful
from dotenv import load_dotenv

from toolbind import ToolbindError, init_chat_model
from toolbind.quality import evaluate, load_cases, tune

CASES = Path(__file__).with_name("cases.yaml")


def tools_of(module):
    return [module.tool_a, module.tool_b, module.tool_c]


def show(title, report):
    low, high = report.interval
    failures = "".join(f"; {kind} {count}" for kind, count in report.failures.items() if count)
    print(f"  {title:<10} {report.passed} of {len(report.scored)} ({low:.0%} to {high:.0%}){failures}", flush=True)


def experiment(model, journal):
    cases = load_cases(CASES)
    print("All cases, with the 95% interval:", flush=True)
    for module in (unhelpful, described):
        show(module.__name__, evaluate(cases, tools_of(module), model=model, journal=journal))

    print("Tuning the unhelpful tools:", flush=True)
    tuning = tune(cases, tools_of(unhelpful), model=model, journal=journal)
    for rewrite in tuning.rewrites:
        print(f"  {rewrite.tool}, {'kept' if rewrite.kept else 'not kept'} ({rewrite.reason}): {rewrite.new}")
    print(f"  {tuning.summary}")

    if tuning.held_out:
        print("The cases that the rewriting never saw:")
        unseen = {result.id for result in tuning.held_out.baseline.results}
        held_out = [case for case in cases if case.id in unseen]
        show("unhelpful", tuning.held_out.baseline)
        show("described", evaluate(held_out, tools_of(described), model=model, journal=journal))
        show("tuned", tuning.held_out.candidate)


def main():
    load_dotenv(".env")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=os.environ.get("TOOLBIND_MODEL") or "local", help="provider:model, or local")
    parser.add_argument("--base-url", help="the address of the model's server")
    parser.add_argument("--journal", help="a file that keeps finished cases, so that none is asked twice")
    options = parser.parse_args()
    try:
        model = init_chat_model(options.model, **({"base_url": options.base_url} if options.base_url else {}))
        experiment(model, options.journal)
    except ToolbindError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
