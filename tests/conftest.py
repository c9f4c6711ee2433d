"""Keeps every test away from outside services, the user's keys and the user's data."""

import asyncio
import inspect
import ipaddress
import os
import re
import signal
import socket

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support.both_libraries")
pytest_plugins = ["tests.support.drivers", "tests.support.postgres"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_KEPT = ("TOOLBIND_THREADS",)
for _name in list(os.environ):
    if _name not in _KEPT and (
        _name.endswith(("_API_KEY", "_BASE_URL", "_API_BASE")) or _name.startswith(("TOOLBIND_", "LANGSMITH_", "PG"))
    ):
        del os.environ[_name]
for _name in ("HF_TOKEN", "MODELSCOPE_API_TOKEN", "MODELSCOPE_ENDPOINT", "AZURE_OPENAI_ENDPOINT"):
    os.environ.pop(_name, None)

# A job in the background inherits SIG_IGN, and would pass it on to the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--uvloop", action="store_true", help="run only the async and server tests, on uvloop")


def pytest_configure(config):
    if config.option.uvloop:
        import uvloop

        asyncio.new_event_loop = asyncio.events.new_event_loop = uvloop.new_event_loop


def pytest_collection_modifyitems(config, items):
    if config.option.uvloop:
        items[:] = filter(_uses_a_loop, items)


def _uses_a_loop(item):
    """Known by its folder, its parameters (such as the async driver) or its source."""
    if item.path.parent.name == "web":
        return True
    return bool(re.search("async|ainvoke|astream|mcp", item.nodeid + inspect.getsource(item.function)))


def pytest_xdist_auto_num_workers(config):
    """Only the whole quick suite runs in parallel. A real model needs every core to itself."""
    whole_suite = config.option.markexpr == "not real" and not config.option.file_or_dir
    return min(os.cpu_count() or 1, 4) if whole_suite else 0


@pytest.fixture(autouse=True)
def private_data_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TOOLBIND_DATA_DIR", str(tmp_path_factory.mktemp("data")))


@pytest.fixture(autouse=True)
def loopback_only(request, monkeypatch):
    """Tests marked `real` may download models; no other test resolves an outside name."""
    if request.node.get_closest_marker("real"):
        return
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        name = host.decode() if isinstance(host, bytes) else host
        if name not in (None, "", "localhost") and not _is_loopback(name):
            pytest.fail(f"A test tried to reach {name}")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


def _is_loopback(name):
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
