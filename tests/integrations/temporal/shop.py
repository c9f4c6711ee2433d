"""A made-up agent for workers in processes of their own. Each call is noted in the file that LEDGER names."""

import os
import time
from pathlib import Path

from toolbind import ToolMessage, ToolRuntime, create_agent, tool
from toolbind.testing import ScriptedModel

LEDGER = Path(os.environ["LEDGER"])


def note(name, runtime):
    with LEDGER.open("a", encoding="utf-8") as ledger:
        ledger.write(f"{name} {runtime.idempotency_key} {os.getpid()}\n")
    while name != "greet" and not LEDGER.with_suffix(".go").exists():
        time.sleep(0.05)
    return f"{name} done"


@tool
def greet(runtime: ToolRuntime):
    """Finishes at once."""
    return note("greet", runtime)


@tool
def pay(runtime: ToolRuntime):
    """Waits for the test."""
    return note("pay", runtime)


@tool(idempotent=True)
def look(runtime: ToolRuntime):
    """Waits for the test, and is safe to repeat."""
    return note("look", runtime)


def reply(messages):
    """The question lists the calls: rounds are parted by ';'."""
    rounds = messages[0].text.split(";")
    done = sum(1 for message in messages if getattr(message, "tool_calls", None))
    if done < len(rounds):
        return [{"name": name} for name in rounds[done].split()]
    return "|".join(message.text for message in messages if isinstance(message, ToolMessage))


agent = create_agent(ScriptedModel(reply), [greet, pay, look])
