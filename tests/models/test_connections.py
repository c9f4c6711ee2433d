"""One model across threads, event loops, batches, proxies and TLS."""

import asyncio
import datetime
import ipaddress
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.support.chat_server import ChatServer, Raw, refusal
from toolbind import ChatOpenAI, ConfigurationError, ModelConnectionError, ModelError
from toolbind.models.remote.http import connections, targets


def echo(body):
    question = body["messages"][-1]["content"]
    return refusal(400, "bad question") if question == "bad" else question


def batch(model, *args, **options):
    return model.batch(*args, **options)


def abatch(model, *args, **options):
    return asyncio.run(model.abatch(*args, **options))


@pytest.mark.parametrize("run", [batch, abatch])
def test_a_batch_keeps_its_order_and_its_bound(serve, run):
    together = threading.Barrier(3, timeout=20)
    model, server = serve(lambda body: together.wait() * "" + echo(body))
    questions = list("abcdefghi")
    assert [reply.text for reply in run(model, questions, {"max_concurrency": 3})] == questions
    assert len({request.port for request in server.requests}) == 3


@pytest.mark.parametrize("run", [batch, abatch])
def test_errors_in_a_batch(serve, run):
    model, _ = serve(echo)
    good, bad = run(model, ["a", "bad"], return_exceptions=True)
    assert (good.text, type(bad), run(model, [])) == ("a", ModelError, [])
    with pytest.raises(ModelError, match="bad question"):
        run(model, ["a", "bad"])
    with pytest.raises(ConfigurationError, match="use invoke"):
        run(model, "one")


def test_one_model_serves_many_threads_and_loops(serve, ask):
    model, _ = serve(echo)
    questions = [f"问题 {number}" for number in range(24)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda question: ask(model, question).text, questions)) == questions


def test_connections_are_used_again_and_end_with_their_loop(serve):
    model, server = serve(echo)

    async def twice():
        await model.ainvoke("a")
        assert [chunk async for chunk in model.astream("b")]
        assert model.invoke("c").text == "c"  # As in Jupyter.
        return asyncio.get_running_loop()

    loop = asyncio.run(twice())
    assert list(model.stream("d")) and model.invoke("e")
    ports = [request.port for request in server.requests]
    assert ports[0] == ports[1] and ports[2] == ports[3] == ports[4]
    assert loop not in connections._by_loop


@pytest.mark.parametrize("is_async", [False, True])
def test_an_idle_connection_that_the_server_closed_is_replaced(serve, is_async):
    model, server = serve(["a", "b"], max_retries=0)
    accepted, process = [], server._server.process_request
    server._server.process_request = lambda connection, peer: accepted.append(connection) or process(connection, peer)
    with asyncio.Runner() as runner:
        ask = (lambda question: runner.run(model.ainvoke(question))) if is_async else model.invoke
        assert ask("1").text == "a"
        accepted[0].shutdown(socket.SHUT_RDWR)
        assert ask("2").text == "b"


def test_a_cancelled_request_does_not_answer_the_next(serve):
    arrived, release = threading.Event(), threading.Event()
    model, _ = serve([lambda body: arrived.set() or (release.wait(20) and "late"), "own"])

    async def cancel_then_ask():
        task = asyncio.create_task(model.ainvoke("1"))
        await asyncio.to_thread(arrived.wait, 20)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        release.set()
        return await model.ainvoke("2")

    assert asyncio.run(cancel_then_ask()).text == "own"


@pytest.mark.parametrize("has_async_client", [False, True])
def test_the_users_own_client(serve, ask, has_async_client):
    options = {"headers": {"X-Mine": "1"}, "trust_env": False, "limits": httpx2.Limits(max_keepalive_connections=0)}
    async_client = httpx2.AsyncClient(**options, verify=False) if has_async_client else None
    clients = {"http_client": httpx2.Client(**options, verify=False), "http_async_client": async_client}
    model, server = serve([Raw(pieces=["data: {"], dies=True), "a"], **clients)
    assert ask(model).text == "a"
    assert server.requests[1].headers["x-mine"] == "1"


def test_a_proxy_is_used_except_for_this_machine(serve, ask_briefly, monkeypatch):
    model, server = serve(["direct"])
    with ChatServer(["proxied"]) as proxy:
        for name in ("no_proxy", "NO_PROXY", "all_proxy", "ALL_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.port}")
        far = ChatOpenAI("m", base_url=f"http://models.invalid:{server.port}/v1")
        assert (ask_briefly(far).text, ask_briefly(model).text) == ("proxied", "direct")


@pytest.fixture
def certificate(tmp_path):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    path = tmp_path / "server.pem"
    path.write_bytes(
        signed.add_extension(address, False).sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    yield path
    targets.tls_context.cache_clear()


def test_tls_is_verified(certificate, ask_briefly, monkeypatch):
    server = ChatServer(["secure"])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    server._server.socket = context.wrap_socket(server._server.socket, server_side=True)
    with server:
        model = ChatOpenAI("m", base_url=server.url.replace("http:", "https:"))
        with pytest.raises(ModelConnectionError, match=r"not trusted.*SSL_CERT_FILE"):
            ask_briefly(model)
        targets.tls_context.cache_clear()
        monkeypatch.setenv("SSL_CERT_FILE", f"{certificate}.missing")
        with pytest.raises(ConfigurationError, match="SSL_CERT_FILE"):
            ask_briefly(model)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert ask_briefly(model).text == "secure"


def test_a_plain_program_loads_nothing_heavy_and_exits_cleanly(serve):
    _, server = serve([{"name": "add", "args": {"a": 1}}, "2"])
    program = f"""
import sys
from toolbind import ChatOpenAI, create_agent
def add(a: int) -> int:
    "Add one."
    return a + 1
print(create_agent(ChatOpenAI("m", base_url="{server.url}"), [add]).invoke("hi")["messages"][-1].text)
print(sys.modules.keys() & {{"asyncio", "httpx2", "jsonschema_rs", "pydantic", "pydantic_core", "rich"}})
"""
    done = subprocess.run([sys.executable, "-W", "error", "-c", program], capture_output=True, text=True, check=False)
    assert (done.stdout.split(), done.stderr) == (["2", "set()"], "")
