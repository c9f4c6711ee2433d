import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.chat_server import Raw
from tests.support.chat_server import refusal as http_refusal
from tests.support.knowledge import EmbeddingServer, pdf
from toolbind import AuthenticationError, ConfigurationError, ModelError, StoreError, create_agent, events
from toolbind.testing import ScriptedModel
from toolbind.toolkit.knowledge import KnowledgeBase, local_embedder
from toolbind.toolkit.knowledge.environment import knowledge_tools
from toolbind.toolkit.knowledge.ranking import fused

FILES = {
    "保养.md": "# 保养\n\n## 滤网\n\n每三个月更换一次，家里有猫时更勤。\n\n## 水箱\n\n只能加清水。\n",
    "faq/owner's.TXT": "The battery lasts two hours. Charging takes four.",
    "codes.csv": "代码,含义\nE03,主刷被缠住\nE04,边刷被缠住\nE30,X1Pro 的 WiFi 断开\n",
    "manual.pdf": pdf("Welcome to the Café edition", "尘盒满了会语音提醒"),
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def places(passages):
    return [f"{passage.source}, {passage.location}" for passage in passages]


@pytest.fixture(scope="module")
def full_text(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("documents"), FILES)
    return KnowledgeBase(folder, embedding_model=None, index_dir=folder / "index")


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "documents", FILES)


@pytest.fixture
def server():
    with EmbeddingServer() as server:
        yield server


@pytest.fixture
def hybrid(folder, server):
    return lambda model="mock", **options: KnowledgeBase(folder, embedding_model=model, base_url=server.url, **options)


@pytest.fixture
def no_hub(monkeypatch):
    def refuse(embedder):
        raise ModelError("Cannot download it.")

    monkeypatch.setattr(local_embedder.LocalEmbedder, "load", refuse)


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("滤网多久换一次？", "保养.md, line 5"),
        ("猫", "保养.md, line 5"),
        ("水箱里能加什么", "保养.md, line 9"),
        ("报e03怎么办", "codes.csv, row 2"),
        ("Ｅ－０４", "codes.csv, row 3"),
        ("X1 Pro连不上wifi", "codes.csv, row 4"),
        ("How long is a charge?", "faq/owner's.TXT, line 1"),
        ("owner", "faq/owner's.TXT, line 1"),
        ("cafe", "manual.pdf, page 1"),
        ("尘盒", "manual.pdf, page 2"),
        ('"battery" AND NOT (x\') OR *:\ud83d', "faq/owner's.TXT, line 1"),
    ],
    ids=ascii,
)
def test_full_text_search(full_text, query, place):
    assert places(full_text.search(query))[0] == place


@pytest.mark.parametrize("query", ["股票", "？！", "zebra"])
def test_no_match_is_no_result(full_text, query):
    assert full_text.search(query) == []


def test_hybrid_search_finds_by_meaning_and_by_code(hybrid, full_text):
    knowledge = hybrid()
    assert full_text.search("power") == []
    assert places(knowledge.search("power", k=1)) == ["faq/owner's.TXT, line 1"]
    assert places(knowledge.search("dust", k=1)) == ["保养.md, line 5"]
    results = knowledge.search("E04", k=3)
    assert places(results)[0] == "codes.csv, row 3"
    assert 1 >= results[0].score >= results[1].score >= results[2].score >= 0


def test_the_leader_of_either_search_beats_passages_that_are_middling_in_both():
    by_text = {1: 20.0, 3: 12.0, 4: 11.0, 5: 18.0}
    by_vector = {2: -0.2, 3: -0.5, 4: -0.5, 5: -0.3, 6: -1.2}
    assert list(fused(by_text, by_vector)) == [5, 1, 2, 3, 4, 6]


