"""How many whole jobs a model finishes, at temperature 0.

python -m benchmarks.jobs --model local [--only ledger,date] [--split held_out] [--journal FILE]
python -m benchmarks.jobs --model NAME --base-url http://127.0.0.1:8080/v1 --tool-calling guided
python -m benchmarks.jobs --model NAME --base-url http://127.0.0.1:8080/v1 --langchain
"""

import argparse
import json
import re
import resource
import sys
from functools import partial
from pathlib import Path

from benchmarks.jobs.checks import CHECKS, without
from benchmarks.jobs.suite import SPLITS, play, toolsets
from toolbind import init_chat_model
from toolbind.events import listen
from toolbind.quality.jobs.players import AgentPlayer
from toolbind.quality.reports.wording import span


def parse_options(arguments):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--split", choices=SPLITS, default="practice")
    parser.add_argument("--only", default="", help="toolsets, job ids, tags or languages, with commas between them")
    parser.add_argument("--model", default="local")
    parser.add_argument("--base-url")
    parser.add_argument("--tool-calling", help="guided or prompted; by default the model's own way")
    parser.add_argument("--without", nargs="+", choices=CHECKS, default=[], help="checks of guidance to turn off")
    parser.add_argument("--max-tokens", type=int, default=512, help="of one reply")
    parser.add_argument("--langchain", action="store_true", help="use LangChain's agent; needs langchain-openai")
    parser.add_argument("--server-pid", type=int, help="also print the peak memory of this process (Linux)")
    parser.add_argument("--journal", type=Path, help="keeps finished jobs; name a new one after changing the code")
    parser.add_argument("--html", type=Path, help="write the report as a page")
    parser.add_argument("--json", type=Path, help="write the report, with every message")
    options = parser.parse_args(arguments)
    if options.langchain and (not options.base_url or options.tool_calling):
        parser.error("--langchain needs --base-url, and takes no --tool-calling")
    if options.split == "held_out" and (options.html or options.json or options.only not in ("", "zh", "en")):
        parser.error("held-out jobs are only counted: no --html or --json, and --only takes zh or en")
    return options


def player_maker(options):
    if options.langchain:
        from benchmarks.jobs.langchain_player import LangChainPlayer

        return partial(LangChainPlayer, model=options.model, base_url=options.base_url, max_tokens=options.max_tokens)
    given = {name: value for name in ("base_url", "tool_calling") if (value := getattr(options, name))}
    model = init_chat_model(options.model, temperature=0, max_tokens=options.max_tokens, **given)
    return partial(AgentPlayer, model=model)


def show_progress(event):
    if event.type == "progress":
        print(f"{event.data['task']}: {event.data['done']} of {event.data['total']}", file=sys.stderr, flush=True)


def show_scores(scores):
    for name, score in scores.items():
        right = f"{score['passed']}/{score['total']}"
        print(f"  {name:<12}{right:>6}{score['accuracy']:>6.0%}  ({span(score['interval'])})")


def show_memory(server_pid):
    unit = 1 if sys.platform == "darwin" else 1024
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9:.2f} GB")
    if server_pid:
        status = Path(f"/proc/{server_pid}/status").read_text(encoding="utf-8")
        kilobytes = int(re.search(r"VmHWM:\s*(\d+)", status)[1])
        print(f"Peak memory of the server: {kilobytes * 1024 / 1e9:.2f} GB")


def main(arguments=None):
    options = parse_options(arguments)
    chosen = toolsets(options.split, [name for name in options.only.split(",") if name])
    with listen(show_progress), without(options.without):
        report = play(chosen, player_maker(options), options.journal)
    if options.split == "practice":
        print(report, "\n\nBy tag:")
        show_scores(report.by_tag)
    print(f"\n{report.model} on {options.split}: {report.passed} of {len(report.scored)} ({span(report.interval)})")
    show_scores(report.by_language)
    print(f"Unasked or made-up writes: {report.unasked_writes}")
    print(f"Provider errors, not counted: {report.errors}. From the journal: {report.resumed}.")
    print(f"Seconds for a job: median {report.latency['median']:.1f}, 95th percentile {report.latency['p95']:.1f}")
    show_memory(options.server_pid)
    if options.html:
        options.html.write_text(report.to_html(), encoding="utf-8")
    if options.json:
        options.json.write_text(json.dumps(report.to_dict(), ensure_ascii=False, indent=1), encoding="utf-8")


if __name__ == "__main__":
    main()
