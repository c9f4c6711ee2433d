import sys

import pytest

from toolbind import ConfigurationError
from toolbind.tools.loading import load_object, load_tools

HEAD = "from toolbind import BaseTool, tool\n"


def source(*names):
    return HEAD + "".join(f'@tool\ndef {name}(a: int):\n    "查询。"\n    return a\n' for name in names)


def names(target):
    return [each.name for each in load_tools(target)]


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    before = set(sys.modules)
    yield write
    for name in set(sys.modules) - before:
        if str(tmp_path) in str(getattr(sys.modules[name], "__dict__", {}).get("__spec__")):
            del sys.modules[name]


@pytest.mark.parametrize("name", ["mine.py", "我的 工具.py", "01-tools.v2.py", "json.py", "TOOLS.PY"])
def test_a_file_under_any_name(write, name):
    path = write(name, "\ufeff" + source("one", "two").replace("\n", "\r\n") + "if __name__ == '__main__': 1 / 0")
    assert names(name) == names(path) == ["one", "two"]
    assert names(f"{name}:two") == ["two"]
    assert hasattr(sys.modules["json"], "loads")


def test_tools_in_lists_and_subclasses_count_once(write):
    subclass = (
        'class {}(BaseTool):\n    name: str = "{}"\n    description: str = "D."\n    {}\n    def _run(self): pass\n'
    )
    classes = [("Free", "free", ""), ("Made", "made", ""), ("Needy", "needy", "key: str")]
    write("mine.py", source("one") + "".join(subclass.format(*each) for each in classes) + "tools = [one, Made()]")
    assert names("mine.py") == ["one", "made", "free"]
    assert names("mine.py:tools") == ["one", "made"]
    assert names("mine.py:Free") == ["free"]


def test_a_file_with_no_tools_offers_its_documented_functions(write):
    write("mine.py", 'from os.path import join\ndef one(): "D."\ndef bare(): pass\ndef _own(): "D."\ndef main(): "D."')
    assert names("mine.py") == ["one"]


def test_a_folder_whose_files_import_each_other(write):
    write("kit/first.py", source("one"))
    write("kit/second.py", "from first import one\n" + source("two"))
    for skipped in ("test_first.py", "_draft.py", "._first.py", "notes.txt"):
        write(f"kit/{skipped}", "1 / 0")
    assert names("kit") == ["one", "two"]


def test_a_module_in_a_package(write):
    write("shop/__init__.py", "")
    write("shop/rates.py", "RATE = 2")
    write("shop/orders.py", "from .rates import RATE\n" + source("one"))
    assert load_tools("shop.orders") == load_tools("shop/orders.py") == load_tools("shop")
    assert load_object("shop.orders:RATE") == 2


@pytest.mark.parametrize(
    ("text", "target", "says"),
    [
        ("", "other.py", "There is no file or folder other.py"),
        ("", "other", "There is no file, folder or module called other"),
        ("", "mine.py", "There is no tool in mine.py. Put @tool"),
        (source("one"), "mine.py:two", "There is no 'two' in mine.py. It has: .*one"),
        ("\nimport absent_package", "mine", "mine.py, line 2: ModuleNotFoundError"),
        ("\ndef broken(:", "mine.py", "SyntaxError.*line 2"),
        ("raise SystemExit(1)", "mine.py", "__main__"),
        ("x = '查询'".encode("gbk"), "mine.py", "(?i)utf-8"),
        (source("one") + "two = tool('one')(one.func)", "mine.py", "Two tools are called 'one'"),
    ],
    ids=lambda value: ascii(value)[-20:],
)
def test_errors_say_what_is_wrong_and_where(write, text, target, says):
    write("mine.py", text)
    with pytest.raises(ConfigurationError, match=says):
        load_tools(target)
