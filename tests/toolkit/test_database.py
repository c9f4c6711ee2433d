import json
import operator
import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest
import sqlalchemy as sa

from tests.support.postgres import PASSWORD
from toolbind.errors import ConfigurationError
from toolbind.toolkit import DatabaseTool, search_database

SLOW_VIEW = """CREATE VIEW slow AS WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n > 0)
               SELECT max(n) AS n FROM c"""
COLUMNS = ["id", "name", "status", "age", "joined", "seen", "vip", "balance"]


def fill(url):
    metadata = sa.MetaData()
    kinds = [sa.Integer, sa.Text, sa.Enum("active", "closed", name="status"), sa.Integer, sa.Date, sa.DateTime]
    kinds += [sa.Boolean, sa.Numeric(10, 2)]
    users = sa.Table("users", metadata, *map(sa.Column, COLUMNS, kinds), sa.Column("password", sa.Text))
    files = sa.Table("文件 表", metadata, sa.Column("名 称", sa.Text), sa.Column("data", sa.LargeBinary))
    sa.Table("secrets", metadata, sa.Column("value", sa.Text))
    rows = [
        (1, "张三", "active", 30, date(2026, 1, 5), datetime(2026, 3, 1, 9), True, Decimal("10.10"), "p"),
        (2, "O'Brien", "active", 17, date(2026, 2, 5), None, False, Decimal("0.50"), "p"),
        (3, "100% Ann", "closed", 45, date(2025, 12, 5), None, False, None, "p"),
        (4, "Bob", None, None, None, None, None, None, "p"),
    ]
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        metadata.create_all(connection)
        connection.execute(users.insert().values(rows))
        connection.execute(files.insert().values([("长" * 5000, b"\xff\x00")]))
        connection.exec_driver_sql(SLOW_VIEW)
    return url


@pytest.fixture(scope="module")
def sqlite_url(tmp_path_factory):
    return fill(f"sqlite:///{tmp_path_factory.mktemp('db') / '商店.db'}")


@pytest.fixture(scope="module")
def postgres_url(postgres):
    return fill(postgres.new_database().replace("postgresql:", "postgresql+psycopg:"))


@pytest.fixture(scope="module", params=["sqlite_url", pytest.param("postgres_url", marks=pytest.mark.real)])
def url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def search(url):
    return DatabaseTool(url, {"users": COLUMNS, "文件 表": None}, max_rows=4)


def ids(result):
    return [row["id"] for row in result["rows"]]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"status": "active", "age__gt": 18}, [1]),
        ({"Age__gte": "30", "age__lt": 45}, [1]),
        ({"age__lte": 17.5}, [2]),
        ({"age__lt": 10**30}, [1, 2, 3]),
        ({"status__ne": "active"}, [3, 4]),
        ({"status": None}, [4]),
        ({"status__ne": None}, [1, 2, 3]),
        ({"age__isnull": "false"}, [1, 2, 3]),
        ({"id": [1, "3"]}, [1, 3]),
        ({"id__in": []}, []),
        ({"age__not_in": [17, 30]}, [3, 4]),
        ({"name": "张三"}, [1]),
        ({"name": 7}, []),
        ({"name__contains": "o'b"}, [2]),
        ({"name__contains": "%"}, [3]),
        ({"name__like": "b%"}, [4]),
        ({"age__startswith": 4}, [3]),
        ({"joined__gte": "2026-01-05"}, [1, 2]),
        ({"seen__gt": "2026-03-01T08:00:00"}, [1]),
        ({"seen": "2026-03-01 09:00:00"}, [1]),
        ({"seen": "2026-03-01"}, [1]),
        ({"seen__gte": "2026-03-01", "seen__lte": "2026-03-01"}, [1]),
        ({"seen__gt": "2026-03-01"}, []),
        ({"seen__not_in": ["2026-03-01", "2026-03-02"]}, [2, 3, 4]),
        ({"vip": "true"}, [1]),
        ({"balance": 10.1}, [1]),
        ({"name": "x' OR '1'='1"}, []),
        (None, [1, 2, 3, 4]),
    ],
    ids=str,
)
def test_filters(search, filters, expected):
    assert ids(search.invoke({"table": "users", "filters": filters, "sort_by": "id"})) == expected


