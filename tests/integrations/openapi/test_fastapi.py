"""Tools made from a running FastAPI application's own document."""

import json

import pytest

from tests.support.cli import toolbind
from tests.support.rest_api import KEY, serving, shop
from toolbind import Command, ConfigurationError, InMemorySaver, ToolArgumentError, create_agent
from toolbind.integrations.openapi import load_openapi
from toolbind.store.traces import TraceStore
from toolbind.testing import ScriptedModel


@pytest.fixture(scope="module")
def app():
    return shop()


@pytest.fixture(scope="module")
def url(app):
    with serving(app) as url:
        yield url


@pytest.fixture(scope="module")
def tools(url):
    return {tool.name: tool for tool in load_openapi(f"{url}/openapi.json", headers={"X-Shop": KEY})}


def test_a_signature_is_flat_and_described(tools):
    schema = tools["put_item"].parameters
    assert list(schema["properties"]) == ["id", "name", "price", "body_id"]
    assert schema["required"] == ["id", "name", "price"]
    assert schema["properties"]["name"]["description"] == "商品名称"
    assert tools["list_items"].parameters["properties"]["tag"]["description"] == "Only with these tags."
    with pytest.raises(ToolArgumentError, match="price"):
        tools["put_item"].invoke({"id": "a", "name": "a", "price": 0}, approved=True)


TREE = {"name": "a", "children": [{"name": "b", "children": [{"name": "c", "children": [{"name": "d"}]}]}]}


@pytest.mark.parametrize(
    ("name", "args", "result"),
    [
        ("get_item", {"id": "茶"}, {"name": "茶", "price": 12.5}),
        (
            "list_items",
            {"tag": ["绿&茶", "b=c"], "in_stock": True, "x-region": "cn", "basket": "b7"},
            {"tag": ["绿&茶", "b=c"], "order": "name", "in_stock": True, "region": "cn", "basket": "b7"},
        ),
        ("put_item", {"id": "a b?#", "name": "杯", "price": 3, "body_id": 7}, {"name": "杯", "price": 3, "id": 7}),
        ("count_categories", TREE, 4),
        ("count_categories", {}, 0),
        ("add_up", {"body": [1, 2, 3]}, 6),
        ("review", {"text": "很好 & 便宜+", "stars": [4, 5]}, ["很好 & 便宜+", [4, 5]]),
        ("upload", {"file": "第一行\r\n--x", "title": "说明"}, ["说明", "第一行\r\n--x"]),
    ],
)
def test_the_application_gets_what_was_given(tools, name, args, result):
    assert tools[name].invoke(args, approved=True) == result


def test_a_recursive_schema_is_checked_at_every_depth(tools):
    with pytest.raises(ToolArgumentError, match="name"):
        tools["count_categories"].invoke(json.loads(json.dumps(TREE).replace('"d"', "[]")), approved=True)


def test_a_slash_cannot_reach_another_operation(url):
    [get_item] = load_openapi(f"{url}/openapi.json", headers={"X-Shop": KEY}, include="get_item")
    assert "would lead to /items/{id}/supplier" in get_item.invoke({"id": "茶/supplier"})
    assert get_item.invoke({"id": "../openapi.json"}).startswith("HTTP 404")


def test_a_write_waits_for_approval_and_an_error_reaches_the_model(app, tools, local, tmp_path):
    app.state.items["壶"] = {}
    calls = [{"name": name, "args": {"id": "壶"}} for name in ("delete_item", "get_item")]
    model = ScriptedModel([*calls, "Gone."])
    agent = local(create_agent(model, tools.values(), checkpointer=InMemorySaver(), trace=tmp_path / "traces.db"))
    config = {"thread_id": "t"}
    assert agent.invoke("删除壶", config)["__interrupt__"]
    assert "壶" in app.state.items
    messages = agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)["messages"]
    assert [(each.status, each.text) for each in messages if each.type == "tool"] == [
        ("success", "HTTP 204 No Content"),
        ("error", 'HTTP 404 Not Found: {"detail":"没有 壶"}'),
    ]
    assert KEY not in json.dumps([TraceStore(tmp_path / "traces.db").get(None), repr(model.requests)])
    assert [name for name, tool in tools.items() if tool.idempotent] == ["list_items", "get_item", "get_supplier"]
    assert all(tool.needs_approval != tool.idempotent for tool in tools.values())


def test_a_key_that_the_server_repeats_is_hidden(url):
    [tool] = load_openapi(f"{url}/openapi.json", headers={"X-Shop": "an-old-key-123"}, include="get_item")
    assert tool.invoke({"id": "茶"}) == 'HTTP 401 Unauthorized: {"detail":"[hidden] is no key"}'


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"include": "admin"}, "get_supplier"),
        ({"include": ["GET /items/{id}", "*_up"]}, "get_item add_up"),
        ({"include": ["items"], "exclude": ["DELETE", "put_item"]}, "list_items get_item"),
    ],
)
def test_operations_are_chosen(app, options, names):
    assert [tool.name for tool in load_openapi(app.openapi(), **options)] == names.split()


def test_a_misspelt_choice_is_refused(app):
    with pytest.raises(ConfigurationError, match="'delete_items' matches no operation"):
        load_openapi(app.openapi(), exclude=["delete_items"])


def test_commands_take_a_file_or_a_url(app, url, tmp_path):
    import yaml

    (tmp_path / "shop.json").write_text(json.dumps(app.openapi()), encoding="utf-8-sig")
    document = {**app.openapi(), "servers": [{"url": url}]}
    (tmp_path / "shop.YML").write_text(
        yaml.dump(document, allow_unicode=True, sort_keys=False), encoding="utf-16", newline="\r\n"
    )
    listed = [toolbind("tools", target, "--json").json for target in (*tmp_path.iterdir(), f"{url}/openapi.json")]
    assert len(listed[0]) == 9
    assert listed[0] == listed[1] == listed[2]
    assert "get_item" in toolbind("lint", tmp_path / "shop.json").out
    assert "HTTP 40" in toolbind("call", "get_item", "--tools", tmp_path / "shop.YML", "id=茶").err
    assert '"servers"' in toolbind("call", "get_item", "--tools", tmp_path / "shop.json", "id=茶").err
