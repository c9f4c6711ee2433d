import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolbind import ConfigurationError, ToolIndex, tool

DESCRIPTIONS = {
    "get_weather": "查询城市的天气，返回气温。",
    "query_stock_price": "查询股票的最新价格。",
    "track_parcel": "根据单号查询快递的物流进度。",
    "kaifapiao": "为订单开具增值税发票。",
    "qingjia": "提交请假申请，等待主管审批。",
    "convertCurrency": "Convert money between currencies.",
    "send_email": "Send an email to a recipient.",
    "calendar.create_event": "Schedules meetings.",
    "rotate_image": "Rotate a picture by some degrees.",
}
SCHEMAS = [{"name": name, "description": description} for name, description in DESCRIPTIONS.items()]
INDEX = ToolIndex(SCHEMAS)


def names(found):
    return [schema["name"] for schema in found]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("北京明天天气怎么样", "get_weather"),
        ("上海会下雨吗", "get_weather"),
        ("贵州茅台的股价", "query_stock_price"),
        ("我的包裹到哪了", "track_parcel"),
        ("帮我开一张发票", "kaifapiao"),
        ("我想请两天假", "qingjia"),
        ("100美元换成日元", "convertCurrency"),
        ("给老板发封邮件", "send_email"),
        ("Will it rain in Oslo?", "get_weather"),
        ("scheduling a meeting", "calendar.create_event"),
        ("ＲＯＴＡＴＥＤ images", "rotate_image"),
        ("kaifapiao", "kaifapiao"),
    ],
)
def test_the_right_tool_comes_first(query, first):
    assert names(INDEX.search(query, k=1)) == [first]


def test_it_returns_what_it_was_given_and_reads_parameters():
    def plain(isbn: str):
        """Look something up."""

    @tool
    def decorated(code: str):
        """Look something up.

        Args:
            code: An airport's letters.
        """

    index = ToolIndex(iter([plain, decorated]))
    assert (index.search("this ISBN"), index.search("airports"), len(index)) == ([plain], [decorated], 2)


@pytest.mark.parametrize(
    "forms", ["movie movies", "city cities", "rental rentals", "box boxes", "activity activities", "ship shipping"]
)
def test_forms_of_a_word_match(forms):
    for described, asked in (forms.split(), forms.split()[::-1]):
        tools = [{"name": "near", "description": f"{asked}ish"}, {"name": "same", "description": described}]
        assert names(ToolIndex(tools).search(asked, k=1)) == ["same"]


def test_each_request_of_a_question_gets_its_tool():
    rivals = [{"name": f"rotate_{n}", "description": "Rotate a scanned picture by some degrees."} for n in range(5)]
    found = ToolIndex(rivals + SCHEMAS).search("Rotate the scanned picture by 90 degrees. Then email it.", k=6)
    assert "send_email" in names(found)


def test_nothing_matches():
    assert INDEX.search("xylophone") == INDEX.search("") == INDEX.search("天气", k=0) == ToolIndex([]).search("a") == []


def test_a_name_comes_once_and_ties_keep_their_order():
    tools = [{"name": name, "description": "Tunes a piano."} for name in ("b", "b", "c", "d")]
    assert names(ToolIndex(tools).search("piano", k=2)) == ["b", "c"]


@given(st.text(), st.integers(0, 12))
def test_fewer_results_are_the_start_of_more(query, k):
    assert INDEX.search(query, k) == INDEX.search(query, 20)[:k]


def test_embeddings_find_what_keywords_miss():
    class Embeddings:
        def embed_documents(self, texts):
            return [self.embed_query(text) for text in texts]

        def embed_query(self, text):
            return [1, 0] if "Rotate" in text or "upside" in text else [0, 1]

    index = ToolIndex(SCHEMAS, embeddings=Embeddings())
    assert INDEX.search("it is upside down") == []
    assert names(index.search("it is upside down", k=1)) == ["rotate_image"]
    assert names(index.search("email", k=1)) == ["send_email"]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: INDEX.search(None),
        lambda: INDEX.search("a", k=-1),
        lambda: ToolIndex(SCHEMAS[0]),
        lambda: ToolIndex([], embeddings="m"),
    ],
)
def test_mistakes_are_refused(mistake):
    with pytest.raises(ConfigurationError):
        mistake()
