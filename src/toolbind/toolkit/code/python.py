"""A Python interpreter in a sandbox."""

from typing import Any, ClassVar

from toolbind.toolkit.ready import ReadyTool, check_count, check_timeout
from toolbind.tools import ToolRuntime


class PythonREPLTool(ReadyTool):
    """Runs a subset of Python in pydantic-monty, with no files or network."""

    name = "Python_REPL"
    description = (
        "Use to run code for loops, data or text work. It is a subset of Python with no third-party packages, files or "
        "network. Variables last through the conversation. Returns what was printed and the last expression."
    )
    idempotent = False
    shares = "python"
    other_spellings: ClassVar = {"query": "code"}

    def __init__(
        self,
        *,
        timeout: float = 10,
        max_memory: int = 256 * 2**20,
        max_output_chars: int = 10_000,
        max_conversations: int = 256,
        sanitize_input: bool = True,
        **options: Any,
    ) -> None:
        from toolbind.toolkit.code.sandbox import Sandbox

        super().__init__(**options)
        self.sanitize_input = sanitize_input
        self._sandbox = Sandbox(
            seconds=check_timeout(timeout),
            max_memory=check_count("max_memory", max_memory),
            max_output_chars=check_count("max_output_chars", max_output_chars),
            max_conversations=check_count("max_conversations", max_conversations),
        )

    def _run(self, code: str, runtime: ToolRuntime | None = None) -> str:
        """
        Args:
            code: Python source, e.g. print(sum(range(10)))
        """
        from toolbind._internal.sandbox import read_code

        return self._sandbox.run(read_code(code, unfence=self.sanitize_input), _conversation_of(runtime))


def _conversation_of(runtime: ToolRuntime | None) -> str:
    """Outside an agent, the config's thread_id if there is one; else all calls to this tool object are one."""
    if runtime is None:
        return ""
    return runtime.conversation_id or str((runtime.config or {}).get("configurable", {}).get("thread_id", ""))
