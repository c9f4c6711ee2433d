"""The long-term store on each of its homes. LangGraph's own is the oracle for all that the two share."""

import asyncio
import math
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from tests.support.knowledge import EmbeddingServer
from toolbind import (
    AsyncSqliteStore,
    BaseStore,
    ConfigurationError,
    GetOp,
    InMemoryStore,
    PostgresStore,
    PutOp,
    SqliteSaver,
    SqliteStore,
    StoreError,
)

ANN = ("users", "ann")


@pytest.fixture(params=["memory", "sqlite", pytest.param("postgres", marks=pytest.mark.real)])
def new_store(request):
    """Makes an empty store."""
    with ExitStack() as stack:

        def make(**options):
            if request.param == "memory":
                return InMemoryStore(**options)
            if request.param == "sqlite":
                return stack.enter_context(SqliteStore(":memory:", **options))
            return stack.enter_context(PostgresStore(request.getfixturevalue("postgres").new_schema(), **options))

        yield make


@pytest.fixture
def store(new_store):
    return new_store()


@pytest.fixture(scope="module")
def oracle():
    from langgraph.store.memory import InMemoryStore

    return InMemoryStore


@pytest.fixture
def clock(monkeypatch):
    """Moves time on by some minutes."""
    ahead, real = [0], time.time
    monkeypatch.setattr(time, "time", lambda: real() + ahead[0] * 60)
    return lambda minutes: ahead.append(ahead.pop() + minutes)


def keys(items):
    return [item.key for item in items]


def embed(texts):
    """Made-up vectors, which differ for any two texts."""
    return [[math.sin(sum(text.encode()) * n + len(text)) for n in range(1, 9)] for text in texts]


labels = st.sampled_from(["a", "ab", "a_", "a%", "A", "a b", "a/", "小明"])
namespaces = st.lists(labels, min_size=1, max_size=3).map(tuple)
numbers = st.sampled_from([0, 1, 2.5, "2", "10"])
plain = st.sampled_from(["茶", None, True, [1, 2], [], {"city": "北京", "zip": 1}, {"city": "上海"}])
values = st.fixed_dictionaries({"n": numbers}, optional={"x": plain})
comparisons = st.dictionaries(st.sampled_from(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]), numbers, min_size=1)
filters = st.fixed_dictionaries({}, optional={"n": numbers | comparisons, "x": plain | st.just({"city": "北京"})})
patterns = st.lists(labels | st.just("*"), max_size=2).map(tuple)


def test_any_changes_read_as_in_langgraph(new_store, oracle):
    @settings(max_examples=15)
    @given(
        changes=st.lists(st.tuples(namespaces, st.sampled_from("kl"), values | st.none()), min_size=8, max_size=20),
        wanted=st.lists(filters, min_size=3, max_size=3),
        listing=st.fixed_dictionaries({}, optional={"prefix": patterns, "suffix": patterns, "max_depth": st.just(2)}),
    )
    def compare(changes, wanted, listing):
        ours, theirs, living = new_store(), oracle(), oracle()
        for namespace, key, value in changes:
            for each in (ours, theirs):
                each.put(namespace, key, value) if value else each.delete(namespace, key)

        def found(store, prefix, filter):
            items = store.search(prefix, filter=filter, limit=99)
            return {(item.namespace, item.key): (item.value, item.score) for item in items}

        for (namespace, key, _), filter in zip(changes, [None, *wanted] * 5, strict=False):
            assert getattr(ours.get(namespace, key), "value", 0) == getattr(theirs.get(namespace, key), "value", 0)
            for prefix in ((), namespace[:1], namespace):
                assert found(ours, prefix, filter) == found(theirs, prefix, filter)
        for item in theirs.search((), limit=99):  # LangGraph goes on listing a namespace that is empty.
            living.put(item.namespace, item.key, item.value)
        for page in ({}, {"limit": 2, "offset": 1}):
            assert ours.list_namespaces(**listing, **page) == living.list_namespaces(**listing, **page)

    compare()


