"""The two applications, in Chinese, on the real fallback model."""

import re
import runpy

import pytest

from tests.support.examples import EXAMPLES, run_example
from toolbind.models.local.sources import FALLBACK

pytestmark = pytest.mark.real


def ask(example, *arguments):
    """The names of the tools that were called, and the answer."""
    done = run_example(example, *arguments, "--model", f"local:{FALLBACK}")
    assert done.returncode == 0, done.stderr
    answer = re.split(r"^\[result\].*\n", done.stdout, flags=re.MULTILINE)[-1]
    return re.findall(r"^\[call\] (\w+)", done.stdout, re.MULTILINE), answer


def test_the_stock_assistant_gives_the_price_and_introduces_the_company():
    names, answer = ask("stock_assistant", "--sample-data")
    assert set(names) == {"query_stock_price", "get_company_info"}
    assert "21.5" in answer
    assert "信息技术" in answer


@pytest.mark.parametrize(
    ("question", "fact"),
    [("滤网多久换一次？", r"[3三] ?个月"), ("报E03怎么办", "拆下主刷"), ("机器显示 E03 是啥意思", "主刷")],
)
def test_customer_service_answers_from_the_manual(question, fact):
    names, answer = ask("customer_service", question, "--embedding-model", "none")
    assert "rag_summarize" in names
    assert re.search(fact, answer)


def test_customer_service_writes_the_report_from_the_records():
    names, answer = ask("customer_service", "给我生成本月的使用报告", "--embedding-model", "none")
    assert {"fill_context_for_report", "fetch_external_data"} <= set(names)
    made_up_usage = runpy.run_path(EXAMPLES / "customer_service" / "records.py")["made_up_usage"]
    *figures, _ = made_up_usage("1001", 0)
    assert set(figures) <= set(map(int, re.findall(r"\d+", answer)))
