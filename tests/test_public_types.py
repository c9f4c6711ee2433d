"""What users' editors and type checkers see."""

import ast
import inspect
import re
import sys
from importlib import import_module
from pathlib import Path

import pytest

import toolbind
from tests.test_public_api import BETWEEN_LAYERS, MODULES, is_ours

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "tests" / "samples" / "typed_program.py"
BARE_NAME = re.compile(r"(?<![\w.])[A-Z]\w+")
ONLY_RETURNED = ("Agent", "ServerTools")
PUBLIC = {name: getattr(module, name) for module in map(import_module, MODULES) for name in module.__all__}


def public_functions():
    for name, thing in PUBLIC.items():
        if inspect.isfunction(thing):
            yield name, thing
        elif inspect.isclass(thing):
            for member in set(dir(thing)) - BETWEEN_LAYERS - ({"__init__"} if name in ONLY_RETURNED else set()):
                function = inspect.getattr_static(thing, member, None)
                function = getattr(function, "fget", None) or getattr(function, "__func__", function)
                if (member == "__init__" or member[0] != "_") and inspect.isfunction(function) and is_ours(function):
                    yield f"{name}.{member}", function


def classes_and_aliases():
    """By name, which is unique in the package."""
    classes, aliases = set(), {}
    for path in Path(toolbind.__file__).parent.rglob("*.py"):
        for node in ast.parse(path.read_bytes()).body:
            match node:
                case ast.ClassDef(name=name):
                    classes.add(name)
                case ast.Assign(targets=[ast.Name(id=name)]) if name[0].isupper() and not name.isupper():
                    aliases[name] = ast.unparse(node.value)
    return classes, aliases


def written(annotation):
    return re.sub(r"toolbind[\w.]*\.", "", str(annotation))


def others_names(module):
    """What a module imports from other libraries."""
    nodes = ast.walk(ast.parse(inspect.getsource(sys.modules[module])))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and not node.module.startswith("toolbind")]
    return {alias.name for node in imports for alias in node.names}


def test_every_class_in_a_public_signature_is_public():
    classes, aliases = classes_and_aliases()
    hidden = {}
    for label, function in public_functions():
        names = BARE_NAME.findall(" ".join(map(written, function.__annotations__.values())))
        for name in names:
            names += set(BARE_NAME.findall(aliases.get(name, ""))) - set(names)
            if name in classes and name not in PUBLIC and name not in others_names(function.__module__):
                hidden.setdefault(name, label)
    assert hidden == {}


def test_the_docs_show_every_public_name():
    pages = [*ROOT.glob("README*.md"), *(page for page in ROOT.glob("docs/*.md") if page.name != "api.md")]
    shown = set(re.findall(r"\w+", " ".join(page.read_text(encoding="utf-8") for page in pages), re.ASCII))
    assert sorted(PUBLIC.keys() - shown) == []


@pytest.mark.real
def test_mypy_passes_right_code_and_refuses_each_mistake():
    """In strict mode a `type: ignore` that is not needed is an error, so each marked line must fail as it says."""
    from mypy import api

    report, _, status = api.run(["--strict", "--python-executable", sys.executable, str(SAMPLE)])
    assert status == 0, report
