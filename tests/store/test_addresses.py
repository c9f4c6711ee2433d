"""How a database is named, in code and on the command line. A password never shows."""

import asyncio
import socket
import sys
import traceback

import pytest

from tests.support.cli import toolbind
from toolbind import (
    AsyncSqliteSaver,
    ConfigurationError,
    MissingExtraError,
    PostgresSaver,
    PostgresStore,
    SqliteSaver,
    create_agent,
)
from toolbind.store.threads.choice import chosen_database
from toolbind.testing import ScriptedModel


@pytest.fixture
def closed_port():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield unheard.getsockname()[1]


@pytest.mark.parametrize(
    "given",
    [
        "postgresql://me:hunter%402@127.0.0.1:1/app?sslmode=disable",
        " POSTGRES://me@127.0.0.1:1/app?password=hunter@2&user=me@corp\n",
        "postgresql+psycopg://me:hunter?2#@127.0.0.1:1/app",
        "host=127.0.0.1 port=1 dbname=app password='hunter @/2'",
    ],
)
def test_an_address_shows_without_its_password(given):
    assert repr(PostgresSaver(given)) == "PostgresSaver('postgresql://127.0.0.1:1/app')"


@pytest.mark.parametrize(
    "given",
    [
        "postgresql://me:x@hunter2@127.0.0.1/app",
        "postgresql://me:hunter2/x@127.0.0.1/app",
        "postgresql://me:12/hunter2@127.0.0.1/app",
        "postgresql://me:hunter2%@127.0.0.1/app",
        "postgresql://me:hunter2",
        "postgresql://me:hunter2@127.0.0.1/app?charset=utf8",
        "postgresql:/me:hunter2@127.0.0.1/app",
        "mysql://me:hunter2@127.0.0.1/app",
        "host=127.0.0.1 password=x hunter2",
        {"password": "hunter2"},
        "",
    ],
)
def test_an_address_that_cannot_be_read_is_not_quoted(given):
    with pytest.raises(ConfigurationError, match="postgresql://") as refusal:
        PostgresStore(given)
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize("option", ["checkpointer", "store"])
def test_a_url_given_straight_to_the_agent_is_refused_without_its_password(option):
    with pytest.raises(ConfigurationError, match=r"Postgres\w+\(url\), not 'postgresql://me:\[hidden\]@db/app'"):
        create_agent(ScriptedModel(), **{option: "postgresql://me:hunter@2@db/app"})


def test_without_psycopg_the_extra_is_named(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("toolbind.store.postgres.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(MissingExtraError, match=r"toolbind\[postgres\]"):
        PostgresSaver("postgresql://127.0.0.1/app")


def test_an_aiosqlite_connection_names_its_file(tmp_path):
    import aiosqlite

    async def main():
        AsyncSqliteSaver(aiosqlite.connect(tmp_path / "t.db")).append("a", "{}")
        async with aiosqlite.connect(tmp_path / "t.db") as connection, AsyncSqliteSaver(connection) as saver:
            await saver.setup()
            assert saver.read("a") == [{}]

    asyncio.run(main())


def test_a_serializer_is_refused_and_not_ignored():
    with pytest.raises(ConfigurationError, match="leave serde out"):
        SqliteSaver(":memory:", serde=object())


@pytest.fixture
def in_a_project(tmp_path, monkeypatch):
    app = """
from toolbind import InMemorySaver, create_agent
from toolbind.store.threads.choice import chosen_database
from toolbind.testing import ScriptedModel
agent = create_agent(ScriptedModel())
keeper = create_agent(ScriptedModel(), checkpointer=InMemorySaver())
"""
    (tmp_path / "stored_app.py").write_text(app, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("serve stored_app.py:agent --database postgresql://me:hunter2@{}/app", "the server is running"),
        ("serve stored_app.py:agent --database mysql://me:hunter2@{}/app", "must be postgresql://"),
        ("serve stored_app.py:agent --database me:hunter2@{}/app", "must be postgresql://"),
        ("serve stored_app.py:agent --database=", "is empty"),
        ("serve stored_app.py:keeper --database postgresql://me:hunter2@{}/app", "keeps its threads itself"),
        ("run hi --database postgresql://me:hunter2@{}/app", "Add --thread"),
        ("serve postgresql://me:hunter2@{}/app", "postgresql://"),
        ("serve stored_app.py:agent postgresql://me:hunter2@{}/app", "postgresql://"),
    ],
)
def test_a_command_names_a_mistake_and_hides_the_password(in_a_project, tmp_path, closed_port, command, message):
    result = toolbind(*command.format(f"127.0.0.1:{closed_port}").split())
    assert result.status != 0 and message in " ".join(result.err.split())
    assert "hunter2" not in result.out + result.err
    assert [path.name for path in tmp_path.iterdir()] == ["stored_app.py"]


def test_threads_never_go_to_the_database_that_the_model_may_search(monkeypatch):
    monkeypatch.setenv("TOOLBIND_DATABASE_URL", "sqlite:///shop.db")
    assert chosen_database(None) == ""
    monkeypatch.setenv("TOOLBIND_THREADS_URL", "threads.db")
    assert (chosen_database(None), chosen_database("given.db")) == ("threads.db", "given.db")
