"""Each contestant's own virtual environment: installing it, weighing it and running a program in it."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]

# A contestant gets these variables and no others: no key, no proxy, no tracing.
_VARIABLES = {
    "PYTHONUTF8": "1",
    "DO_NOT_TRACK": "1",
    "AGNO_TELEMETRY": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


class Entry(NamedTuple):
    module: str
    """Its file in contestants/."""
    requirements: tuple[str, ...]


CONTESTANTS = {
    "toolbind": Entry("toolbind", (f"toolbind @ {ROOT.as_uri()}",)),
    "agno": Entry("agno", ("agno", "openai")),
    "LangChain": Entry("langchain", ("langchain", "langchain-openai")),
    "pydantic-ai": Entry("pydantic_ai", ("pydantic-ai-slim[openai]",)),
    "openai-agents": Entry("openai_agents", ("openai-agents",)),
    "OpenAI SDK loop": Entry("openai_sdk", ("openai",)),
    "httpx2 loop": Entry("httpx2", ("httpx2",)),
    "socket loop": Entry("sockets", ()),
}


class Finished(NamedTuple):
    output: str
    seconds: float
    megabytes: float


class Environment:
    def __init__(self, entry: Entry, cache: Path) -> None:
        self.module, self._requirements = entry
        self._version = "python{}.{}".format(*sys.version_info)
        self._folder = cache / self._version / self.module
        self._packages = self._folder / "lib" / self._version / "site-packages"

    def install(self) -> None:
        """A peer stays at the version that was first installed. toolbind is built anew from its tree."""
        if (uv := shutil.which("uv")) is None:
            raise SystemExit("The benchmark installs the peers with uv. Run: pip install uv")
        if not self._packages.exists():
            subprocess.run([uv, "venv", "-q", "--python", sys.executable, self._folder], check=True)
        if not self._requirements:
            return
        options = ["--exact", "--compile-bytecode", "--reinstall-package", "toolbind", "--python", self._folder]
        subprocess.run([uv, "pip", "install", "-q", *options, *self._requirements], check=True)

    def footprint(self) -> dict[str, float]:
        size = sum(path.stat().st_size for path in self._packages.rglob("*") if path.is_file())
        return {"packages": len(list(self._packages.glob("*.dist-info"))), "size": size / 1e6}

    def versions(self) -> list[str]:
        names = [requirement.split()[0].partition("[")[0] for requirement in self._requirements]
        installed = {package.name: package.version for package in distributions(path=[str(self._packages)])}
        return [f"{name} {installed[name]}" for name in names]

    def run(self, program: str, *arguments: str) -> Finished:
        command = [str(self._folder / "bin" / program), *arguments]
        variables = {**_VARIABLES, "HOME": str(self._folder)}
        with subprocess.Popen(command, cwd=ROOT, env=variables, stdout=subprocess.PIPE, encoding="utf-8") as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"This failed: {' '.join(command)}\n{output}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Finished(output, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)
