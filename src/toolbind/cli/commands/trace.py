"""`toolbind trace`: list, show, count and prune recorded runs."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Context, Option, Typer

from toolbind.cli.display.terminal import console, plain, print_json, say
from toolbind.cli.display.trace_views import model_spans, run_table, run_tree, stats_table
from toolbind.cli.options import AsJson
from toolbind.errors import ConfigurationError
from toolbind.store.traces import TraceStore

_UNITS = {"m": timedelta(minutes=1), "h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_DAYS_AGO = {"today": 0, "今天": 0, "yesterday": 1, "昨天": 1}

app = Typer()
TraceFile = Annotated[
    Path | None,
    Option("--file", metavar="PATH", exists=True, dir_okay=False, help="A trace file other than the user's own."),
]


@app.callback(invoke_without_command=True)
def list_runs(
    context: Context,
    tool: Annotated[str | None, Option(metavar="NAME", help="Only runs that called this tool.")] = None,
    failed: Annotated[bool, Option("--failed", help="Only runs in which something failed.")] = False,
    outcome: Annotated[
        str | None, Option(metavar="WORD", help="Only runs that ended so: failed, answer, paused, cancelled, ...")
    ] = None,
    since: Annotated[str | None, Option(metavar="TIME", help="From a day or time, such as 2026-12-21 or 7d.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Up to this time, or to the end of this day.")] = None,
    search: Annotated[
        str, Option("--search", "-s", metavar="WORDS", help="In the question, the answer, a call or an error.")
    ] = "",
    thread: Annotated[str | None, Option(metavar="NAME", help="Only runs on this thread.")] = None,
    limit: Annotated[int, Option("--limit", "-n", min=1, max=1_000_000, help="How many to list.")] = 20,
    before: Annotated[str | None, Option(metavar="ID", help="The next page: runs older than this one.")] = None,
    as_json: AsJson = False,
    file: TraceFile = None,
) -> None:
    """List recorded runs, newest first."""
    is_filtered = any((tool, failed, outcome, since, until, search, thread, before))
    if context.invoked_subcommand:
        if is_filtered or as_json or file:
            raise BadParameter(f"options go after the word {context.invoked_subcommand!r}.")
        return
    store = TraceStore(file)
    runs = store.runs(
        tool=tool,
        failed=failed or None,
        outcome=outcome and outcome.lower(),
        since=_period(since)[0].timestamp() if since else None,
        until=_period(until)[1].timestamp() if until else None,
        search=search,
        thread_id=thread,
        before=before,
        limit=limit + 1,
    )
    if as_json:
        print_json(runs[:limit])
    elif runs:
        console().print(run_table(runs[:limit]))
        if len(runs) > limit:
            say(f"For older runs: --before {runs[limit - 1]['id']}", "dim")
    else:
        say("No recorded run matches." if is_filtered else f"No run is recorded in {store.path} yet.")


def _period(text: str) -> tuple[datetime, datetime]:
    """Where the local day or moment that `text` names starts and ends."""
    text = text.strip()
    try:
        if day := _day(text.lower()):
            return day, day + _UNITS["d"]
        if age := re.fullmatch(r"(\d+) ?([mhdw])", text.lower()):
            moment = (datetime.now() - int(age[1]) * _UNITS[age[2]]).astimezone()
        else:
            moment = datetime.fromisoformat(text.replace("/", "-")).astimezone()
    except (ValueError, OverflowError):
        raise ConfigurationError(
            f'{text!r} is no time. Give a day (2026-12-21, today), a time ("2026-12-21 14:30") or an age (12h, 7d).'
        ) from None
    return moment, moment


def _day(text: str) -> datetime | None:
    if text in _DAYS_AGO:
        return datetime.combine(date.today() - timedelta(_DAYS_AGO[text]), datetime.min.time())
    if parts := re.fullmatch(r"([12]\d{3})(?:[-/.年](\d\d?)[-/.月](\d\d?)日?|(\d\d)(\d\d))", text):
        year, month, day = (int(part) for part in parts.groups() if part)
        return datetime(year, month, day)
    return None


@app.command()
def show(
    run_id: Annotated[
        str | None, Argument(metavar="[ID]", help="A run's id, or its start. Default: the latest.")
    ] = None,
    full: Annotated[bool, Option("--full", help="Whole texts, tool schemas, raw replies and tracebacks.")] = False,
    request: Annotated[int | None, Option(metavar="N", min=1, help="Print the Nth model call's exact request.")] = None,
    as_json: AsJson = False,
    file: TraceFile = None,
) -> None:
    """Draw one run as a tree."""
    store = TraceStore(file)
    run = store.get(run_id, requests=as_json and request is None)
    if request is not None:
        calls = list(model_spans(run))
        if request > len(calls):
            raise ConfigurationError(f"This run made {len(calls)} model call(s), so it has no request {request}.")
        for text in dict.fromkeys(store.request_texts(run["id"], calls[request - 1]["id"])):
            print(plain(text))
    elif as_json:
        print_json(run)
    else:
        console().print(run_tree(run, full=full))


@app.command()
def stats(as_json: AsJson = False, file: TraceFile = None) -> None:
    """Count calls, errors, repairs and latency for each tool."""
    rows = TraceStore(file).stats()
    if as_json:
        print_json(rows)
    elif rows:
        console().print(stats_table(rows))
    else:
        say("No tool call is recorded yet.")


@app.command()
def prune(
    older_than: Annotated[float | None, Option(metavar="DAYS", min=0, help="Delete runs older than this.")] = None,
    keep: Annotated[int | None, Option(metavar="N", min=0, max=10**12, help="Keep the newest N runs.")] = None,
    thread: Annotated[str | None, Option(metavar="NAME", help="Delete the runs of this thread.")] = None,
    everything: Annotated[bool, Option("--all", help="Delete every run.")] = False,
    file: TraceFile = None,
) -> None:
    """Delete recorded runs, and give their space back."""
    by_age = older_than is not None or keep is not None
    if [by_age, thread is not None, everything].count(True) != 1:
        raise ConfigurationError(
            "Say which runs to delete: --older-than DAYS, --keep N or both, or else --thread NAME or --all."
        )
    store = TraceStore(file)
    deleted = store.prune(older_than_days=older_than, keep=keep) if thread is None else store.delete_thread(thread)
    print(f"Deleted {deleted} run(s).")
