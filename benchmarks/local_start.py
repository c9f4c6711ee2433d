"""How much the saved prompt shortens a second `toolbind run`.

python benchmarks/local_start.py
"""

import os
import subprocess
import sys
import tempfile
import time

from toolbind.models.local.sources import FALLBACK, model_file

QUESTIONS = ("What is 175 * 23 + 456?", "What is 98 * 76 - 54?", "现在几点了？", "What day of the week is it?")


def main():
    model = f"local:{model_file(FALLBACK)}"  # Downloaded and converted before any timing.
    times = []
    with tempfile.TemporaryDirectory() as cache:
        for question in QUESTIONS:
            started = time.perf_counter()
            command = [sys.executable, "-m", "toolbind", "run", question, "--model", model, "--no-trace"]
            subprocess.run(command, env={**os.environ, "TOOLBIND_CACHE_DIR": cache}, check=True)
            times.append(time.perf_counter() - started)
            print(f"{times[-1]:.1f} s, {times[-1] / times[0]:.0%} of the first\n", flush=True)


if __name__ == "__main__":
    main()
