import re

import pytest

from tests.support.chat_server import ChatServer
from tests.support.examples import run_example

SUBJECTS = {"天气": "天气|多少度|雨|冷|伞|风|气温", "股票": "股|涨", "算式": r"\d"}


def subject_of(text):
    return next((subject for subject, signs in SUBJECTS.items() if re.search(signs, text)), None)


def reader(body):
    """Calls the tool whose description names the question's subject, and names the subject when asked to rewrite."""
    text = body["messages"][-1]["content"]
    if "tools" not in body:
        return f"查询{subject_of(text.partition('like these:')[2])}"
    subject = subject_of(text)
    fitting = [tool["function"] for tool in body["tools"] if subject and subject in tool["function"]["description"]]
    return {"name": fitting[0]["name"], "args": {"text": text}} if fitting else "好的。"


@pytest.mark.real
def test_the_three_kinds_of_description_are_scored_on_the_same_cases():
    with ChatServer(reader) as server:
        result = run_example("descriptions", "--model", "mock", "--base-url", server.url)
    assert result.returncode == 0, result.stderr
    assert re.findall(r"^  (\w+) +(\d+ of \d+)", result.stdout, re.MULTILINE) == [
        ("unhelpful", "4 of 28"),
        ("described", "28 of 28"),
        ("unhelpful", "2 of 14"),
        ("described", "14 of 14"),
        ("tuned", "14 of 14"),
    ]