@pytest.mark.parametrize(
    ("sort_by", "expected"),
    [("age", [2, 1, 3, 4]), ("-age", [3, 1, 2, 4]), ("age DESC", [3, 1, 2, 4]), ("vip, -id", [3, 2, 1, 4])],
)
def test_sorting_puts_nulls_last(search, sort_by, expected):
    assert ids(search("users", sort_by=sort_by)) == expected


def test_the_limit_is_capped_and_says_when_it_cuts(url):
    result = DatabaseTool(url, ["users"], max_rows=2)("users", limit=1000, sort_by="id")
    assert (ids(result), result["note"]) == ([1, 2], "More than these 2 rows match.")


def test_the_model_sees_the_allowed_columns_and_no_others(search):
    message = search.invoke({"name": search.name, "args": {"table": "USERS"}, "id": "1", "type": "tool_call"})
    first = json.loads(message.content)["rows"][0]
    assert (list(first), first["name"], first["joined"]) == (COLUMNS, "张三", "2026-01-05")
    assert "users(id integer, name text, status" in search.description
    assert "password" not in search.description
    assert "secrets" not in search.description


def test_numbers_kept_as_text_compare_as_numbers(url):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE TABLE imported (id INTEGER, age TEXT)")
        connection.exec_driver_sql("INSERT INTO imported VALUES (1, '9'), (2, '100'), (3, '')")
    search = DatabaseTool(url, "imported")
    assert [ids(search("imported", {test: 18})) for test in ("age__lt", "age__gt")] == [[1], [2]]


