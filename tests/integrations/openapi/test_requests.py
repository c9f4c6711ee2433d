"""What goes over the wire, and what a document may hold."""

import json
import logging

import pytest

from tests.support.rest_api import Recorder
from toolbind import ConfigurationError, ToolArgumentError, create_agent
from toolbind.integrations.openapi import load_openapi
from toolbind.middleware import ToolSearchMiddleware
from toolbind.testing import ScriptedModel

TOKEN = "tok/en-0123456789"
AUTH = {"Authorization": f"Bearer {TOKEN}", "X-Tenant": "acme-corp"}
LIST, OBJECT = ["blue", "black"], {"R": 100, "G": 200}


@pytest.fixture
def server():
    with Recorder() as server:
        yield server


def document(path="/a", method="get", schemas=None, **operation):
    paths = {path: {method: {"operationId": "op", **operation}}}
    return {"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas or {}}}


def with_body(schema, **schemas):
    body = {"required": True, "content": {"application/json": {"schema": schema}}}
    return document(method="post", requestBody=body, schemas=schemas)


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


@pytest.mark.parametrize(
    ("place", "style", "explode", "value", "written"),
    [
        ("path", "simple", False, "../admin", "/a/..%2Fadmin"),
        ("path", "simple", False, "%2e%2e?x#y\\", "/a/%252e%252e%3Fx%23y%5C"),
        ("path", "simple", False, LIST, "/a/blue,black"),
        ("path", "simple", False, OBJECT, "/a/R,100,G,200"),
        ("path", "simple", True, OBJECT, "/a/R=100,G=200"),
        ("path", "label", False, LIST, "/a/.blue,black"),
        ("path", "label", True, OBJECT, "/a/.R=100.G=200"),
        ("path", "matrix", False, LIST, "/a/;c=blue,black"),
        ("path", "matrix", True, LIST, "/a/;c=blue;c=black"),
        ("path", "matrix", True, OBJECT, "/a/;R=100;G=200"),
        ("query", "form", True, LIST, "/a?c=blue&c=black"),
        ("query", "form", True, OBJECT, "/a?R=100&G=200"),
        ("query", "form", True, False, "/a?c=false"),
        ("query", "form", True, 3.0, "/a?c=3"),
        ("query", "form", True, None, "/a"),
        ("query", "form", False, ["a,b", "茶"], "/a?c=a%2Cb,%E8%8C%B6"),
        ("query", "spaceDelimited", False, LIST, "/a?c=blue%20black"),
        ("query", "pipeDelimited", False, LIST, "/a?c=blue%7Cblack"),
        ("query", "deepObject", True, OBJECT, "/a?c%5BR%5D=100&c%5BG%5D=200"),
    ],
)
def test_styles(server, place, style, explode, value, written):
    parameter = {"name": "c", "in": place, "style": style, "explode": explode, "schema": {}}
    [tool] = load_openapi(document("/a/{c}" if place == "path" else "/a", parameters=[parameter]), base_url=server.url)
    tool.invoke({"c": value})
    assert server.seen[0].target == written


@pytest.mark.parametrize("args", [{"c": ".."}, {"c": "."}, {"c": ""}, {"c": "x", "h": "a\r\nX-Admin: 1"}])
def test_a_value_that_would_change_the_request_is_refused(server, args):
    [tool] = load_openapi(document("/a/{c}", parameters=[{"name": "h", "in": "header"}]), base_url=server.url)
    assert tool.invoke(args).startswith("Invalid arguments")
    assert not server.seen


def test_credentials_are_not_the_models_to_see_or_set(server, caplog):
    caplog.set_level(logging.DEBUG)
    names = {"x-tenant": "header", "Authorization": "header", "api_key": "query", "filter": "query"}
    parameters = [{"name": name, "in": place, "schema": {}} for name, place in names.items()]
    [tool] = load_openapi(document(parameters=parameters), base_url=f"{server.url}/v1/?api_key=k-987654", headers=AUTH)
    assert list(tool.args) == ["filter"]
    echo = json.dumps({"auth": TOKEN, "key": "k-987654", "tenant": "acme-corp"}).replace("/", r"\/").encode()
    server.replies = [(200, {"Set-Cookie": "user=1"}, echo)]
    assert tool.invoke({"filter": {"api_key": "x"}}) == {"auth": "[hidden]", "key": "[hidden]", "tenant": "acme-corp"}
    tool.invoke({})
    assert [seen.target for seen in server.seen] == ["/v1/a?api_key=k-987654"] * 2
    assert server.seen[1].headers["authorization"] == f"Bearer {TOKEN}"
    assert "cookie" not in server.seen[1].headers
    assert "k-987654" not in caplog.text


def test_a_name_is_hidden_only_in_the_place_where_it_is_supplied(server):
    parameters = [{"name": "id", "in": "query"}, {"name": "more", "in": "cookie", "schema": {}}]
    [tool] = load_openapi(document(parameters=parameters), base_url=server.url, headers={"Cookie": "id=7"})
    tool.invoke({"id": "8", "more": {"id": 9, "x": 1}})
    assert (server.seen[0].target, server.seen[0].headers["cookie"]) == ("/a?id=8", "id=7; x=1")


def test_a_redirect_takes_credentials_to_no_other_server(server):
    [tool] = load_openapi(document(), base_url=server.url, headers=AUTH)
    with Recorder() as other:
        server.replies = [(307, {"Location": "/b"}, b""), (302, {"Location": f"{other.url}/c"}, b"")]
        other.replies = [(200, {}, "there")]
        assert tool.invoke({}) == "there"
        assert "x-tenant" in server.seen[1].headers
        assert other.seen[0].headers.keys().isdisjoint({"authorization", "x-tenant"})
        server.replies = [(302, {"Location": f"{other.url}/c?t={TOKEN}"}, b"")]
        assert "not followed" in tool.invoke({})
        [write] = load_openapi(with_body({}), base_url=server.url)
        for status, location in (307, other.url), (301, "/b"):
            server.replies = [(status, {"Location": location}, b"")]
            assert "not followed" in write.invoke({"body": 1}, approved=True)
        assert len(other.seen) == 1


def test_the_documents_host_gets_the_headers_only_if_it_asks(server):
    given = {**document(), "servers": [{"url": "/{v}", "variables": {"v": {"default": "v2"}}}]}
    server.replies = [(401, {}, b""), (200, {}, given)]
    load_openapi(f"{server.url}/docs/api.json", headers=AUTH)[0].invoke({})
    assert [(seen.target, "authorization" in seen.headers) for seen in server.seen] == [
        ("/docs/api.json", False),
        ("/docs/api.json", True),
        ("/v2/a", True),
    ]
    server.replies = [(401, {}, b"")]
    with Recorder() as api, pytest.raises(ConfigurationError, match="HTTP 401"):
        load_openapi(f"{server.url}/api.json", base_url=api.url, headers=AUTH)
    assert len(server.seen) == 4


def test_replies_of_other_kinds(server):
    [read], [write] = (load_openapi(document(method=method), base_url=server.url) for method in ("get", "post"))
    server.replies = [
        (200, {"Content-Type": "text/plain; charset=gbk"}, "绿茶".encode("gbk")),
        (200, {"Content-Type": "image/png"}, b"\x89PNG\r\n"),
        (429, {"Retry-After": "7"}, b"slow down"),
        None,
        (504, {}, b"upstream"),
    ]
    assert [read.invoke({}) for _ in range(3)] == [
        "绿茶",
        b"\x89PNG\r\n",
        "HTTP 429 Too Many Requests (Retry-After: 7): slow down",
    ]
    for _ in range(2):
        unanswered = write.invoke({"name": "op", "args": {}, "id": "1"}, approved=True)
        assert unanswered.response_metadata["outcome"] == "unknown"
    assert "HTTP 504" in unanswered.text


def test_the_schemas_of_openapi_3_0(server):
    pet = {
        "required": ["id", "name"],
        "properties": {
            "id": {"type": "integer", "readOnly": True},
            "name": {"type": "string", "pattern": r"\p{javaLowerCase}("},
            "age": {"type": "integer", "minimum": 0, "exclusiveMinimum": True},
            "size": {"type": "string", "enum": ["s"], "nullable": True},
            "owner": {"nullable": True, "allOf": [ref("Owner")]},
        },
    }
    owner = {"oneOf": [{"type": "object", "properties": {"pet": ref("Pet")}}, {"type": "object"}]}
    body = {"allOf": [ref("Pet"), {"additionalProperties": {"type": "string"}}]}
    [tool] = load_openapi(with_body(body, Pet=pet, Owner=owner), base_url=server.url)
    assert (list(tool.args), tool.parameters["required"]) == (["name", "age", "size", "owner"], ["name"])
    for args in (
        {"name": "咪", "size": None, "owner": None, "more": "x"},
        {"name": "a", "owner": {"pet": {"name": "b"}}},
    ):
        tool.invoke(args, approved=True)
        assert json.loads(server.seen[-1].body) == args
    with pytest.raises(ToolArgumentError, match="age"):
        tool.invoke({"name": "a", "age": 0}, approved=True)


def test_no_outside_reference_is_fetched(server, caplog):
    outside = {"$ref": f"{server.url}/other.json#/x"}
    given = with_body({"properties": {"x": outside, "loop": ref("Loop")}}, Loop=ref("Loop"))
    given["paths"]["/b"] = {"get": {"parameters": [outside]}}
    [tool] = load_openapi(given)
    assert tool.parameters["properties"]["x"] == {}
    assert "'get_b' is left out" in caplog.text
    assert not server.seen


def test_names_are_plain_and_distinct():
    ids = ["repos/get", "repos get", "查天气", None]
    paths = {f"/p{index}/{{id}}": {"get": {"operationId": name}} for index, name in enumerate(ids)}
    names = [tool.name for tool in load_openapi({"openapi": "3.1.0", "paths": paths})]
    assert names == ["repos_get", "repos_get_2", "查天气", "get_p3_id"]


def test_a_web_of_schemas_stays_small():
    schemas = {
        f"S{index}": {
            "type": "object",
            "properties": {f"to{step}": ref(f"S{(index + step) % 50}") for step in range(6)},
        }
        for index in range(50)
    }
    [tool] = load_openapi(with_body(ref("S0"), **schemas))
    assert len(json.dumps(tool.parameters)) < 10_000
    assert "to2" in tool.parameters["properties"]["to1"]["properties"]


def test_tool_search_keeps_a_request_small():
    parameters = [{"name": f"p{index}", "in": "query", "description": "Some words. " * 90} for index in range(8)]
    operation = {"description": "A long story. " * 300, "parameters": parameters}
    paths = {f"/thing{index}": {"get": {**operation, "operationId": f"get_thing{index}"}} for index in range(60)}
    model = ScriptedModel(["ok"])
    tools = load_openapi({"openapi": "3.1.0", "paths": paths})
    create_agent(model, tools, middleware=[ToolSearchMiddleware()]).invoke("get thing42")
    assert "get_thing42" in [spec["name"] for spec in model.requests[0].tools]
    assert len(json.dumps(model.requests[0].tools)) < 3_000 * 4


def test_yaml_means_json(tmp_path):
    (tmp_path / "api.yaml").write_text(
        """
openapi: 3.0.0
x-shared: &shared {in: query, required: true}
paths:
  /a:
    get:
      parameters:
        - {<<: *shared, name: on, schema: {enum: [no, 09:30, 2026-03-01, 007, "1", 1, 1.5e3, ~]}}
      responses: {200: {}}
""",
        encoding="utf-8",
    )
    [tool] = load_openapi(tmp_path / "api.yaml")
    assert tool.parameters["required"] == ["on"]
    assert tool.parameters["properties"]["on"]["enum"] == ["no", "09:30", "2026-03-01", "007", "1", 1, 1500, None]


ALIASES = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"swagger": "2.0"}', "Swagger 2.0"),
        ("", "not an OpenAPI 3 document"),
        ("<!doctype html>", "web page"),
        ('{\n"a": }', "line 2"),
        ("a: b\n  c: d", "line 2"),
        ("a: " + "[" * 5_000, "nest"),
        (ALIASES, "aliases"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_document_is_refused(tmp_path, text, message):
    (tmp_path / "api").write_text(text, encoding="utf-8")
    with pytest.raises(ConfigurationError, match=message):
        load_openapi(tmp_path / "api")


@pytest.mark.parametrize("options", [{"headers": {"X-Key": None}}, {"headers": {"X": "密钥"}}, {"base_url": "host/v1"}])
def test_bad_options_are_refused(options):
    with pytest.raises(ConfigurationError):
        load_openapi(document(), **options)