@pytest.mark.parametrize(
    "fields",
    [None, ["title"], ["title", "meta.by"], ["parts[*].text"], ["parts[0].text", "parts[-1]"], ["{title,n}", "meta.*"]],
)
def test_an_index_scores_as_in_langgraph(new_store, oracle, fields):
    results = []
    for make in (new_store, oracle):
        store = make(index={"embed": embed, "dims": 8, "fields": fields})
        for n, title in enumerate(["火锅", "pizza", "徒步", "chess"]):
            parts = [{"text": f"{title} {part}"} for part in range(n)]
            store.put(ANN, title, {"title": title, "n": n, "meta": {"by": f"作者{n}"}, "parts": parts})
        store.put(ANN, "own", {"title": "自选", "note": "只看这里"}, index=["note"])
        store.put(ANN, "hidden", {"title": "火锅"}, index=False)
        results.append([*store.search(ANN, query="吃什么"), *store.search(ANN, query="?", limit=2, offset=1)])
    ours, theirs = ([(item.key, item.score) for item in items if item.score is not None] for items in results)
    assert ours == [(key, pytest.approx(score, abs=1e-5)) for key, score in theirs]
    assert len(results[0]) == len(results[1]) == 8


def test_an_item_looks_as_in_langgraph(store, oracle):
    shown = []
    for each in (store, oracle()):
        each.put(ANN, 7, {"喜欢": "茶"})
        item, (found,) = each.get(ANN, "7"), each.search(("users",))
        assert item == found and len({item, found}) == 1 and item.created_at.tzinfo is UTC
        item.created_at = item.updated_at = found.created_at = found.updated_at = datetime(2026, 1, 2, tzinfo=UTC)
        shown.append((item.namespace, item.dict(), found.dict(), repr(item), str([found])))
    assert shown[0] == shown[1]


@pytest.mark.parametrize("namespace", [(), ("",), ("a.b",), ("a", 1), ("a\0",)])
def test_a_bad_namespace_is_a_value_error_as_in_langgraph(store, oracle, namespace):
    for each in (store, oracle()):
        with pytest.raises(ValueError, match=r"(?i)namespace"):
            each.put(namespace, "k", {})


def test_pages_go_oldest_first_in_memory_and_newest_first_in_a_database(store, clock):
    for key in "cab":
        store.put(ANN, key, {})
        clock(1)
    expected = list("cab" if isinstance(store, InMemoryStore) else "bac")
    assert keys(store.search(ANN)) == expected
    assert [keys(store.search(ANN, limit=2, offset=offset)) for offset in (0, 2)] == [expected[:2], expected[2:]]


MEMORIES = {
    "food": {"text": "我喜欢吃四川火锅，不吃香菜"},
    "pet": {"text": "家里养了一只猫，叫咪咪"},
    "allergy": {"text": "对花生过敏"},
    "home": {"city": "Hangzhou"},
    "work": {"text": "Notes:\nworks on compilers", "tags": ["Ｐｙｔｈｏｎ"]},
}


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("他喜欢吃什么？", "food"),
        ("猫", "pet"),
        ("有没有过敏的东西", "allergy"),
        ("住在哪个城市", "home"),
        ("Where is she working?", "work"),
        ("会python吗", "work"),
        ("pets", "pet"),
        ([{"type": "text", "value": "花生过敏"}], "allergy"),
    ],
)
def test_with_no_index_a_query_ranks_by_its_words_and_drops_nothing(store, query, best):
    for key, value in MEMORIES.items():
        store.put(ANN, key, value)
    found = store.search(ANN, query=query)
    assert found[0].key == best and 1 > found[0].score > found[1].score >= 0
    assert sorted(keys(found)) == sorted(MEMORIES)


