"""toolbind beside its peers. Run `python -m benchmarks.peers`; docs/performance.md gives the method."""
