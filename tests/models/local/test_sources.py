"""From a name to a model file, with the real hub client and a loopback hub."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from toolbind import ConfigurationError, ModelError
from toolbind.models.local import convert
from toolbind.models.local.cache import trim
from toolbind.models.local.sources import DEFAULT, FALLBACK, model_file

RESOLVE = """
import sys
from toolbind import ToolbindError
from toolbind.models.local.sources import model_file
try:
    print(model_file(sys.argv[1]))
except ToolbindError as error:
    sys.exit(str(error))
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.asked.append(path)
        repo, _, name = path[1:].partition("/resolve/main/")
        files = hub.repos.get(repo.removeprefix("api/models/"))
        if files is None:
            return self.send_error(403)
        listing = {"id": repo, "siblings": [{"rfilename": name} for name in files]}
        body = files[name] if name else json.dumps(listing).encode()
        self.send_response(200)
        self.send_header("X-Repo-Commit", "c" * 40)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET" and name and hub.on_download:
            self.wfile.write(body[: len(body) // 2])
            hub.on_download()
        elif self.command == "GET":
            self.wfile.write(body)
        return None

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, cache):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.repos, server.asked, server.on_download = {}, [], None
        endpoint = f"http://127.0.0.1:{server.server_port}"
        environment = {**os.environ, "HF_ENDPOINT": endpoint, "HF_HOME": str(tmp_path / "hf"), "NO_PROXY": "*"}

        def resolve(name):
            server.process = subprocess.Popen(
                [sys.executable, "-c", RESOLVE, name],
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
            return server.process.communicate()

        server.resolve = resolve
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.real
def test_local_falls_back_with_a_notice_and_then_needs_no_network(hub, checkpoint):
    hub.repos[FALLBACK] = {file.name: file.read_bytes() for file in checkpoint.iterdir()}
    path, notice = hub.resolve("local")
    assert path.endswith("SmolLM3-3B-Q4_0.gguf\n")
    assert f"using {FALLBACK}" in notice
    hub.asked.clear()
    assert hub.resolve("local")[0] == path
    assert hub.asked == []


@pytest.mark.real
def test_a_refusal_is_forgotten_and_the_second_download_is_announced(hub, checkpoint, cache):
    hub.repos[FALLBACK] = {file.name: file.read_bytes() for file in checkpoint.iterdir()}
    assert f"To try it again, name it once: local:{DEFAULT}" in hub.resolve("local")[1]
    repo, _, file = DEFAULT.rpartition("/")
    hub.repos[repo] = {file: b"weights"}
    for record in cache.rglob("names/*"):
        os.utime(record, (0, 0))
    path, notice = hub.resolve("local")
    assert path.endswith(f"{file}\n")
    assert "Trying to download Qwen3-4B (2.5 GB)" in notice


@pytest.mark.real
def test_a_killed_download_is_not_taken_for_the_model(hub):
    hub.repos["some/model"] = {"m-Q8_0.gguf": b"8", "m-Q4_K_M.gguf": b"4" * 100_000, "mmproj-Q4_K_M.gguf": b"p"}
    hub.on_download = lambda: hub.process.kill()
    assert hub.resolve("some/model")[0] == ""
    hub.on_download = None
    assert Path(hub.resolve("some/model")[0].strip()).read_bytes() == b"4" * 100_000


@pytest.mark.real
def test_a_hub_that_cannot_be_reached_names_hf_endpoint(hub):
    hub.shutdown()
    hub.server_close()
    assert "set HF_ENDPOINT to a mirror" in hub.resolve("local")[1]


def test_an_interrupted_conversion_leaves_no_model(checkpoint, cache, monkeypatch):
    def interrupted(checkpoint, conversion, target):
        target.write_bytes(b"GGUF")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(convert, "convert", interrupted)
        model_file(str(checkpoint))
    assert [path.suffix for path in cache.rglob("*") if path.is_file() and path.stat().st_size] == []
    assert model_file(str(checkpoint)).stat().st_size > 10_000


def test_what_cannot_be_a_model_is_refused_with_its_cause(checkpoint):
    with pytest.raises(ConfigurationError, match="no model at"):
        model_file("models/missing.gguf")
    (checkpoint / "model.safetensors").write_bytes(b"half")
    with pytest.raises(ModelError, match="damaged"):
        model_file(str(checkpoint))
    (checkpoint / "config.json").write_text('{"model_type": "qwen3"}', encoding="utf-8")
    with pytest.raises(ConfigurationError, match="Name a GGUF build"):
        model_file(str(checkpoint))


def test_trimming_keeps_the_files_that_were_used_last(tmp_path):
    for age, name in enumerate("abc"):
        (tmp_path / name).write_bytes(b"x" * 10)
        os.utime(tmp_path / name, (1000 - age, 1000 - age))
    trim(tmp_path, 25)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]
