"""Two `toolbind serve` processes, with nothing in common but PostgreSQL."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx2
import pytest

from tests.support.cli import start_toolbind
from tests.support.postgres import PASSWORD

APP = """
import time
from toolbind import create_agent, tool
from toolbind.testing import ScriptedModel

@tool(needs_approval=True)
def pay(order: str) -> str:
    "Pay."
    with open("payments", "a", encoding="utf-8") as payments:
        print(order, file=payments)
    time.sleep(60 if order == "slow" else 0)
    return "已付"

def reply(messages):
    return {"name": "pay", "args": {"order": messages[-1].text}} if messages[-1].type == "human" else messages[-1].text

agent = create_agent(ScriptedModel(reply), [pay], name="shop")
"""


class Server:
    def __init__(self, process):
        self.process = process
        self.printed = process.stdout.readline()
        assert self.printed, process.stderr.read()
        address = self.printed.split()[-1]
        self.http = httpx2.Client(
            base_url=f"{address}api", headers={"Authorization": "Bearer a-token-for-the-test"}, timeout=60
        )

    def turn(self, **body):
        return self.http.post("/threads/t", json=body)

    def approve(self):
        return self.turn(approval=self.thread()["approval"]["id"], decisions=[{"type": "approve"}])

    def thread(self):
        return self.http.get("/threads/t").json()


@contextmanager
def serving(folder, host, *arguments, **env):
    env |= {"TOOLBIND_SERVE_TOKEN": "a-token-for-the-test", "TOOLBIND_DATA_DIR": str(folder / host)}
    with start_toolbind("serve", "app.py:agent", "--port", 0, *arguments, env=env, cwd=folder) as process:
        try:
            server = Server(process)
            with server.http:
                yield server
        finally:
            process.kill()
        assert PASSWORD not in server.printed + "".join(process.communicate())


@pytest.mark.real
def test_servers_share_threads_approvals_and_locks_and_one_takes_over_after_a_kill(tmp_path, postgres):
    (tmp_path / "app.py").write_text(APP, encoding="utf-8")
    url, payments = postgres.new_schema(), tmp_path / "payments"
    with (
        ThreadPoolExecutor() as pool,
        serving(tmp_path, "first", "--database", url) as first,
        serving(tmp_path, "second", TOOLBIND_THREADS_URL=url) as second,
    ):
        first.turn(message="订单一")
        assert [thread["title"] for thread in second.http.get("/threads").json()["threads"]] == ["订单一"]
        answer = {"approval": second.thread()["approval"]["id"], "decisions": [{"type": "approve"}]}
        replies = pool.map(lambda server: server.turn(**answer), [first, second])
        assert sorted("已付" in reply.text for reply in replies) == [False, True]
        assert first.thread() == second.thread()

        second.turn(message="slow")
        doomed = pool.submit(first.approve)
        while "slow" not in payments.read_text(encoding="utf-8"):
            assert not doomed.done()
            time.sleep(0.05)
        for refusal in (second.turn(message="还在吗"), second.http.delete("/threads/t")):
            assert "thread_busy" in refusal.text

        first.process.kill()
        first.process.wait()
        with suppress(httpx2.HTTPError):
            doomed.result()
        assert "outcome is unknown" in second.turn(resume=True).text
        thread = second.thread()
    assert payments.read_text(encoding="utf-8").split() == ["订单一", "slow"]
    assert len(thread["messages"]) == 8 and "还在吗" not in json.dumps(thread, ensure_ascii=False)
    assert not list(tmp_path.glob("*/serve.db"))