def test_only_what_changed_is_indexed_again(folder, hybrid, server):
    report = hybrid().index()
    assert (sorted(report.added), report.passages, report.embedded) == (sorted(FILES), 8, 8)

    os.utime(folder / "codes.csv", (0, 0))
    report = hybrid().index()
    assert (report.added, report.updated, report.removed, len(server.embedded)) == ([], [], [], 8)

    server.embedded.clear()
    before = (folder / "保养.md").stat()
    write(folder, {"保养.md": FILES["保养.md"].replace("猫", "狗")})
    os.utime(folder / "保养.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    (folder / "manual.pdf").rename(folder / "moved.pdf")
    (folder / "faq/owner's.TXT").unlink()
    knowledge = hybrid()
    report = knowledge.index()
    assert (report.added, report.updated) == (["moved.pdf"], ["保养.md"])
    assert report.removed == ["faq/owner's.TXT", "manual.pdf"]
    assert server.embedded == ["保养 > 滤网\n每三个月更换一次，家里有狗时更勤。"]
    everything = knowledge.search("battery 猫", k=50)
    assert len(everything) == report.passages == 7
    assert not any("battery" in passage.text or "猫" in passage.text for passage in everything)


def test_a_failed_indexing_keeps_what_it_has_embedded(folder, hybrid, server):
    write(folder, {"many.csv": "n,v\n" + "".join(f"{number},row\n" for number in range(100))})
    server.fault = lambda texts: len(server.embedded) >= 40 and http_refusal(402, "No balance")
    with pytest.raises(ModelError, match="No balance"):
        hybrid().index()
    server.fault = lambda texts: None
    assert hybrid().index().embedded == 108 - 40
    assert len(server.embedded) == len(set(server.embedded)) == 108


def test_a_file_that_cannot_be_opened_keeps_its_passages(folder, monkeypatch):
    knowledge = KnowledgeBase(folder, embedding_model=None)
    knowledge.index()

    def locked(path):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "read_bytes", locked)
    assert "Permission denied" in knowledge.index().problems["codes.csv"]
    folder.rename(folder.with_name("unplugged"))
    with pytest.raises(ConfigurationError, match="Cannot open the folder"):
        knowledge.index()
    assert places(knowledge.search("E03", k=1)) == ["codes.csv, row 2"]


def test_what_is_left_out_is_reported_every_time(tmp_path, caplog):
    files = {"gbk.csv": "型号,价格\nX1,5\n".encode("gbk"), "scan.pdf": pdf(None), "a.docx": b"PK", "ok.md": "你好"}
    write(tmp_path, files | {"b.zip": b"", ".git/x.txt": "hidden", "~$a.docx": b"", "figure.png": b"", "empty.txt": ""})
    for _ in range(2):
        caplog.clear()
        report = KnowledgeBase(tmp_path, embedding_model=None).index()
        assert (sorted(report.problems), report.passages) == (["a.docx", "b.zip", "scan.pdf"], 2)
        assert all(f"{name}: {problem}" in caplog.text for name, problem in report.problems.items())
    knowledge = KnowledgeBase(tmp_path, embedding_model=None, encoding={"*.CSV": "gbk"})
    assert knowledge.index().updated == ["gbk.csv"]
    assert places(knowledge.search("价格")) == ["gbk.csv, row 2"]


def test_a_search_follows_edits_additions_and_deletions(tmp_path, server, caplog):
    write(tmp_path, {"a.txt": "The warranty lasts 12 months.", "b.zip": b""})
    search = KnowledgeBase(tmp_path, embedding_model="mock", base_url=server.url).search_tool()
    assert "12 months" in search.invoke("warranty")
    write(tmp_path, {"a.txt": "The warranty lasts 24 months.", "new/c.txt": "The battery lasts two hours."})
    assert "24 months" in search.invoke("warranty")
    assert search.invoke("power").startswith("[new/c.txt")
    (tmp_path / "a.txt").unlink()
    assert "a.txt" not in search.invoke("warranty")
    assert caplog.text.count("b.zip") == 1


def test_a_link_is_followed_only_within_the_folder(tmp_path):
    write(tmp_path, {"private.txt": "The salary is secret.", "docs/a.txt": "The warranty lasts a year."})
    (tmp_path / "docs/out.txt").symlink_to(tmp_path / "private.txt")
    (tmp_path / "docs/in.txt").symlink_to(tmp_path / "docs/a.txt")
    knowledge = KnowledgeBase(tmp_path / "docs", embedding_model=None)
    report = knowledge.index()
    assert (report.added, list(report.problems)) == (["a.txt", "in.txt"], ["out.txt"])
    assert knowledge.search("salary") == []


def test_without_the_default_model_it_says_so_and_can_gain_vectors_later(folder, hybrid, no_hub, caplog):
    knowledge = KnowledgeBase(folder)
    assert places(knowledge.search("猫")) == ["保养.md, line 5"]
    assert "full text only. Cannot download it." in caplog.text
    with pytest.raises(ModelError, match="Cannot download"):
        KnowledgeBase(folder, embedding_model="local:BAAI/bge-small-zh-v1.5").index()
    report = hybrid().index()
    assert (report.added, report.embedded, report.embedding_model) == ([], 8, "mock")


def test_another_embedding_model_is_refused_until_a_rebuild(folder, hybrid, server):
    first = hybrid()
    first.index()
    for other in (hybrid("other"), KnowledgeBase(folder)):
        with pytest.raises(StoreError, match=r"indexed with the embedding model mock.*rebuild=True"):
            other.search("power")
    assert KnowledgeBase(folder, embedding_model=None).search("猫")

    server.fault = lambda texts: http_refusal(401, "Bad key")
    with pytest.raises(AuthenticationError):
        hybrid("other").index(rebuild=True)
    server.fault = lambda texts: Raw({"data": [{"embedding": [1, 2]}]})
    with pytest.raises(StoreError, match="vectors of 4 numbers, but mock now gives 2"):
        first.search("power")
    server.fault = lambda texts: None
    assert hybrid().index().embedded == 0
    assert hybrid("other").index(rebuild=True).embedded == 8
    with pytest.raises(StoreError, match="indexed with the embedding model other"):
        first.search("power")


