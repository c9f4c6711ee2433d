"""What is promised for good: names, signatures, commands, flags and routes.

Lines may be added to public_api.txt, and a signature may gain optional parameters; nothing else may change.
To write the file anew: python -m tests.test_public_api
"""

import inspect
import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import toolbind.integrations
from toolbind.cli.commands import COMMANDS, load_command
from toolbind.models.remote.providers import USER_FIELDS
from toolbind.tools.base import _OPTIONS as TOOL_OPTIONS
from toolbind.web.app import ROUTES

PINNED = Path(__file__).with_name("public_api.txt")
INTEGRATIONS = [module.name for module in pkgutil.iter_modules(toolbind.integrations.__path__) if module.name[0] != "_"]
MODULES = [
    "toolbind",
    *(f"toolbind.{name}" for name in ("middleware", "quality", "testing", "toolkit", "types")),
    *(f"toolbind.integrations.{name}" for name in INTEGRATIONS),
]
# Methods by which toolbind's own parts call each other.
BETWEEN_LAYERS = {
    *("complete", "acomplete", "documented_parameters", "is_async"),
    "checked_kwargs",
    *(
        "append",
        "lock",
        "read",
        "awrap_model_call",
        "awrap_tool_call",
        "abefore_model",
        "with_options",
        "needs_results",
    ),
}


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("toolbind")


def signature(function):
    """Without annotations, whose spelling is no promise."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name not in ("self", "cls")]
    return re.sub(r"=<[^>]*>", "=...", str(inspect.Signature(bare)))


def members(kind, seen):
    """Each method once, under the first public class that has it."""
    for name in sorted(set(dir(kind)) - BETWEEN_LAYERS):
        origin = next(base for base in reversed(kind.__mro__) if name in vars(base))
        if name[0] != "_" and is_ours(origin) and (origin, name) not in seen:
            seen.add((origin, name))
            if isinstance(member := getattr(kind, name), property):
                yield f"    .{name}"
            elif inspect.isfunction(member) or inspect.ismethod(member):
                yield f"    .{name}{signature(member)}"


def names():
    seen = set()
    for module in map(import_module, MODULES):
        for name in sorted(module.__all__):
            thing, label = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isclass(thing):
                yield label + (signature(thing.__init__) if is_ours(thing.__init__) else "")
                yield from members(thing, seen)
            elif isinstance(thing, toolbind.Tool):
                yield f"{label}: tool({', '.join(thing.args)})"
            else:
                yield label + (signature(thing) if inspect.isfunction(thing) else "")


def keywords():
    """What the signatures above take as `**options` or `**fields`."""
    yield f"options of a tool: {' '.join(sorted(TOOL_OPTIONS))}"
    for model in (toolbind.ChatOpenAI, toolbind.ChatLocal):
        yield f"options of {model.__name__}: {' '.join(sorted(model.option_names))}"
    yield f"fields of register_provider: {' '.join(sorted(USER_FIELDS))}"


def flags(label, command):
    words = [
        "/".join(each.opts + each.secondary_opts) if each.param_type_name == "option" else each.name.upper()
        for each in command.params
    ]
    yield " ".join([label, *words])
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags(f"{label} {name}", inner)


def surface():
    commands = [line for name in COMMANDS for line in flags(f"toolbind {name}", load_command(name))]
    return [*names(), *keywords(), *commands, *(f"{method} {path}" for method, path, _ in ROUTES)]


def test_the_public_surface_is_pinned():
    assert surface() == PINNED.read_text(encoding="utf-8").splitlines()


def test_the_table_of_imports_is_true():
    page = (PINNED.parent.parent / "docs" / "migration.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\|.*\|(.*)\| `(toolbind[\w.]*)` \|$", page, re.MULTILINE)
    assert rows
    for listed, module in rows:
        assert set(re.findall(r"`(\w+)`", listed)) <= set(import_module(module).__all__)


def test_a_plain_agent_loads_no_heavy_package():
    program = """
import sys
from toolbind import ChatOpenAI, create_agent, tool
@tool
def add(a: int, b: int = 1) -> int:
    "Add."
    return a + b
create_agent(ChatOpenAI(model="m", api_key="k"), [add])
print(add.invoke({"a": 1}), *{"pydantic", "typer", "rich", "jsonschema_rs", "sqlite3"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout.split() == [b"2"]


if __name__ == "__main__":
    PINNED.write_text("\n".join(surface()) + "\n", encoding="utf-8")
