from tests.support.chat_server import ChatServer, refusal
from tests.support.examples import run_example


def test_the_loop_and_the_agent_send_the_same_requests():
    script = [
        {"name": "multiply", "args": {"a": 175, "b": 23}, "id": "first"},
        {"name": "add", "args": {"a": 4025, "b": 456}, "id": "second"},
        "等于 4481。",
    ]
    with ChatServer(script * 2) as server:
        result = run_example("four_steps", "175 * 23 + 456", "--model", "mock", "--base-url", server.url)
    assert (result.returncode, result.stderr) == (0, "")
    assert [part.count("等于 4481。") for part in result.stdout.split("# As an agent")] == [1, 1]
    histories = [request.body["messages"] for request in server.requests]
    assert histories[:3] == histories[3:]
    assert [message["content"] for message in histories[2] if message["role"] == "tool"] == ["4025", "4481"]


def test_the_hand_written_loop_tells_the_model_its_mistakes_and_an_error_is_one_line():
    mistakes = [
        {"name": "multiply", "args": {"a": "many", "b": 2}},
        {"name": "divide", "args": {"a": 1, "b": 2}},
        {"name": "add", "args": '{"a": 1, "b": "cut'},
    ]
    with ChatServer([*mistakes, refusal(401, "Wrong key")]) as server:
        result = run_example("four_steps", "--base-url", server.url, env={"TOOLBIND_MODEL": "mock"})
    bad_argument, unknown_name, cut_off = (request.body["messages"][-1]["content"] for request in server.requests[1:])
    assert "Invalid arguments for multiply" in bad_argument
    assert "multiply" in unknown_name
    assert "was not run" in cut_off
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "Wrong key" in result.stderr
