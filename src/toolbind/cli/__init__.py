"""The `toolbind` command. Each subcommand is one module: it parses, calls the library and prints."""

from toolbind.cli.entry import main

__all__ = ["main"]
