"""Rules that the page's files keep, checked without a browser."""

import re
from pathlib import Path

import toolbind.web

STATIC = Path(toolbind.web.__file__).with_name("static")
FILES = {path.relative_to(STATIC).as_posix(): path.read_text(encoding="utf-8") for path in STATIC.rglob("*.*")}


def test_nothing_parses_html_or_names_another_site():
    for name, source in FILES.items():
        assert not re.search(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|DOMParser|\beval\(", source), name
        assert set(re.findall(r"https?://[\w.]+", source)) <= {"http://www.w3.org"}, name


def test_every_text_that_the_page_asks_for_is_there_in_both_languages():
    strings = dict(
        re.findall(r'^  "?([\w.]+)"?: \[\s*".+?",\s*"(.+?)",?\s*\]', FILES["common/strings.js"], re.MULTILINE)
    )
    asked = re.findall(r'\b(?:t|text|label|hint|badge|captioned|panel|more)\("([\w.]+)"', "".join(FILES.values()))
    assert len(asked) > 40
    assert set(asked) <= set(strings)
    assert [key for key, chinese in strings.items() if chinese.isascii()] == ["language.other"]
