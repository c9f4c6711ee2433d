"""The docs' examples run, and their links lead somewhere."""

import ast
import re
import sys
import types
from pathlib import Path

import pytest

import toolbind
from scripts import api_reference

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/README*.md")])
BLOCK = re.compile(r"^```python( no-run)?\n(.*?)^```", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    """A page's blocks share a namespace. A `no-run` block needs a key or a server, so only its imports run."""
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType("page")
    del module.__spec__  # Python 3.15 warns of an empty one when it writes a traceback.
    monkeypatch.setitem(sys.modules, "page", module)
    for no_run, source in BLOCK.findall(page.read_text(encoding="utf-8")):
        tree = ast.parse(source)
        if no_run:
            tree.body = [n for n in tree.body if isinstance(n, ast.ImportFrom) and n.module.startswith("toolbind")]
        exec(compile(tree, page.name, "exec"), {} if no_run else vars(module))


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.real
def test_the_api_reference_can_be_written():
    """Not that the page is current: `.ci/quick` writes it anew."""
    text = api_reference.page()
    assert all(f"### {name}\n" in text for name in toolbind.__all__)
    assert "def create_agent(" in text
