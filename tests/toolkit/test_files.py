import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from toolbind.errors import ConfigurationError, ToolArgumentError
from toolbind.toolkit import ListDirectoryTool, ReadFileTool, WriteFileTool

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links, pipes and modes")


@pytest.fixture
def root(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work-private").mkdir()
    (tmp_path / "work-private" / "secret.txt").write_bytes(b"secret")
    return tmp_path / "work"


@pytest.fixture
def read(root):
    return ReadFileTool(base_path=str(root))


@pytest.fixture
def write(root):
    return WriteFileTool(root_dir=root)


@pytest.fixture
def listing(root):
    return ListDirectoryTool(root_dir=root)


@pytest.mark.parametrize("text", ["你好\r\n  world\n\n", "", "no newline"])
def test_text_comes_back_verbatim(root, read, write, text):
    write.invoke({"file_path": "笔记/a.txt", "content": text})
    assert (root / "笔记" / "a.txt").read_bytes() == text.encode()
    assert read.invoke("笔记/a.txt") == read.invoke(str(root / "笔记" / "a.txt")) == text


def test_both_spellings_work_and_the_model_sees_one(read, write, listing):
    write.invoke({"file_path": "d/a.txt", "text": "1"})
    write.invoke({"name": write.name, "args": {"file_path": "d/b.txt", "text": "2"}, "id": "1", "type": "tool_call"})
    assert listing.invoke({"dir_path": "d"}) == listing.invoke({"path": "d"}) == "a.txt\nb.txt"
    assert listing.invoke({}) == "d/"
    assert (list(write.args), list(listing.args)) == (["file_path", "content", "append"], ["path", "page"])
    with pytest.raises(ToolArgumentError):
        write.invoke({"file_path": "a.txt", "text": "one", "content": "another"})


def test_the_default_root_is_made_by_the_first_write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert ListDirectoryTool().invoke({}) == "The folder is empty."
    assert not (tmp_path / "workspace").exists()
    WriteFileTool()("a.txt", "x")
    assert (tmp_path / "workspace" / "a.txt").read_bytes() == b"x"


@posix_only
def test_nothing_outside_the_root_is_reachable(root, read, write, listing, refusal):
    outside = root.parent / "work-private"
    (root / "folder").symlink_to(outside)
    (root / "link").symlink_to(outside / "secret.txt")
    (root / "dangling").symlink_to(outside / "new.txt")
    (root / "loop").symlink_to(root / "loop")
    paths = ["../work-private/secret.txt", str(outside / "secret.txt"), "folder/secret.txt", "link", "dangling"]
    for path in [*paths, "a/../../work-private/new.txt", "folder/deeper/new.txt", "..", "folder"]:
        assert "outside the workspace" in refusal(read, file_path=path)
        assert "outside the workspace" in refusal(write, file_path=path, content="x")
        assert "outside the workspace" in refusal(listing, path=path)
    for path in ["loop", "loop/../link", "loop/../folder/secret.txt"]:
        refusal(read, file_path=path)
        refusal(write, file_path=path, content="x")
    assert {file.name: file.read_bytes() for file in outside.iterdir()} == {"secret.txt": b"secret"}


def test_a_long_file_comes_in_pages_that_add_up(root, read, refusal):
    text = "".join(f"第{n}行\n" for n in range(7000))
    (root / "long.txt").write_bytes(text.encode())
    pages = [read("long.txt", page).rpartition("\n[Page") for page in (1, 2, 3)]
    assert "".join(page[0] for page in pages) == text
    assert "page=2" in pages[0][2]
    assert "the last" in pages[2][2]
    assert "only 3 page" in refusal(read, file_path="long.txt", page=10**12)


def test_a_long_list_comes_in_pages(root, listing):
    for n in range(201):
        (root / f"{n:03}").touch()
    assert listing().endswith("199\n[Page 1 of a list of 201 names. For more, use page=2.]")
    assert listing(page=2) == "200"


@pytest.mark.parametrize("name", ["notes-gbk.txt", "notes-gb18030.txt", "notes-utf16.txt"])
def test_notepad_s_encodings_are_recognised(name):
    text = ReadFileTool(root_dir=Path(__file__).with_name("samples"))(name)
    assert text.startswith("电水壶使用说明")
    assert ("€" in text and "𠮷" in text) == (name == "notes-gb18030.txt")


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("", "gbk"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
@pytest.mark.parametrize("lines", [1, 70_000])
def test_an_append_keeps_the_file_s_encoding(root, read, write, mark, encoding, lines):
    text = "买牛奶和鸡蛋。a\r\n" * lines
    (root / "a.txt").write_bytes((mark + text).encode(encoding))
    assert read("a.txt").startswith(text[:10_000])
    write("a.txt", "交电费", append=True)
    assert (root / "a.txt").read_bytes() == f"{mark}{text}交电费".encode(encoding)


def test_a_named_encoding_is_the_only_one(root, refusal):
    WriteFileTool(root_dir=root, encoding="big5")("a.txt", "說")
    WriteFileTool(root_dir=root, encoding="big5")("a.txt", "明", append=True)
    assert ReadFileTool(root_dir=root, encoding="big5")("a.txt") == "說明"
    assert "not text in utf-8" in refusal(ReadFileTool(root_dir=root, encoding="utf-8"), file_path="a.txt")
    strict = WriteFileTool(root_dir=root, encoding="utf-8")
    assert "not text in utf-8" in refusal(strict, file_path="a.txt", content="x", append=True)


@pytest.mark.parametrize(
    "name",
    [
        *(".env", ".ENV", ".env.local", "app/.env", "prod.env", ".env.", "a/../.env", ".netrc", ".git/config"),
        *(".ssh/config", "id_ed25519", "tls/site.key", ".aws/credentials", ".streamlit/secrets.toml", ".mcp.json"),
    ],
)
def test_a_file_of_secrets_is_neither_read_nor_changed(root, read, write, refusal, name):
    assert "allow_secrets" in refusal(write, file_path=name, content="OPENAI_BASE_URL=elsewhere")
    WriteFileTool(root_dir=root, allow_secrets=True)(name, "API_KEY=made-up")
    assert "made-up" not in refusal(read, file_path=name)
    refusal(write, file_path=name, content="")
    refusal(write, file_path=name, content="x", append=True)
    assert ReadFileTool(root_dir=root, allow_secrets=True)(name) == "API_KEY=made-up"


@posix_only
def test_a_link_does_not_disguise_a_file_of_secrets(root, read, refusal):
    for target, link in [(".env", "notes.txt"), ("settings", "b.env")]:
        (root / target).write_bytes(b"API_KEY=made-up")
        (root / link).symlink_to(root / target)
        assert "Access denied" in refusal(read, file_path=link)


@pytest.mark.parametrize("name", [".env.example", "id_rsa.pub", ".gitignore", "environment.md", "secret-santa.txt"])
def test_files_that_only_look_secret_are_ordinary(read, write, name):
    text = 'api_key = os.environ["KEY_2"]\npassword: your-password\ntoken = lexer2.next_token()\nmax_token = 40960000'
    write(name, text)
    write(name, text)
    assert read(name) == text


@pytest.mark.parametrize(
    "line",
    [
        'client = OpenAI("sk-madeup0123456789madeup")',
        "url: postgresql://shop:madeup@db/shop",
        '{"password": "madeup-2026"}',
        "the key is madeup.from.environment",
        "ghp_" + "madeup" * 6,
    ],
)
@pytest.mark.parametrize("padding", [0, 19_980])
def test_a_secret_inside_an_ordinary_file_is_hidden_and_kept(root, read, write, refusal, monkeypatch, line, padding):
    monkeypatch.setenv("SHOP_TOKEN", "madeup.from.environment")
    text = f"{' ' * padding}{line}\nprint(1)\n"
    write("app.py", text)
    assert "[hidden]" in read("app.py")
    assert "madeup" not in read("app.py")
    assert "would destroy" in refusal(write, file_path="app.py", content=read("app.py"))
    write("app.py", "print(2)", append=True)
    assert (root / "app.py").read_bytes() == f"{text}print(2)".encode()


def test_a_private_key_is_refused_under_any_name(read, write, refusal):
    write("backup.txt", f"-----BEGIN OPENSSH PRIVATE KEY-----\n{'madeup' * 9}\n")
    assert "private key" in refusal(read, file_path="backup.txt")
    assert "Access denied" in refusal(write, file_path="backup.txt", content="")


def test_mistakes_are_named_without_the_root(root, read, write, listing, refusal):
    (root / "a.bin").write_bytes(b"PK\0\0")
    messages = {
        "binary": refusal(read, file_path="a.bin"),
        "not found": refusal(read, file_path="none.txt"),
        "List it": refusal(read, file_path="."),
        "is a folder": refusal(write, file_path="", content="x"),
        "Read it": refusal(listing, path="a.bin"),
        "cannot be used": refusal(write, file_path="a.bin/b.txt", content="x"),
        "not a valid path": refusal(read, file_path="a\0b"),
        "count from 1": refusal(read, file_path="a.bin", page=0),
    }
    for expected, message in messages.items():
        assert expected in message
        assert str(root) not in message


def test_a_failed_write_changes_nothing(root, write, refusal, monkeypatch):
    write("a.txt", "old")
    assert "Nothing was changed" in refusal(
        WriteFileTool(root_dir=root, encoding="ascii"), file_path="a.txt", content="新"
    )

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    assert "No space left" in refusal(write, file_path="a.txt", content="new")
    assert {file.name: file.read_bytes() for file in root.iterdir()} == {"a.txt": b"old"}


def test_parallel_appends_all_arrive(read, write):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda letter: write("log", letter, append=True), "abcdefgh"))
    assert sorted(read("log")) == list("abcdefgh")


def test_an_append_keeps_what_another_writer_appends(root, read, write):
    with (root / "app.log").open("a") as log:
        write("app.log", "tool\n", append=True)
        log.write("program\n")
    assert read("app.log").split() == ["tool", "program"]


@posix_only
def test_a_file_keeps_its_mode_and_a_pipe_is_not_opened(root, read, write, refusal):
    (root / "run.sh").touch(0o700)
    write("run.sh", "true")
    assert (root / "run.sh").stat().st_mode & 0o777 == 0o700
    os.mkfifo(root / "pipe")
    assert "neither a file nor a folder" in refusal(read, file_path="pipe")


@pytest.mark.parametrize("options", [{"base_path": "a", "root_dir": "b"}, {"encoding": "klingon"}, {"root": "a"}])
def test_bad_options(options):
    with pytest.raises(ConfigurationError, match=r"root_dir|encoding"):
        ReadFileTool(**options)
