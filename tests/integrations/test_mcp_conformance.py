"""The official conformance suite, against our server and our client. It needs Node 22."""

import json
import subprocess
import sys

import pytest

from tests.support import conformance
from tests.support.asgi import running
from toolbind.integrations._http_guard import HttpGuard
from toolbind.integrations.mcp import create_server
from toolbind.integrations.mcp.http_app import http_app

pytestmark = pytest.mark.real

SUITE = "@modelcontextprotocol/conformance@0.1.16"
NOT_OFFERED = ("resources-", "prompts-", "completion-", "tools-call-sampling")


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conformance")
    subprocess.run(["npm", "install", "--silent", "--prefix", folder, SUITE], check=True)
    return ["node", folder / "node_modules/@modelcontextprotocol/conformance/dist/index.js"]


def test_our_server(suite, tmp_path):
    guarded = HttpGuard(http_app(create_server(conformance.served_tools())), token="sesame")

    async def with_token(scope, receive, send):  # The suite has no way to send one.
        headers = [*scope.get("headers", ()), (b"authorization", b"Bearer sesame")]
        await guarded({**scope, "headers": headers}, receive, send)

    with running(with_token) as url:
        command = [*suite, "server", "--url", f"{url}/mcp", "--suite", "all", "--output-dir", tmp_path]
        subprocess.run(command, capture_output=True, check=False)
    faults = {}
    for file in tmp_path.glob("*/checks.json"):
        checks = json.loads(file.read_text(encoding="utf-8"))
        name = file.parent.name.removeprefix("server-")
        faults[name] = [check.get("errorMessage") for check in checks if check["status"] in ("FAILURE", "WARNING")]
    offered = {name: found for name, found in faults.items() if not name.startswith(NOT_OFFERED)}
    assert {name: found for name, found in offered.items() if found} == {}
    assert (len(offered), len(faults)) == (19, 32)


@pytest.mark.parametrize("scenario", ["initialize", "tools_call", "elicitation-sep1034-client-defaults", "sse-retry"])
def test_our_client(suite, scenario, tmp_path):
    client = subprocess.list2cmdline([sys.executable, conformance.__file__])
    command = [*suite, "client", "--command", client, "--scenario", scenario, "--timeout", "120000"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
