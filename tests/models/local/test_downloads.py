"""A mirror of Hugging Face, and ModelScope, each on a loopback server."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from huggingface_hub import constants

from toolbind import ConfigurationError, ModelError
from toolbind.models.local.sources import model_file
from toolbind.toolkit.knowledge.local_embedder import _download as download_embeddings

WEIGHTS = b"4" * 100_000
FILES = {"m-Q4_K_M.gguf": WEIGHTS, "tokenizer.json": b"{}", "tokenizer_config.json": b"{}", "onnx/model.onnx": b"o"}


class Hubs(BaseHTTPRequestHandler):
    """Both hubs, with the repository some/model. The mirror marks its files as Xet's, as the real ones do."""

    def do_GET(self):
        url = urlsplit(self.path)
        self.server.asked.append((url.path, self.headers))
        if "/some/model" not in url.path and not url.path.startswith("/storage/"):
            self.send(404, b"")
        elif url.path.endswith("/repo/files"):
            self.send(200, json.dumps({"Code": 200, "Data": {"Files": self.server.listing}}).encode())
        elif url.path.endswith("/repo"):
            query = parse_qs(url.query)
            assert query["Revision"] == ["master"]
            self.send(302, b"", Location=f"http://localhost:{self.server.server_port}/storage/{query['FilePath'][0]}")
        elif url.path.startswith("/storage/"):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            self.send(206 if start else 200, FILES[url.path.removeprefix("/storage/")][start:])
        elif not self.server.mirrors:
            self.send(403, b"")
        elif "/resolve/" in url.path:
            body = FILES[url.path.partition("/resolve/main/")[2]]
            digest, route = hashlib.sha256(body).hexdigest(), f"{self.server.url}/xet-token"
            xet = {"X-Xet-Hash": digest, "X-Xet-Refresh-Route": route}
            self.send(200, body, ETag=digest, **xet, **{"X-Repo-Commit": "c" * 40})
        else:
            self.send(200, json.dumps({"id": "some/model", "siblings": [{"rfilename": n} for n in FILES]}).encode())

    do_HEAD = do_GET

    def send(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if body == WEIGHTS and self.server.breaks_off:
            body = body[:30_000]
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hubs(tmp_path, cache, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hubs) as server:
        server.url, server.asked = f"http://127.0.0.1:{server.server_port}", []
        server.mirrors, server.breaks_off = True, False
        server.listing = [{"Path": "onnx", "Type": "tree", "Size": 0}] + [
            {"Path": name, "Type": "blob", "Size": len(body), "Sha256": hashlib.sha256(body).hexdigest()}
            for name, body in FILES.items()
        ]
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hf"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("NO_PROXY", "*")
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def modelscope(hubs, monkeypatch):
    monkeypatch.setenv("MODELSCOPE_ENDPOINT", hubs.url)
    monkeypatch.setenv("TOOLBIND_MODEL_HUB", "ModelScope")
    return hubs


@pytest.mark.real
def test_with_a_mirror_the_weights_come_from_it_and_not_through_xet(hubs):
    assert model_file("some/model").read_bytes() == WEIGHTS
    assert Path(download_embeddings("some/model", ["onnx/model.onnx"]), "onnx/model.onnx").read_bytes() == b"o"
    assert not [path for path, _ in hubs.asked if "xet" in path]


def test_a_failure_names_modelscope_which_is_second_once_its_address_is_set(hubs, monkeypatch):
    hubs.mirrors = False
    with pytest.raises(ModelError, match="TOOLBIND_MODEL_HUB=modelscope"):
        model_file("some/model")
    monkeypatch.setenv("MODELSCOPE_ENDPOINT", hubs.url)
    assert model_file("some/model").read_bytes() == WEIGHTS


def test_modelscope_resumes_and_keeps_its_token_from_other_hosts(modelscope, monkeypatch):
    monkeypatch.setenv("MODELSCOPE_API_TOKEN", "secret")
    modelscope.breaks_off = True
    assert model_file("some/model").read_bytes() == WEIGHTS
    stored = [headers for path, headers in modelscope.asked if path.startswith("/storage/")]
    assert [headers["Range"] for headers in stored] == [None, "bytes=30000-"]
    assert "secret" in str(modelscope.asked[0][1]) and "secret" not in "".join(map(str, stored))


def test_embeddings_from_modelscope_need_the_network_once(modelscope):
    folder = download_embeddings("some/model", ["onnx/model.onnx"])
    assert Path(folder, "onnx/model.onnx").read_bytes() == b"o"
    modelscope.asked.clear()
    assert (download_embeddings("some/model", ["onnx/model.onnx"]), modelscope.asked) == (folder, [])


@pytest.mark.parametrize(("change", "message"), [({"Sha256": "0"}, "checksum"), ({"Path": "../../q4.gguf"}, "outside")])
def test_a_file_that_is_not_as_listed_is_refused(modelscope, cache, change, message):
    modelscope.listing[1].update(change)
    with pytest.raises(ModelError, match=message):
        model_file("some/model")
    assert not list(cache.rglob("*.gguf"))


def test_what_modelscope_lacks_and_a_misspelt_hub_are_named(modelscope, monkeypatch):
    with pytest.raises(ModelError, match=r"refused other/model \(HTTP 404\).*ModelScope"):
        model_file("other/model")
    monkeypatch.setenv("TOOLBIND_MODEL_HUB", "modelscop")
    with pytest.raises(ConfigurationError, match="huggingface or modelscope"):
        model_file("other/model")
