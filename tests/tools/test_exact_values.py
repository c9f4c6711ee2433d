"""Numbers and dates from a model's JSON text to the function, and rows and frames to the model's text."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
import sqlalchemy
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import BaseModel

from toolbind import ToolArgumentError, tool
from toolbind.models.codec import decode
from toolbind.recovery import RawCall, Recovery
from toolbind.tools import result_text


class Line(BaseModel):
    price: Decimal
    code: str | None = None


@tool
def take(
    text: str = "",
    money: Decimal | None = None,
    whole: int = 0,
    real: float | str = 0,
    anything: Any = None,
    lines: list[Line] | None = None,
    moment: datetime | None = None,
    day: date | None = None,
    clock: time | None = None,
):
    """Return the arguments."""
    return locals()


RECOVERY = Recovery({"take": take.parameters})
WAYS = {
    "native": lambda text: RECOVERY.recover("", [RawCall("take", text, "1")]),
    "parsed with the reply": lambda text: RECOVERY.recover("", [RawCall("take", decode(text), "1")]),
    "malformed": lambda text: RECOVERY.recover("", [RawCall("take", f"{text[:-1]},}}", "1")]),
    "in text": lambda text: RECOVERY.recover(f'<tool_call>{{"name": "take", "arguments": {text}}}</tool_call>', []),
}
NUMBERS = st.from_regex(r"-?(0|[1-9][0-9]{0,24})\.[0-9]{1,24}([eE]-?[0-9]{1,2})?|-?[1-9][0-9]{0,40}", fullmatch=True)


def received(name, written, way="native"):
    """Through JSON once more, as a call is stored over a pause or sent to a Temporal worker."""
    [call] = WAYS[way](f'{{"{name}": {written}}}').tool_calls
    return take.invoke(json.loads(json.dumps(call["args"])))[name]


@given(NUMBERS, st.sampled_from(sorted(WAYS)))
@example("3.10", "native")
@example("0.00001", "native")
@example("19.90", "parsed with the reply")
@example("12345678901234567.89", "in text")
def test_a_number_keeps_its_digits(written, way):
    assert received("text", written, way) == written
    assert received("money", written, way).as_tuple() == Decimal(written).as_tuple()
    [line] = received("lines", f'[{{"price": {written}, "code": {written}}}]', way)
    assert (line.price.as_tuple(), line.code) == (Decimal(written).as_tuple(), written)
    assert float(received("real", written, way)) == float(written)
    [call] = WAYS[way](f'{{"anything": [{written}], "real": {written}}}').tool_calls
    assert {type(call["args"]["anything"][0]), type(call["args"]["real"])} == {type(json.loads(written))}


@given(NUMBERS)
@example("1e23")
@example("9007199254740993.0")
@example("3.00000000000000000001")
def test_an_integer_is_exact_or_refused(written):
    if Decimal(written) == int(Decimal(written)):
        assert received("whole", written) == int(Decimal(written))
    else:
        with pytest.raises(ToolArgumentError, match="expected integer"):
            received("whole", written)


@pytest.mark.parametrize("args", [{"text": 3.10}, {"money": 12345678901234567.89}, {"lines": [{"price": 0.1 + 0.2}]}])
def test_a_float_that_may_have_lost_digits_is_refused(args):
    with pytest.raises(ToolArgumentError, match="in quotes"):
        take.invoke(args)


@given(
    st.datetimes(datetime(1900, 1, 1), datetime(2199, 1, 1)),
    st.sampled_from(["%Y%m%d", '"%Y%m%d"', '"%Y-%m-%d"', '"{0.year}/{0.month}/{0.day}"', '"%Y年{0.month}月%d日"']),
    st.sampled_from(["%Y%m%d%H%M%S", '"%Y%m%d%H%M%S"', '"%Y%m%dT%H%M%S"', '"%Y/%m/%d {0.hour}:%M:%S"', '"%FT%T"']),
)
@example(datetime(2026, 1, 31, 9, 30), '"%Y%m%d"', '"%Y%m%d%H%M%S"')
def test_a_date_is_the_one_that_was_written(moment, day_form, moment_form):
    day, whole = (moment.strftime(form.format(moment)) for form in (day_form, moment_form))
    assert received("day", day) == moment.date()
    assert received("moment", day) == datetime.combine(moment.date(), time())
    assert received("moment", whole) == moment.replace(microsecond=0)


@pytest.mark.parametrize("written", ["2026", '"202601"', "260131", "2026013109", "20260231", "2026.1", '"1/2/2026"'])
@pytest.mark.parametrize(("name", "form"), [("moment", "2026-01-31T09"), ("day", "2026-01-31"), ("clock", "09:30")])
def test_an_unclear_date_is_refused_with_the_right_form(name, form, written):
    with pytest.raises(ToolArgumentError, match=form):
        received(name, written)


@pytest.mark.parametrize("written", ["1769851800", '"1769851800"', "1769851800000", '"20260131T173000+0800"'])
def test_unix_time_and_offsets(written):
    assert received("moment", written) == datetime(2026, 1, 31, 9, 30, tzinfo=UTC)


class Reading(NamedTuple):
    city: str
    degrees: int


class Report(BaseModel):
    readings: list[Reading]


OSLO = {"city": "Oslo", "degrees": 4}


@pytest.mark.parametrize(
    ("value", "data"),
    [
        (Reading("Oslo", 4), OSLO),
        ({"now": (Reading("Oslo", 4),)}, {"now": [OSLO]}),
        (Report(readings=[Reading("Oslo", 4)]), {"readings": [OSLO]}),
        ({1: "a", "1": "b", "1_2": float("nan")}, {"1": "a", "1_3": "b", "1_2": "NaN"}),
        ([iter([1, 2]), {(0, 0): 3}], [[1, 2], {"[0, 0]": 3}]),
        (pd.Series([1, 2], index=["a", "b"]), {"a": 1, "b": 2}),
        (pd.Series([1, 2], index=["a", "a"]), [{"index": "a", "value": 1}, {"index": "a", "value": 2}]),
        (pd.DataFrame([[1, 2]], columns=["n", "n"]), [{"index": 0, "n": 1, "n_2": 2}]),
        (pd.DataFrame({"c": ["x"], "n": [1]}).set_index("c", drop=False), [{"c": "x", "n": 1}]),
        (pd.DataFrame({"n": pd.array([None], "Int64"), "t": [pd.NaT]}), [{"index": 0, "n": None, "t": None}]),
        (np.array(["2026-01-31"], "datetime64[ns]"), ["2026-01-31T00:00:00.000000000"]),
        (np.array([("Oslo", 4)], [("city", "U4"), ("degrees", int)]), [OSLO]),
    ],
)
def test_a_result_keeps_its_fields_and_rows(value, data):
    assert json.loads(result_text(value)) == data


NAMES = st.sampled_from(["name", "name_2", "index", "数量"])
CELLS = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False) | st.text('a文"\\')
ENGINE = sqlalchemy.create_engine("sqlite://")


@given(st.lists(st.tuples(NAMES, CELLS | st.none()), min_size=1, max_size=5))
def test_a_database_row_keeps_every_column(columns):
    query = "SELECT " + ", ".join(f'? AS "{name}"' for name, _ in columns)
    cells = tuple(cell for _, cell in columns)
    with closing(sqlite3.connect(":memory:")) as plain, ENGINE.connect() as connection:
        plain.row_factory = sqlite3.Row
        results = plain.execute(query, cells), connection.exec_driver_sql(query, cells)
        mappings = connection.exec_driver_sql(query, cells).mappings().all()
        for result in (*results, mappings):
            [row] = json.loads(result_text(result))
            assert tuple(row.values()) == cells
            assert all(key.startswith(name) for key, (name, _) in zip(row, columns, strict=True))


@given(
    st.lists(NAMES, min_size=1, max_size=4), st.lists(st.sampled_from("ab"), max_size=4), NAMES | st.none(), st.data()
)
def test_a_frame_keeps_every_cell(columns, labels, index_name, data):
    rows = [[data.draw(CELLS) for _ in columns] for _ in labels]
    frame = pd.DataFrame(rows, pd.Index(labels, name=index_name), columns, dtype=object)
    shown = [list(row.values()) for row in json.loads(result_text(frame))]
    assert [row[-len(columns) :] for row in shown] == rows
    assert all(label in row for label, row in zip(labels, shown, strict=True))
