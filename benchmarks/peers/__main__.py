"""Measure toolbind beside its peers. A full run also redraws the chart."""

import argparse
import platform
import sys
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.peers.chart import chart
from benchmarks.peers.environments import CONTESTANTS, ROOT, Entry, Environment
from benchmarks.peers.measuring import measure
from benchmarks.peers.report import tables
from benchmarks.peers.rows import OTHER_VERSION, ROWS

CHART = ROOT / "docs" / "images" / "speed.svg"


def read_options() -> argparse.Namespace:
    modules = [entry.module for entry in CONTESTANTS.values()]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=modules, metavar="NAME", help=f"of: {', '.join(modules)}")
    parser.add_argument("--rows", nargs="+", choices=ROWS, metavar="ROW", help=f"of: {', '.join(ROWS)}")
    parser.add_argument("--beside", type=Path, metavar="TREE", help="another checkout of toolbind to measure too")
    parser.add_argument("--rounds", type=int, default=7, help="samples of each figure (default: %(default)s)")
    cache = user_cache_path("toolbind-benchmark")
    parser.add_argument("--cache", type=Path, default=cache, help="where the environments are (default: %(default)s)")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    return options


def main() -> None:
    options = read_options()
    environments = {
        name: Environment(entry, options.cache.resolve())
        for name, entry in CONTESTANTS.items()
        if not options.only or entry.module in options.only
    }
    if options.beside:
        entry = Entry("toolbind", (f"toolbind @ {options.beside.resolve().as_uri()}",))
        environments[OTHER_VERSION] = Environment(entry, options.cache.resolve() / "beside")
    for name, environment in environments.items():
        print(f"Installing {name}", file=sys.stderr)
        environment.install()
    figures = measure(environments, [row for row in ROWS if not options.rows or row in options.rows], options.rounds)

    versions = dict.fromkeys(version for environment in environments.values() for version in environment.versions())
    print(f"\nPython {platform.python_version()} on {platform.system()}; {', '.join(versions)}")
    print(*tables(figures), sep="\n\n", end="\n\n")
    if not (options.only or options.rows or options.beside):
        CHART.write_text(chart(figures), encoding="utf-8")
        print(f"Wrote {CHART.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
