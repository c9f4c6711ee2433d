import collections
import dataclasses
import datetime
import decimal
import enum
import itertools
from pathlib import PurePosixPath

import pytest
from pydantic import BaseModel, SecretStr

from toolbind import AIMessage, ToolException
from toolbind.tools import error_message, result_text


class Size(enum.Enum):
    S = "小"


class Account(BaseModel):
    opened: datetime.date
    key: SecretStr


@dataclasses.dataclass
class Row:
    size: Size


LOOP = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (' 晴 "a"\n', ' 晴 "a"\n'),
        ({"城市": ["北京", 1.5, True]}, '{"城市": ["北京", 1.5, true]}'),
        (None, "null"),
        ([], "[]"),
        (0, "0"),
        (" \n", "(the tool returned no text)"),
        (Size.S, "小"),
        ([Row(Size.S)], '[{"size": "小"}]'),
        (Account(opened="2026-01-02", key="sk"), '{"opened": "2026-01-02", "key": "**********"}'),
        (datetime.date(2026, 1, 2), '"2026-01-02"'),
        ({datetime.date(2026, 1, 2): decimal.Decimal("0.10"), (1, 2): 3}, '{"2026-01-02": "0.10", "[1, 2]": 3}'),
        ({3, 1, 2}, "[1, 2, 3]"),
        (collections.deque([PurePosixPath("a/b")]), '["a/b"]'),
        ({"a": 1}.keys(), '["a"]'),
        ("文".encode(), "文"),
        (b"\xff\xfe", "(2 bytes of binary data)"),
        ("a\ud800", "a?"),
        (AIMessage("Hello"), "Hello"),
        (LOOP, "[[[[[[[...]]]]]]]"),
    ],
    ids=ascii,
)
def test_a_result_is_always_text(value, text):
    assert result_text(value) == text


def test_a_long_integer_keeps_its_digits():
    assert result_text(10**5000).strip('"') == "1" + "0" * 5000


def test_an_endless_result_is_stopped():
    with pytest.raises(ToolException, match="more than 1,000,000 items"):
        result_text(itertools.count())


@pytest.mark.parametrize(
    ("error", "text"),
    [(ToolException("没有"), "Error: 没有"), (KeyError("a"), "Error: KeyError: 'a'"), (OSError(), "Error: OSError")],
)
def test_an_error_result(error, text):
    message = error_message({"name": "f", "id": "c1"}, error)
    assert (message.content, message.status, message.tool_call_id, message.name) == (text, "error", "c1", "f")
