"""`toolbind worker` in processes of its own, which die, and a server that restarts."""

import signal
import subprocess
import time
import uuid
from pathlib import Path

import pytest

from tests.support.cli import start_toolbind, toolbind
from tests.support.runs import texts
from tests.support.temporal import DevServer
from toolbind.integrations.temporal import TemporalAgent

SHOP = f"{Path(__file__).with_name('shop.py')}:agent"


class Shop:
    def __init__(self, folder):
        self.ledger, self.queue, self.workers = folder / "ledger", uuid.uuid4().hex, []
        self.ledger.touch()

    def agent(self, address):
        self.address = address
        return TemporalAgent(address=address, task_queue=self.queue)

    def start_worker(self, *options):
        arguments = ["worker", SHOP, "--address", self.address, "--task-queue", self.queue, *options]
        self.workers.append(start_toolbind(*arguments, env={"LEDGER": str(self.ledger)}, stderr=subprocess.DEVNULL))
        return self.workers[-1]

    def calls(self, at_least=0):
        deadline = time.monotonic() + 90
        while len(lines := self.ledger.read_text(encoding="utf-8").splitlines()) < at_least:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return [line.split() for line in lines]

    def let_calls_finish(self):
        self.ledger.with_suffix(".go").touch()


@pytest.fixture
def shop(tmp_path):
    shop = Shop(tmp_path)
    yield shop
    for worker in shop.workers:
        worker.kill()
        worker.communicate()


@pytest.mark.real
def test_after_a_kill_and_a_restart_only_a_safe_call_is_repeated(shop, tmp_path):
    with DevServer(tmp_path / "temporal.db") as server:
        run = shop.agent(server.address).start("greet; pay look")  # No worker is up yet.
        first = shop.start_worker()
        shop.calls(at_least=3)
        first.kill()
        server.kill()
        shop.let_calls_finish()
        server.start()
        shop.start_worker()
        greeted, paid, looked = texts(shop.agent(server.address).get_run(run.id).result())
    assert (greeted, looked) == ("greet done", "look done")
    assert "outcome is unknown" in paid
    assert sorted(name for name, _, _ in shop.calls()) == ["greet", "look", "look", "pay"]
    assert len({key for _, key, _ in shop.calls()}) == 3


@pytest.mark.real
def test_parallel_calls_spread_and_a_stopping_worker_finishes_its_own(shop, temporal_address):
    agent = shop.agent(temporal_address)
    leaving, _ = shop.start_worker("--slots", "1"), shop.start_worker("--slots", "1")
    run = agent.start("pay pay")
    assert len({process for _, _, process in shop.calls(at_least=2)}) == 2
    leaving.send_signal(signal.SIGTERM)
    shop.let_calls_finish()
    assert texts(run.result()) == ["pay done"] * 2
    assert leaving.wait(60) == 0


def test_only_an_agent_can_work(tmp_path):
    (tmp_path / "no_agent.py").write_text("agent = 5", encoding="utf-8")
    result = toolbind("worker", f"{tmp_path / 'no_agent.py'}:agent")
    assert result.status == 1
    assert "create_agent" in result.err
