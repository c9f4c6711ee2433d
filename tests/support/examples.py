"""Starting an example as its README says, in a process of its own and away from any .env file."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(name, *arguments, env=None):
    command = [sys.executable, EXAMPLES / name / "main.py", *arguments]
    environment = {**os.environ, "PYTHONUTF8": "1", **(env or {})}
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
