"""Who gets in: the token, the host, the origin and the size of the body."""

import re

import httpx2
import openai
import pytest

from toolbind import ConfigurationError, create_agent
from toolbind.integrations._http_guard import MAX_BODY_BYTES, serve_token
from toolbind.testing import ScriptedModel
from toolbind.web.app import ROUTES

PATHS = [(method, re.sub(r"{.*?}", "x", path)) for method, path, _ in ROUTES]


@pytest.fixture
def served(serve):
    return serve(create_agent(ScriptedModel([])))


@pytest.fixture
def browser(served):
    with httpx2.Client(base_url=served.url, verify=False, trust_env=False) as client:
        yield client


def test_every_route_needs_the_token(served, browser):
    for method, path in [*PATHS, ("GET", "/"), ("GET", "/static/main.js"), ("GET", "/?token=wrong"), ("GET", "/other")]:
        for header in (b"", b"Bearer", b"Bearer wrong", b"Basic test-token", "Bearer 令牌".encode()):
            assert browser.request(method, path, headers={b"authorization": header}).status_code == 401, path
    with pytest.raises(openai.AuthenticationError, match="TOOLBIND_SERVE_TOKEN"):
        served.openai(api_key="wrong").models.list()


def test_the_link_admits_a_browser_to_the_files_and_to_nothing_else(served, browser):
    page = browser.get("/", params={"token": served.token})
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "HttpOnly; SameSite=Strict" in page.headers["set-cookie"]
    assert served.token not in page.headers["set-cookie"] + page.text
    assert browser.get("/").status_code == 200
    assert browser.get("/static/main.js").headers["content-type"].startswith("text/javascript")
    assert browser.get("/static/..%2Fpage.py").status_code == 404
    for method, path in PATHS:
        assert browser.request(method, path, params={"token": served.token}).status_code == 401, path


def test_other_hosts_and_origins_are_refused_even_with_the_token(served):
    def status(**headers):
        return served.http.get("/v1/models", headers=headers).status_code

    assert status(host="localhost:9", origin="http://localhost:9") == status(host="[::1]:9") == 200
    assert status(origin=served.url) == status(origin="app://desktop-client") == 200
    for host in ("other.example", "127.0.0.1.other.example", "[bad"):
        assert status(host=host) == status(host=host, origin=f"http://{host}") == 403
    for origin in ("https://other.example", "http://127.0.0.1:9", "null", ""):
        assert status(origin=origin) == 403
    preflight = served.http.options("/v1/chat/completions", headers={"origin": "https://other.example"})
    assert not any(name.startswith("access-control") for name in preflight.headers)


def test_a_proxys_name_can_be_allowed(serve):
    http = serve(create_agent(ScriptedModel([])), allowed_hosts=["Agent.Example"]).http
    origin = {"origin": "https://agent.example"}
    assert http.get("/v1/models", headers=origin).status_code == 200
    assert http.get("/v1/models", headers={"host": "agent.example", **origin}).status_code == 200
    assert http.get("/v1/models", headers={"origin": "https://agent.example:444"}).status_code == 403


def test_a_large_body_is_refused_whether_or_not_its_length_is_stated(served):
    piece = b" " * (MAX_BODY_BYTES // 10)
    for body in (piece * 11, iter([piece] * 11)):
        response = served.http.post("/v1/chat/completions", content=body)
        assert (response.status_code, response.json()["error"]["code"]) == (413, "request_too_large")
    assert served.http.post("/v1/chat/completions", content=iter([piece] * 9 + [b"{}"])).status_code == 400


def test_the_token_comes_from_the_environment_or_is_generated(monkeypatch):
    monkeypatch.setenv("TOOLBIND_SERVE_TOKEN", " ")
    (first, generated), (second, _) = serve_token(), serve_token()
    assert generated and first != second and len(first) >= 32
    monkeypatch.setenv("TOOLBIND_SERVE_TOKEN", "mine\n")
    assert serve_token() == ("mine", False)
    monkeypatch.setenv("TOOLBIND_SERVE_TOKEN", "令牌")
    with pytest.raises(ConfigurationError, match="ASCII"):
        serve_token()