def test_changing_a_value_changes_the_store_only_by_put(store, clock):
    value = {"likes": ["茶"]}
    store.put(ANN, "k", value)
    value["likes"].append("given")
    first = store.get(ANN, "k")
    first.value["likes"].append("咖啡")
    assert store.get(ANN, "k").value == {"likes": ["茶"]}
    clock(1)
    store.put(ANN, "k", first.value)
    second = store.get(ANN, "k")
    assert second.value == {"likes": ["茶", "咖啡"]} and first.created_at == second.created_at < second.updated_at


def test_odd_values_are_kept_and_filtered(store):
    class Profile(BaseModel):
        name: str

    store.put("users", "model", Profile(name="小明"))
    store.put(["users"], "'; --?%s", {"text": "\0\ud800😀", "big": 2**70 + 1, "at": {"day": date(2026, 3, 1)}})
    assert store.get(("users",), "model").value == {"name": "小明"}
    for wanted in ({"big": {"$gt": 2**70}}, {"at.day": {"$gte": date(2026, 2, 1)}}):
        assert [item.value["text"] for item in store.search((), filter=wanted, query="x")] == ["\0\ud800😀"]


def circular():
    value = {}
    value["self"] = value
    return value


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda store: store.put(ANN, "k", "text"), "Wrap it"),
        (lambda store: store.put(ANN, "k", circular()), "holds itself|Circular"),
        (lambda store: store.put(ANN, "k\0", {}), "NUL"),
        (lambda store: store.put(ANN, "k", {}, index="text"), "list such as"),
        (lambda store: store.put(ANN, "k", {}, ttl=-1), "minutes above 0"),
        (lambda store: store.search(ANN, filter={"a": {"b": {"$like": 1}}}), r"no operator '\$like'"),
        (lambda store: store.search(ANN, filter={"$or": []}), "dict of fields"),
        (lambda store: store.search(ANN, limit=-1), "limit is a whole number"),
        (lambda store: store.search(None), "is a tuple"),
        (lambda store: store.batch([PutOp(ANN, "k", {}), "get"]), "GetOp"),
        (lambda store: InMemoryStore(index={"dims": 3}), 'needs "embed"'),
        (lambda store: InMemoryStore(index={"embed": embed, "field": []}), "no option 'field'"),
        (lambda store: InMemoryStore(index={"embed": "nobody:model"}), "names no embedding model"),
        (lambda store: InMemoryStore(index={"embed": lambda texts: [0.5]}).put(ANN, "k", {}), "list of numbers"),
        (lambda store: InMemoryStore(index={"embed": lambda texts: []}).put(ANN, "k", {}), "one for each text"),
        (lambda store: SqliteStore(":memory:").put(ANN, "k", {"x": object()}), "JSON form"),
    ],
)
def test_a_mistake_is_named_and_stores_nothing(store, mistake, advice):
    with pytest.raises(ConfigurationError, match=advice):
        mistake(store)
    assert store.list_namespaces() == []


def test_items_expire_unless_they_are_read(new_store, clock):
    store = new_store(ttl={"default_ttl": 10})
    for key, options in {"read": {}, "peeked": {}, "kept": {"ttl": None}}.items():
        store.put(ANN, key, {}, **options)
    store.put(("brief",), "k", {}, ttl=1)
    clock(6)
    assert store.get(ANN, "read") and store.get(ANN, "peeked", refresh_ttl=False)
    clock(6)
    assert (store.get(ANN, "peeked"), store.list_namespaces()) == (None, [ANN])
    assert sorted(keys(store.search(()))) == ["kept", "read"]
    assert (store.sweep_ttl(), store.sweep_ttl()) == (2, 0)


def test_threads_lose_no_write(store):
    def work(number):
        store.put((*ANN, str(number % 3)), str(number), {"n": number})
        return len(store.search(ANN, filter={"n": number}))

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(work, range(40))) == {1}


