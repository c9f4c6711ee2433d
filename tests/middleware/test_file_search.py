"""Tests that take `lib` also run on the real LangChain."""

import os

import pytest

from tests.support.runs import call
from toolbind import ToolException
from toolbind.middleware import FilesystemFileSearchMiddleware, file_search


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "root"
    files = {"top.py": "foo\n", "src/a.py": "x\nfoo\nfoo foo\n", "src/b.ts": "Foo\n", "src/deep/c.tsx": "foo"}
    for age, (name, text) in enumerate(files.items()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
        os.utime(folder / name, (1e9 + age, 1e9 + age))
    return folder


def test_both_tools_in_an_agent(lib, root):
    expected = [
        (call("glob_search", pattern="*.py"), "/top.py"),
        (call("glob_search", pattern="**/*.py"), "/src/a.py\n/top.py"),
        (call("glob_search", pattern="[a]*.p?", path="/src"), "/src/a.py"),
        (call("glob_search", pattern="*.rs"), "No files found"),
        (call("grep_search", pattern="(?i)^foo$", include="*.{ts,tsx}"), "/src/b.ts\n/src/deep/c.tsx"),
        (
            call("grep_search", pattern="fo+", path="src", include="*.py", output_mode="content"),
            "/src/a.py:2:foo\n/src/a.py:3:foo foo",
        ),
        (call("grep_search", pattern="foo", include="*.py", output_mode="count"), "/src/a.py:2\n/top.py:1"),
        (call("grep_search", pattern="bar"), "No matches found"),
    ]
    model = lib.model([[each for each, _ in expected], "done"])
    state = lib.run(lib.create_agent(model, middleware=[lib.FilesystemFileSearchMiddleware(root_path=str(root))]), "go")
    found = [sorted(message.content.split("\n")) for message in state["messages"][2:-1]]
    assert found == [text.split("\n") for _, text in expected]


@pytest.fixture
def search(root):
    return FilesystemFileSearchMiddleware(root_path=root, max_file_size_mb=0.1)


def test_the_newest_comes_first_and_a_real_path_is_understood(search, root):
    assert search.glob_search("**/*.{py,tsx}") == "/src/deep/c.tsx\n/src/a.py\n/top.py"
    assert search.grep_search("x", path=str(root / "src" / "a.py")) == "/src/a.py"
    assert search.glob_search("*.py", path=str(root)) == "/top.py"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
def test_files_as_people_save_them(search, root, encoding):
    (root / "说明.txt").write_bytes("退货政策\r\n七天之内可以无理由退货\r运费自理".encode(encoding))
    assert search.grep_search("^退货政策$", include="说*", output_mode="content") == "/说明.txt:1:退货政策"
    assert search.grep_search("^运费", output_mode="content") == "/说明.txt:3:运费自理"


def test_nothing_outside_the_root_and_no_secret_is_found(search, root):
    (root.parent / "outside.txt").write_text("token outside", encoding="utf-8")
    (root / "link.txt").symlink_to(root.parent / "outside.txt")
    (root / "up").symlink_to(root.parent)
    (root / ".env").write_text("token=1", encoding="utf-8")
    (root / "alias.txt").symlink_to(root / ".env")
    (root / "app.py").write_text('token = "abcd1234efgh"', encoding="utf-8")
    assert search.grep_search("token", output_mode="content") == '/app.py:1:token = "[hidden]"'
    assert search.grep_search("abcd1") == "No matches found"
    assert search.glob_search("**/*.txt") == "No files found"
    for path in ("..", "/../outside.txt", "/up", "/.env", "/missing", "a\0b"):
        with pytest.raises(ToolException, match="not a folder or file that can be searched"):
            search.grep_search("token", path=path)
    with pytest.raises(ToolException, match="cannot go up"):
        search.glob_search("../*")


def test_what_is_left_out_is_said(search, root, monkeypatch):
    (root / "big.log").write_text("bar\n" * 30_000, encoding="utf-8")
    (root / "image.png").write_bytes(b"bar\0")
    (root / ".cache").mkdir()
    (root / ".cache" / "many").write_text(f"bar{'x' * 900}\n" + "bar\n" * 300, encoding="utf-8")
    assert search.grep_search("bar").split("\n") == [
        "No matches found",
        "[Not searched, unless given as path: /.cache]",
        "[Not searched, larger than 0.1 MB: /big.log]",
    ]
    lines = search.grep_search("bar", path="/.cache", output_mode="content").split("\n")
    assert len(lines) == 201 and lines[0].endswith("[and 403 more characters]") and "first 200" in lines[-1]
    monkeypatch.setattr(file_search, "MAX_SECONDS", -1)
    assert "/big.log and all that follows it" in search.glob_search("*")


def test_a_pattern_cannot_hang_the_search_and_a_bad_one_is_explained(search, root):
    (root / ("a" * 200)).write_text("a" * 5000, encoding="utf-8")
    assert search.grep_search("(a+)+b") == "No matches found"
    assert search.glob_search("*a" * 30 + "b") == "No files found"
    with pytest.raises(ToolException, match="unclosed group"):
        search.grep_search("foo(")
    with pytest.raises(ToolException, match="look-around"):
        search.grep_search("foo(?=x)")
