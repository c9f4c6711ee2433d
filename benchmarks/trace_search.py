"""How long it takes to find runs among many. Run: python benchmarks/trace_search.py [--runs 100000]

A hundred scripted runs, of two model calls and a tool call each, are recorded and then copied over a year. One in a
hundred fails. The copies have no requests, which no filter reads. Exits with 1 if a search takes a second of CPU.
"""

import argparse
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from toolbind import ToolException, create_agent, tool
from toolbind.store.traces import TraceStore
from toolbind.testing import ScriptedModel

RECORDED = 100
DAY = 86_400
SPAN_COLUMNS = "id, parent, kind, name, started, seconds, failed, input_tokens, output_tokens, input, output"


@tool
def look_up(order: int) -> str:
    """Look an order up."""
    return f"订单 {order}：" + "已发货，预计三天后送达。" * 20


@tool
def refund(order: int) -> str:
    """Refund an order."""
    raise ToolException("仓库已关闭")


def fill(path, runs):
    for order in range(RECORDED):
        call = {"name": "look_up" if order else "refund", "args": {"order": order}}
        agent = create_agent(ScriptedModel([call, "您的订单正在路上。" * 10]), [look_up, refund], trace=path)
        agent.invoke(f"我的订单 {order} 到哪里了？", {"configurable": {"thread_id": f"user-{order}"}})
    TraceStore(path).runs()  # Waits for the recorder.
    copies = runs // RECORDED - 1
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TEMP TABLE runs AS SELECT * FROM toolbind_runs")
        database.execute("CREATE TEMP TABLE spans AS SELECT * FROM toolbind_spans")
        for copy in range(copies, 0, -1):
            values = {"mark": f"{copy:06x}", "age": copy / copies * 365 * DAY}
            database.execute(
                "INSERT INTO toolbind_runs SELECT substr(id, 1, 10) || :mark, name, thread_id, question, answer, "
                "started - :age, ended - :age, reason FROM runs",
                values,
            )
            database.execute(
                f"INSERT INTO toolbind_spans (run, {SPAN_COLUMNS}) "
                f"SELECT substr(run, 1, 10) || :mark, {SPAN_COLUMNS} FROM spans",
                values,
            )


def main(path, runs):
    fill(path, runs)
    store, now = TraceStore(path), time.time()
    [old] = store.runs(until=now - 300 * DAY, limit=1)
    searches = {
        "The newest page": {},
        "A page 300 days back": {"before": old["id"]},
        "Last week's failures of one tool": {
            "tool": "refund",
            "failed": True,
            "since": now - 14 * DAY,
            "until": now - 7 * DAY,
        },
        "A word in 1 run of 100": {"search": "仓库"},
        "A tool that no run called": {"tool": "absent"},
        "Failures of a tool that never failed": {"tool": "look_up", "failed": True},
        "A user with no runs": {"thread_prefix": "nobody"},
        "A word in no run": {"search": "发票"},
    }
    print(f"{runs:,} runs, {path.stat().st_size / 1e6:.0f} MB; CPU time for a page of 50, median of 3")
    slowest = 0
    for name, filters in searches.items():
        times = []
        for _ in range(3):
            started = time.process_time()
            found = store.runs(**{"thread_prefix": "user-", **filters}, limit=50)
            times.append(time.process_time() - started)
        slowest = max(slowest, statistics.median(times))
        print(f"  {name:<40}{statistics.median(times) * 1000:>6.0f} ms  {len(found):>2} found", flush=True)
    return 0 if slowest < 1 else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=100_000)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        status = main(Path(scratch, "traces.db"), parser.parse_args().runs)
    sys.exit(status)
