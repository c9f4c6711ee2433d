"""The command line on a pseudo-terminal of its own, where Ctrl-C is a key."""

import os
import select
import subprocess
import sys

_LAUNCH = """
import os
os.login_tty(os.dup(0))
from toolbind.cli import main
main()
"""
CTRL_C, CTRL_D = "\x03", "\x04"


class Terminal:
    def __init__(self, *arguments, patience=30):
        self._keyboard, device = os.openpty()
        command = [sys.executable, "-c", _LAUNCH, *map(str, arguments)]
        env = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
        self.process = subprocess.Popen(command, stdin=device, stdout=device, stderr=device, env=env)
        self._device = device  # Held open, so that the last output can still be read after the exit.
        self._patience = patience
        self._seen = 0
        self.screen = b""

    def wait_for(self, text):
        """Read until `text` appears, after what was last waited for."""
        while (found := self.screen.find(text.encode(), self._seen)) < 0:
            assert select.select([self._keyboard], [], [], self._patience)[0], f"No {text!r} in {self.screen!r}"
            self.screen += os.read(self._keyboard, 65536)
        self._seen = found + len(text.encode())

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    def exit_status(self):
        return self.process.wait(self._patience)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)
        os.close(self._device)
