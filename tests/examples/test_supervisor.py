import pytest

from tests.support.chat_server import ChatServer
from tests.support.examples import run_example
from tests.support.runs import call

REPLIES = [
    *(call("remember", fact="住在杭州"), "好的。"),
    *(call("ask_shipping", task="A17?"), call("track_order", order_id="A17"), "Friday.", "On Friday."),
    *(call("ask_refunds", task="Refund B42."), call("refund_order", order_id="B42"), "Reported.", "Done."),
    "杭州。",
]


@pytest.mark.parametrize("approves", [True, pytest.param(False, marks=pytest.mark.real)])
def test_it_delegates_remembers_and_asks(approves):
    with ChatServer(REPLIES) as server:
        result = run_example("supervisor", "--model", "mock", "--base-url", server.url, *["--yes"] * approves)
    assert (result.returncode, result.stderr) == (0, "")
    assert '    [call] track_order {"order_id": "A17"}' in result.stdout
    assert result.stdout.count("[approval] refund_order") == 1
    assert ("Refunded 320 yuan" in result.stdout) == approves
    system, _ = server.requests[-1].body["messages"]
    assert "住在杭州" in system["content"]
