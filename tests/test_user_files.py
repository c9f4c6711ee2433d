"""The encoding of a user's file."""

import pytest

from toolbind._internal.user_files import decode

CHINESE = ["description: 商品名称", "summary: Get the order list by 编号", "1,Tom,上海", "x: 是"]
WESTERN = ["name: café", "Größe: 5 €", "25°C", "It’s “quoted” – ok", "São Paulo informações"]


@pytest.mark.parametrize(("usual", "lines"), [("gbk", CHINESE), ("cp1252", WESTERN)])
def test_a_few_words_among_much_ascii_decide_the_encoding(usual, lines):
    for line in lines:
        text = "key: the description of an item\n" * 200 + line
        for encoding in (usual, "utf-8", "utf-8-sig", "utf-16"):
            assert decode(text.encode(encoding)) == text, encoding