def test_a_cell_that_is_no_number_is_neither_above_nor_below_one(sqlite_url):
    with sa.create_engine(sqlite_url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE TABLE ragged (id INTEGER, typed INTEGER, written TEXT)")
        for row in [(1, 9, " 9 "), (2, 100.5, "100.50"), (3, "", ""), (4, "未知", "未知"), (5, "1,200", "1,200")]:
            connection.exec_driver_sql("INSERT INTO ragged VALUES (?, ?, ?)", row)
    search = DatabaseTool(sqlite_url, "ragged")
    for column in ("typed", "written"):
        assert [ids(search("ragged", {f"{column}__{test}": 18})) for test in ("lt", "gt")] == [[1], [2]]


def table_of(url, kind, cells):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("DROP TABLE IF EXISTS sample")
        connection.exec_driver_sql(f"CREATE TABLE sample (id INTEGER, v {kind})")
        rows = [{"id": number, "v": cell} for number, cell in enumerate(cells)]
        connection.execute(sa.text("INSERT INTO sample VALUES (:id, :v)"), rows)
    return DatabaseTool(url, "sample")


@pytest.mark.parametrize(
    ("kind", "cells", "filters", "expected"),
    [
        ("TEXT", ["2026-01-31 18:00:00", "n/a"], {"v__lte": "2026-01-31"}, [0]),
        ("TEXT", ["2026-01-31 18:00:00", "n/a"], {"v__ne": "2026-01-31"}, [1]),
        ("TEXT", ["2025-12-31", "2026-01-01", "3000"], {"v__gte": "2026"}, [1, 2]),
        ("TEXT", ["007", "7"], {"v": "007"}, [0]),
        ("DATE", ["2026-01-31 10:00:00", "2026/1/31", "2026年1月31日", 20260131], {"v": "2026-01-31"}, [0, 1, 2, 3]),
        ("DATETIME", ["2026-01-31 02:00:00+08:00", "2026-02-01 03:00:00+08:00"], {"v": "2026-01-31"}, [0]),
        ("DATETIME", ["2026-01-31 02:00:00+08:00"], {"v": "2026-01-30T18:00Z"}, [0]),
        ("TIMESTAMP", [1769850000, 1769850000000, 2461071.5, 1700000000], {"v__gte": "2026-01-01"}, [0, 1, 2]),
        ("TIME", ["09:30", "10:00:00"], {"v__lte": "09:30:00"}, [0]),
        ("", [15, 200], {"v__gt": "10"}, [0, 1]),
        ("", [15, 200], {"v": "15"}, [0]),
        ("BOOLEAN", ["true", "False", 1, "Y"], {"v": True}, [0, 2, 3]),
        ("STRING", ["abc"], {"v": "abc"}, [0]),
        ("UUID", ["abc"], {"v": "abc"}, [0]),
    ],
    ids=str,
)
def test_an_sqlite_cell_counts_as_what_it_holds(sqlite_url, kind, cells, filters, expected):
    search = table_of(sqlite_url, kind, cells)
    assert ids(search("sample", filters, sort_by="id")) == expected
    assert "numeric" not in search.description


def test_letter_case_makes_no_difference_in_any_alphabet(url):
    search = table_of(url, "TEXT", ["MÜLLER", "müller", "Muller", "МОСКВА"])
    assert ids(search("sample", {"v__contains": "Müller"}, sort_by="id")) == [0, 1]
    assert ids(search("sample", {"v__like": "моск%"})) == [3]


def test_the_result_says_when_cells_could_not_be_compared(url):
    assert "such as '1,200'" in table_of(url, "TEXT", ["9", "", "1,200"])("sample", {"v__gt": 5})["note"]


def numbers(chance):
    """What a cell or a filter may hold, each with its value in Python."""
    value = chance.choice([chance.randint(-20, 120), chance.randint(0, 80) / 4])
    return chance.choice([str(value), f"{value:.2f}"]), value


def moments(chance):
    value = datetime(2026, 1, 29) + timedelta(hours=6 * chance.randrange(20))
    return value.strftime(chance.choice(["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y/%m/%d %H:%M"])), value


@pytest.mark.parametrize(
    ("kind", "draw"), [("TEXT", numbers), ("NUMERIC", numbers), ("TEXT", moments), ("TIMESTAMP", moments)]
)
def test_filters_and_sorting_agree_with_plain_python(url, kind, draw):
    chance = random.Random(1)
    cells = [(None, None) if chance.random() < 0.1 else draw(chance) for _ in range(40)]
    search = table_of(url, kind, [text for text, _ in cells])
    tests = {
        "gt": operator.gt,
        "gte": operator.ge,
        "lt": operator.lt,
        "lte": operator.le,
        "eq": operator.eq,
        "ne": operator.ne,
    }
    for _ in range(30):
        name, (written, value) = chance.choice(list(tests)), draw(chance)
        values = [cell for _, cell in cells]
        if draw is numbers:
            written = value if name in ("eq", "ne") else chance.choice([written, value])
        elif chance.random() < 0.5:
            written, value, values = str(value.date()), value.date(), [cell and cell.date() for cell in values]
        expected = [
            row for row, cell in enumerate(values) if (name == "ne" if cell is None else tests[name](cell, value))
        ]
        assert ids(search("sample", {f"v__{name}": written}, 100, "id")) == expected, (name, written)
    filled = sorted((cell for _, cell in cells if cell is not None), reverse=True)
    assert [cells[row][1] for row in ids(search("sample", None, 100, "-v"))][: len(filled)] == filled


def test_text_filters_agree_with_plain_python(url):
    chance = random.Random(2)

    def text(most):
        return "".join(chance.choices("aAüÜ文%_\\'/ ", k=chance.randint(1, most)))

    cells = [None, *(text(4) for _ in range(60))]
    search = table_of(url, "TEXT", cells)
    tests = {
        "contains": lambda cell, sought: sought.lower() in cell.lower(),
        "startswith": lambda cell, sought: cell.lower().startswith(sought.lower()),
        "endswith": lambda cell, sought: cell.lower().endswith(sought.lower()),
        "eq": operator.eq,
        "in": lambda cell, sought: cell in sought,
    }
    for _ in range(40):
        chosen = {name: [text(1), text(2)] if name == "in" else text(2) for name in chance.sample(sorted(tests), 2)}
        for filters in (chosen, dict(list(chosen.items())[:1])):
            expected = [
                row
                for row, cell in enumerate(cells)
                if cell and all(tests[name](cell, sought) for name, sought in filters.items())
            ]
            asked = {f"v__{name}": sought for name, sought in filters.items()}
            assert ids(search("sample", asked, 100, "id")) == expected, asked


@pytest.mark.real
def test_postgresqls_own_types_in_a_materialized_view(postgres_url):
    identifier = "00000000-0000-0000-0000-000000000001"
    with sa.create_engine(postgres_url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql(
            f"CREATE MATERIALIZED VIEW rich AS SELECT '{identifier}'::uuid AS id, ARRAY[1, 2] AS list, "
            """'{"a": "好"}'::jsonb AS doc, '2026-03-01 09:00+08'::timestamptz AS at, '1 day'::interval AS span"""
        )
    search = DatabaseTool(postgres_url, "rich")
    args = {"table": "rich", "filters": {"id": identifier, "at": "2026-03-01T01:00Z", "doc__contains": "好"}}
    (row,) = json.loads(search.invoke({"name": search.name, "args": args, "id": "1", "type": "tool_call"}).text)["rows"]
    assert (row["id"], row["list"], row["doc"]) == (identifier, [1, 2], {"a": "好"})


def test_large_values_are_summarised(search):
    (row,) = search("文件 表", {"名 称__startswith": "长"}, sort_by="名 称")["rows"]
    assert row == {"名 称": "长" * 1000 + "… [5000 characters]", "data": "[2 bytes]"}


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({"table": "secrets"}, "no table 'secrets'. Tables: users("),
        ({"table": "users; DROP TABLE users"}, "no table"),
        ({"filters": {"password__startswith": "p"}}, "no column 'password'. Its columns: id, name"),
        ({"filters": {"seen__gte": "20260301"}}, "seen takes a time such as"),
        ({"filters": {"seen__gte": 2026}}, "seen takes a time such as"),
        ({"sort_by": "password"}, "no column 'password'"),
        ({"sort_by": "id; DELETE FROM users"}, "no column"),
        ({"filters": {"age__over": 1}}, "gt, gte"),
        ({"filters": {"age": {"$gt": 1}}}, "age__gt"),
        ({"filters": {"age": "old"}}, "age takes a number"),
        ({"filters": {"age": "NaN"}}, "age takes a number"),
        ({"filters": {"joined__gt": "last week"}}, "2026-01-31"),
        ({"filters": {"age__gt": None}}, "one value"),
        ({"limit": -1}, "from 1 to 4"),
    ],
    ids=str,
)
def test_refusals(search, refusal, args, expected):
    assert expected in refusal(search, **{"table": "users"} | args)