def test_the_async_forms_and_an_async_embed_on_the_callers_loop(new_store):
    loops = set()

    async def aembed(texts):
        loops.add(asyncio.get_running_loop())
        return embed(texts)

    async def main():
        await store.aput(ANN, "a", {"text": "茶"})
        await store.aput(ANN, "b", {"text": "咖啡"})
        await store.adelete(ANN, "a")
        assert (await store.aget(ANN, "a"), await store.alist_namespaces(max_depth=1)) == (None, [("users",)])
        assert [(item.key, item.score) for item in await store.asearch(ANN, query="咖啡")] == [("b", 1)]
        assert loops == {asyncio.get_running_loop()}

    store = new_store(index={"embed": aembed, "fields": ["text"]})
    asyncio.run(main())
    assert store.search(ANN, query="咖啡")[0].score == 1


def test_a_failed_embedding_leaves_the_old_value(new_store):
    store = new_store(index={"embed": lambda texts: [[1 / len(text.strip("x"))] for text in texts], "fields": ["t"]})
    store.put(ANN, "k", {"t": "old"})
    with pytest.raises(ZeroDivisionError):
        store.put(ANN, "k", {"t": "x"})
    assert store.batch([PutOp(ANN, "k", None), GetOp(ANN, "k")])[1].value == {"t": "old"}


def test_what_another_index_stored_is_embedded_again_once(tmp_path):
    class Model:
        def __init__(self, model):
            self.model, self.texts = model, []

        def embed_documents(self, texts):
            self.texts += texts
            return [self.embed_query(text) for text in texts]

        def embed_query(self, text):
            return embed([self.model + text])[0]

    SqliteStore(tmp_path / "m.db").put(ANN, "k", {"text": "茶"})
    for model in (Model("first"), Model("second")):
        for _ in range(2):
            with SqliteStore(tmp_path / "m.db", index={"embed": model, "fields": ["text"]}) as store:
                assert store.search(ANN, query="茶")[0].score == 1
        assert model.texts == ["茶"]


def test_a_providers_model_by_its_name(monkeypatch):
    with EmbeddingServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "test")
        store = InMemoryStore(index={"embed": "openai:text-embedding-3-small", "fields": ["text"]})
        store.batch([PutOp(ANN, text, {"text": text}) for text in ("滤网", "电池", "水箱")])
        assert keys(store.search(ANN, query="power", limit=1)) == ["电池"]


def test_a_sweeper_deletes_what_has_expired_with_no_write(tmp_path, clock):
    with SqliteStore(tmp_path / "m.db") as store, closing(sqlite3.connect(store.path)) as connection:
        store.put(ANN, "k", {}, ttl=1)
        clock(2)
        store.start_ttl_sweeper(0.0001)
        while connection.execute("SELECT * FROM toolbind_items").fetchall():
            time.sleep(0.005)
        assert store.stop_ttl_sweeper() and store.sweep_ttl() == 0


def test_a_store_of_ones_own_needs_only_batch():
    class Recording(BaseStore):
        def batch(self, ops):
            return [self._get(op) for op in ops]

        def _get(self, op):
            return op

    assert asyncio.run(Recording().aget(["a"], 1)) == GetOp(("a",), "1")
    with pytest.raises(ConfigurationError, match="cannot let items expire"):
        Recording().put(ANN, "k", {}, ttl=1)


def test_a_file_is_shared_with_threads_and_forgets_what_is_deleted(tmp_path):
    path = tmp_path / "app.db"

    async def main():
        async with AsyncSqliteStore.from_conn_string(str(path)) as store:
            await store.setup()
            await store.aput(ANN, "k", {"text": "机密内容"})
            assert await store.sweep_ttl() == 0

    SqliteSaver(path).append("t", "{}")
    asyncio.run(main())
    with closing(sqlite3.connect(path)) as connection, SqliteStore(connection) as store:
        assert store.get(ANN, "k").value == {"text": "机密内容"}
        store.delete(ANN, "k")
        assert not any("机密内容".encode() in file.read_bytes() for file in tmp_path.iterdir())
        with connection:
            connection.execute("UPDATE toolbind_versions SET version = 9 WHERE name = 'items'")
        with pytest.raises(StoreError, match="newer toolbind"):
            store.get(ANN, "k")
    assert SqliteSaver(path).read("t") == [{}]
