"""The package's shape: no import circles, one meaning for each type's name, and folders that fit in a glance."""

import ast
import tomllib
from collections import defaultdict
from fnmatch import fnmatch
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import grimp

import toolbind

PACKAGE = Path(toolbind.__file__).parent
MOST_FILES = 19


def imports_of(package):
    """Those inside functions count too. Those that only a type checker reads do not."""
    graph = grimp.build_graph(package, exclude_type_checking_imports=True, cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}


def without_listed_exceptions(imports):
    """pyproject.toml lists the few conveniences that reach up to a higher layer, such as `Tool.to_langchain`."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
    listed = project["tool"]["importlinter"]["contracts"][0]["ignored_imports"]
    return {
        module: {other for other in others if not any(fnmatch(f"{module} -> {other}", line) for line in listed)}
        for module, others in imports.items()
    }


def circle_in(imports):
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return None


def type_names(source):
    """Classes and aliases. Private ones stay inside their module, and a type variable means nothing by itself."""
    for node in ast.parse(source).body:
        match node:
            case ast.ClassDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(ast.Name(id=name)):
                if name[0].isupper() and not name.isupper():
                    yield name


def names_used_twice(sources):
    homes = defaultdict(list)
    for place, source in sources.items():
        for name in set(type_names(source)):
            homes[name].append(place)
    return {name: places for name, places in homes.items() if len(places) > 1}


def test_no_import_circle():
    assert circle_in(without_listed_exceptions(imports_of("toolbind"))) is None


def test_no_type_name_has_two_meanings():
    sources = {str(path.relative_to(PACKAGE)): path.read_bytes() for path in PACKAGE.rglob("*.py")}
    assert names_used_twice(sources) == {}


def test_no_folder_is_too_full_and_no_private_module_is_loose():
    folders = [path.parent for path in PACKAGE.rglob("__init__.py")]
    assert [folder for folder in folders if len(list(folder.glob("*.py"))) > MOST_FILES] == []
    assert list(PACKAGE.glob("_[a-z]*.py")) == []


def test_the_checks_find_what_they_look_for(tmp_path, monkeypatch):
    (tmp_path / "circular").mkdir()
    for name, source in {"__init__": "", "a": "import circular.b", "b": "def f(): import circular.a"}.items():
        (tmp_path / "circular" / f"{name}.py").write_text(source, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    assert set(circle_in(imports_of("circular"))) == {"circular.a", "circular.b"}
    assert names_used_twice({"a": "class Row: ...\nT = 1", "b": "Row = list[str]\nT = 1"}) == {"Row": ["a", "b"]}