def test_a_slow_query_is_stopped(url, refusal):
    assert "timed out after 0.5 s" in refusal(DatabaseTool(url, "slow", timeout=0.5), table="slow")


@pytest.mark.real
def test_a_view_that_writes_is_refused_by_postgresql(postgres_url, refusal):
    with sa.create_engine(postgres_url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE SCHEMA other; CREATE SEQUENCE counter")
        connection.exec_driver_sql("CREATE VIEW other.ticket AS SELECT nextval('counter') AS n")
    assert "read-only transaction" in refusal(DatabaseTool(postgres_url, ["other.ticket"]), table="other.ticket")


@pytest.mark.real
def test_a_failed_connection_does_not_show_the_password(postgres_url):
    with pytest.raises(ConfigurationError, match="does not exist") as caught:
        DatabaseTool(f"{postgres_url}-missing", "*")
    assert PASSWORD not in str(caught.value)


def test_a_star_allows_every_table_but_keeps_a_list_of_columns(sqlite_url):
    search = DatabaseTool(sqlite_url, "*, users(id)")
    assert search("users", {"id": 1}) == {"rows": [{"id": 1}]}
    assert search("secrets") == {"rows": [], "note": "No rows match."}


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        (None, "Name the tables"),
        (["user"], "no table 'user'"),
        ({"users": ["nam"]}, "Allow columns"),
        ({"users": []}, "Allow columns"),
        ("users()", "Allow columns"),
        ("users(id", "Write the tables as"),
    ],
)
def test_a_bad_allow_list_fails_at_once(sqlite_url, tables, expected):
    with pytest.raises(ConfigurationError, match=expected):
        DatabaseTool(sqlite_url, tables)


def test_a_bad_url_fails_at_once_and_creates_nothing(tmp_path):
    with pytest.raises(ConfigurationError, match="no SQLite file"):
        DatabaseTool(f"sqlite:///{tmp_path / 'none.db'}", "*")
    with pytest.raises(ConfigurationError, match="Examples"):
        DatabaseTool("shop.db", "*")
    assert not list(tmp_path.iterdir())


def test_the_ready_tool_reads_the_environment(sqlite_url, refusal, monkeypatch):
    assert "set TOOLBIND_DATABASE_URL" in refusal(search_database, table="users")
    monkeypatch.setenv("TOOLBIND_DATABASE_URL", sqlite_url)
    monkeypatch.setenv("TOOLBIND_DATABASE_TABLES", "users（id， name）")
    assert search_database("") == "Tables: users(id integer, name text)"
    assert search_database("users", {"id": 1}) == {"rows": [{"id": 1, "name": "张三"}]}