def test_another_format_or_a_damaged_index_is_refused_until_a_rebuild(folder, tmp_path, monkeypatch):
    from toolbind.toolkit.knowledge import store

    def reopened():
        return KnowledgeBase(folder, embedding_model=None, index_dir=tmp_path / "index")

    reopened().index()
    with (
        monkeypatch.context() as patch,
        pytest.raises(StoreError, match="has format 1, and this toolbind reads format 2"),
    ):
        patch.setattr(store, "FORMAT_VERSION", "2")
        reopened().search("猫")
    for path in (tmp_path / "index").rglob("*.manifest"):
        path.write_bytes(b"junk")
    with pytest.raises(StoreError, match="rebuild=True"):
        reopened().search("猫")
    assert reopened().index(rebuild=True).passages == 8


def test_a_key_goes_only_to_its_own_provider(hybrid, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-openai-secret")
    hybrid().index()
    assert not any("authorization" in request.headers for request in server.requests)
    with pytest.raises(AuthenticationError, match="DASHSCOPE_API_KEY"):
        hybrid("dashscope:mock")

    monkeypatch.setenv("DASHSCOPE_API_KEY", "sk-dashscope-secret")
    server.fault = lambda texts: http_refusal(401, "Incorrect API key sk-dashscope-secret")
    with pytest.raises(AuthenticationError) as caught:
        hybrid("dashscope:mock").search("power")
    assert server.requests[-1].headers["authorization"] == "Bearer sk-dashscope-secret"
    assert "secret" not in str(caught.value)


def test_throttling_is_waited_out_and_a_wrong_reply_is_named(hybrid, server):
    faults = [http_refusal(429, "Slow down", {"Retry-After": "0"})]
    server.fault = lambda texts: faults and faults.pop()
    knowledge = hybrid()
    assert knowledge.index().embedded == 8
    for body, cause in [
        ({"data": []}, "0 embeddings for 1 texts"),
        ({"data": [{"embedding": "AAAA"}]}, "not a model's reply"),
        ({"data": [{"embedding": []}]}, "not lists of numbers"),
        ("<html>Sign in</html>", "Check base_url"),
    ]:
        faults.append(Raw(body))
        with pytest.raises(ModelError, match=cause):
            knowledge.search("power")


def test_progress_goes_to_listeners_and_to_a_terminal(hybrid, monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    seen = []
    with events.listen(seen.append):
        hybrid().index()
    assert {event.type for event in seen} == {"progress"}
    last = {event.data["task"]: (event.data["done"], event.data["total"]) for event in seen}
    assert last == {"Reading files": (4, 4), "Embedding passages": (8, 8)}
    output = capsys.readouterr()
    assert ("Embedding passages" in output.err, output.out) == (True, "")


def test_writers_take_turns_while_readers_go_on(folder, hybrid, server):
    with ThreadPoolExecutor() as pool:
        readers = [hybrid(), hybrid()] * 2
        assert all(pool.map(lambda reader: reader.search("power"), readers))
        assert len([text for text in server.embedded if text != "power"]) == 8

        write(folder, {"new.txt": "zebra"})
        writing = pool.submit(hybrid().index)
        while not writing.done():
            assert places(readers[0].search("power", k=1)) == ["faq/owner's.TXT, line 1"]
    assert writing.result().passages == 9
    assert places(readers[0].search("zebra", k=1)) == ["new.txt, line 1"]


def test_a_large_index_finds_old_and_new_passages(folder, hybrid, monkeypatch):
    monkeypatch.setattr("toolbind.toolkit.knowledge.store._LARGE_ROWS", 5)
    monkeypatch.setattr("toolbind.toolkit.knowledge.indexing._COMMIT_ROWS", 3)
    knowledge = hybrid()
    assert places(knowledge.search("power", k=1)) == ["faq/owner's.TXT, line 1"]
    write(folder, {"faq/owner's.TXT": "Nothing here.", "new.txt": "电池能用两小时"})
    knowledge.index()
    assert places(knowledge.search("power", k=1)) == places(knowledge.search("两小时", k=1)) == ["new.txt, line 1"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"folder": "missing"}, "not a folder"),
        ({"folder": ""}, "not a folder"),
        ({"encoding": "ansi-x"}, "no encoding 'ansi-x'"),
        ({"embedding_model": "text-embedding-v4"}, "provider:model"),
        ({"base_url": "http://127.0.0.1/v1"}, "Name its model"),
        ({"passage_bytes": 5}, "100 or more"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, cause):
    with pytest.raises(ConfigurationError, match=cause):
        KnowledgeBase(**{"folder": tmp_path, **options})


def test_the_search_tool(full_text, refusal):
    tool = full_text.search_tool(k=1, name="search_manual")
    assert (tool.name, list(tool.args)) == ("search_manual", ["query"])
    assert tool.invoke("E03") == "[codes.csv, row 2]\n代码: E03\n含义: 主刷被缠住"
    assert "Nothing in the knowledge base matches" in tool.invoke("股票")
    assert "2000 characters" in refusal(tool, query="猫" * 2001)
    assert "some words" in refusal(tool, query=" ")


def test_rag_summarize_answers_from_the_passages_inside_an_agent(full_text, refusal):
    with ScriptedModel(
        [{"name": "rag_summarize", "args": {"query": "滤网多久换"}}, "三个月。", "每三个月换。"]
    ) as model:
        result = create_agent(model, [full_text.summarize_tool(model, k=1)]).invoke("滤网多久换？")
    assert result["messages"][2].text == "三个月。\nSources: 保养.md, line 5"
    assert model.requests[1].tools == []
    assert "每三个月更换一次" in model.requests[1].messages[-1].text

    assert "Nothing" in full_text.summarize_tool(ScriptedModel()).invoke("股票")
    assert "Down" in refusal(full_text.summarize_tool(ScriptedModel([ModelError("Down")])), query="猫")
    assert "TOOLBIND_MODEL" in refusal(full_text.summarize_tool(), query="猫")


def test_tools_from_the_environment(folder, monkeypatch):
    with pytest.raises(ConfigurationError, match="TOOLBIND_KNOWLEDGE_DIR"):
        knowledge_tools()
    monkeypatch.setenv("TOOLBIND_KNOWLEDGE_DIR", str(folder))
    monkeypatch.setenv("TOOLBIND_EMBEDDING_MODEL", "none")
    monkeypatch.setenv("TOOLBIND_KNOWLEDGE_ENCODING", "old/*=gbk")
    write(folder, {"old/price.txt": "售价五元".encode("gbk")})
    models = [ScriptedModel(["Two hours."])]
    search, summarize = knowledge_tools(models.pop)
    assert "two hours" in search.invoke("battery")
    assert "售价五元" in search.invoke("售价")
    assert models
    assert summarize.invoke("battery") == "Two hours.\nSources: faq/owner's.TXT, line 1"


@pytest.mark.real
def test_a_killed_indexing_is_finished_by_the_next(folder, hybrid, server):
    write(folder, {"many.csv": "n,v\n" + "".join(f"{number},row\n" for number in range(100))})
    halfway = threading.Event()

    def hang(texts):
        if len(server.embedded) >= 40:
            halfway.set()
            server.stopping.wait()
            return http_refusal(500, "Gone")
        return None

    server.fault = hang
    program = (
        "import sys; from toolbind.toolkit.knowledge import KnowledgeBase, indexing; indexing._COMMIT_ROWS = 8\n"
        "KnowledgeBase(sys.argv[1], embedding_model='mock', base_url=sys.argv[2]).index()"
    )
    with subprocess.Popen([sys.executable, "-c", program, folder, server.url]) as process:
        reached = halfway.wait(120)
        process.kill()
    assert reached
    server.fault = lambda texts: None
    report = hybrid().index()
    assert (report.added, report.passages, report.embedded) == ([], 108, 108 - 40)


@pytest.mark.real
def test_a_real_embedding_model_finds_by_meaning(tmp_path):
    files = {
        "battery.txt": "A full charge lasts about two hours.",
        "pets.txt": "Empty the bin daily if you keep a dog or a cat.",
        "warranty.txt": "We repair defects free for 24 months.",
    }
    knowledge = KnowledgeBase(write(tmp_path, files), embedding_model="local:Xenova/all-MiniLM-L6-v2")
    assert [knowledge.search(query)[0].source for query in ("runtime on one cycle", "animal fur", "guarantee")] == [
        *files
    ]
    with pytest.raises(ConfigurationError, match="fastembed has no model"):
        KnowledgeBase(tmp_path, embedding_model="local:no-such-model").index(rebuild=True)


def test_a_deleted_file_s_text_leaves_the_disk(tmp_path):
    def holders():
        return [
            path for path in (tmp_path / "index").rglob("*") if path.is_file() and b"zebraquux" in path.read_bytes()
        ]

    write(tmp_path / "docs", {"private.txt": "zebraquux", **{f"{n}.txt": f"Note {n}" for n in range(30)}})
    knowledge = KnowledgeBase(tmp_path / "docs", embedding_model=None, index_dir=tmp_path / "index")
    knowledge.index()
    assert holders()
    (tmp_path / "docs" / "private.txt").unlink()
    assert knowledge.search("zebraquux") == []
    assert holders() == []
