import pytest

from tests.support.chat_server import ChatServer
from tests.support.examples import run_example
from tests.support.tool_services import URL_VARIABLES, tool_services

CALLS = [
    {"name": "query_stock_price", "args": {"symbol": "华胜天成"}},
    {"name": "get_company_info", "args": {"company": "华胜天成"}},
    {"name": "query_stock_price", "args": {"symbol": "不存在公司"}},
]


@pytest.mark.parametrize("sample_data", [False, True], ids=["services", "sample data"])
def test_each_step_is_shown(sample_data):
    with tool_services() as services, ChatServer([CALLS, "股价 21.5 元。\x1b[2J"]) as server:
        arguments = ["--model", "mock", "--base-url", server.url, *["--sample-data"] * sample_data]
        result = run_example("stock_assistant", *arguments, env=dict.fromkeys(URL_VARIABLES, services.url))
    assert (result.returncode, result.stderr) == (0, "")
    assert bool(services.requests) != sample_data
    assert ("made up" in result.stdout) == sample_data

    first, second = (request.body for request in server.requests)
    assert (first["stream"], first["messages"][-1]["content"]) == (True, "华胜天成股价多少，并介绍一下")
    price, company, _ = (message["content"] for message in second["messages"][-3:])
    assert '"price": 21.5' in price
    assert "信息技术服务公司" in company

    steps = [
        '[call] get_company_info {"company": "华胜天成"}',
        f"[result] query_stock_price: {price}",
        "股价 21.5 元。",
    ]
    assert sorted(steps, key=result.stdout.index) == steps
    assert "[error] query_stock_price" in result.stdout
    assert "\x1b" not in result.stdout
