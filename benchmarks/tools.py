"""CPU time of defining and invoking a tool, beside LangChain's.

Run `python benchmarks/tools.py`. It exits with 1 if `invoke` with plain arguments is under 30 times as fast.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from langchain_core.tools import tool as langchain_tool
from pydantic import BaseModel, Field

from toolbind import tool

TARGET = 30
ARGS = {"city": "北京", "days": 3}
CALL = {"name": "weather", "args": ARGS, "id": "c1", "type": "tool_call"}
FIRST_CALL = """
import time
from {} import tool
tool("add", description="Add.")(lambda a, b: a + b).invoke({{"a": 1, "b": 2}})
print(time.process_time())
"""


class Query(BaseModel):
    city: str
    days: int = Field(1, ge=1)


def weather(city: str, days: int = 1) -> str:
    """The weather in a city."""
    return city


def seconds(work: Callable[[], object]) -> float:
    """The mean over a tenth of a second of CPU time."""
    start, count = time.process_time(), 0
    while (spent := time.process_time() - start) < 0.1:
        for _ in range(50):
            work()
        count += 50
    return spent / count


def first_call(module: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", FIRST_CALL.format(module)]))


def measures(make: Any, module: str) -> dict[str, Callable[[], float]]:
    plain, declared = make(weather), make(args_schema=Query)(weather)
    return {
        "invoke(arguments)": partial(seconds, partial(plain.invoke, ARGS)),
        "invoke(tool call)": partial(seconds, partial(plain.invoke, CALL)),
        "invoke, with a Pydantic args_schema": partial(seconds, partial(declared.invoke, ARGS)),
        'invoke, converting "3" to 3': partial(seconds, partial(plain.invoke, {**ARGS, "days": "3"})),
        "@tool": partial(seconds, partial(make, weather)),
        "start Python, import, define, invoke": partial(first_call, module),
    }


def main() -> int:
    ours, theirs = measures(tool, "toolbind"), measures(langchain_tool, "langchain_core.tools")
    print(f"{'':40}{'toolbind':>14}{'LangChain':>14}")
    ratios = []
    for label in ours:
        rounds = [(ours[label](), theirs[label]()) for _ in range(5)]
        mine, other = map(min, zip(*rounds, strict=True))
        ratios.append(other / mine)
        print(f"{label:40}{mine * 1e6:11.1f} us{other * 1e6:11.1f} us{other / mine:7.1f}x", flush=True)
    return 0 if ratios[0] >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
