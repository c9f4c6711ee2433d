"""Write docs/api.md from the source: python -m scripts.api_reference"""

import ast
import inspect
import subprocess
import sys
import textwrap
from importlib import import_module
from pathlib import Path

import toolbind
from tests.test_public_api import BETWEEN_LAYERS, MODULES, is_ours

ROOT = Path(__file__).parent.parent
OPENING = """# API reference

Every public name, with its signature and docstring. A class shows its own members; its bases have the rest.
This page is generated: edit the source, and run `python -m scripts.api_reference`.
"""


def page():
    seen = set()
    index = " · ".join(f"[`{name}`](#{name.replace('.', '')})" for name in MODULES)
    parts = [OPENING, f"{index}\n"]
    for module in map(import_module, MODULES):
        parts.append(f"## {module.__name__}\n")
        for name in sorted(module.__all__, key=str.lower):
            parts.append(f"### {name}\n\n{entry(name, getattr(module, name), seen)}\n")
    return "\n".join(parts)


def entry(name, thing, seen):
    if isinstance(thing, toolbind.Tool):
        return f"A tool that takes `{', '.join(thing.args)}`. {thing.description}"
    if not (inspect.isclass(thing) or inspect.isfunction(thing)) or not is_ours(thing):
        return f"```py\n{name} = {thing!r}\n```"
    if thing in seen or name != thing.__name__:
        return f"The same as [`{thing.__name__}`](#{thing.__name__.lower()})."
    seen.add(thing)
    return f"```py\n{ast.unparse(class_outline(thing) if inspect.isclass(thing) else outline(source_of(thing)))}\n```"


def is_public(kind):
    return any(kind.__name__ in import_module(name).__all__ for name in MODULES)


def source_of(thing):
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def outline(function):
    docstring = ast.get_docstring(function)
    function.body = function.body[:1] if docstring else [ast.Expr(ast.Constant(...))]
    return function


def class_outline(kind):
    """A base that cannot be imported lends its members to the class, and is not named."""
    node, members, public_bases = source_of(kind), {}, []
    for base in kind.__mro__:
        if base is not kind and (not is_ours(base) or is_public(base)):
            public_bases.append(base)
        elif not any(issubclass(shown, base) for shown in public_bases):
            members = members | {name: lines for name, lines in members_of(source_of(base)) if name not in members}
    nearest = [base for base in public_bases if not any(base in other.__mro__[1:] for other in public_bases)]
    node.bases = [ast.Name(base.__name__) for base in nearest if base.__name__ not in ("object", "Generic", "ABC")]
    docstring = node.body[:1] if ast.get_docstring(node) else []
    node.body = [*docstring, *(line for lines in members.values() for line in lines)] or [ast.Expr(ast.Constant(...))]
    node.decorator_list = []
    return node


def members_of(node):
    is_protocol = any(ast.unparse(base).startswith("Protocol") for base in node.bases)  # A user implements all of it.
    hidden = set() if is_protocol else BETWEEN_LAYERS

    def is_shown(name):
        return name[0] != "_" and name not in hidden

    for line, following in zip(node.body, [*node.body[1:], None], strict=True):
        if isinstance(line, ast.FunctionDef | ast.AsyncFunctionDef):
            is_variant = any(ast.unparse(each).endswith(("overload", ".setter")) for each in line.decorator_list)
            if not is_variant and (line.name in ("__init__", "__call__") or is_shown(line.name)):
                yield line.name, [outline(line)]
        elif isinstance(line, ast.AnnAssign) and is_shown(name := ast.unparse(line.target)):
            has_docstring = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            yield name, [line, following] if has_docstring else [line]


def formatted(text):
    """Ruff breaks the long signatures inside the page's code blocks."""
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", "api.md"]
    return subprocess.run(command, input=text, cwd=ROOT, capture_output=True, encoding="utf-8", check=True).stdout


if __name__ == "__main__":
    (ROOT / "docs" / "api.md").write_text(formatted(page()), encoding="utf-8", newline="\n")
