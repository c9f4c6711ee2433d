import pytest

from tests.support.runs import call, new_thread
from toolbind import ConfigurationError, InMemorySaver, create_agent, tool
from toolbind.middleware import ToolSearchMiddleware, wrap_model_call
from toolbind.testing import ScriptedModel

SUBJECTS = ("weather", "hotels", "flights", "recipes", "movies", "invoices")
TOOLS = [tool(name, description=f"Returns {name}.")(lambda: "done") for name in SUBJECTS]


def offered(model):
    return [[spec["name"] for spec in request.tools] for request in model.requests]


def test_the_model_gets_the_best_few_and_can_search_for_more(deploy):
    model = ScriptedModel([call("search_tools", query="电影"), call("movies"), "Enjoy."])
    agent = create_agent(model, TOOLS, middleware=[ToolSearchMiddleware(k=1, always=[TOOLS[5]])])
    messages = deploy(agent).invoke("明天天气怎么样")["messages"]
    first = ["invoices", "search_tools", "weather"]
    assert offered(model) == [first, [*first, "movies"], [*first, "movies"]]
    assert model.requests[1].messages[-1].text == "You can now call: movies."
    assert messages[-2].text == "done"


def test_a_follow_up_keeps_the_tools_of_the_turn_before():
    model = ScriptedModel(["Sunny.", "Rainy.", "Pasta.", "Soup."])
    agent = create_agent(model, TOOLS, middleware=[ToolSearchMiddleware(k=2)], checkpointer=InMemorySaver())
    thread = new_thread()
    for question in ("The weather?", "And in Rome?", "Recipes?", "Another?"):
        agent.invoke(question, thread)
    assert [names[1:] for names in offered(model)] == [["weather"], ["weather"], ["recipes"], ["recipes"]]


def test_a_search_never_finds_a_withheld_tool():
    extra = {"name": "client_side", "description": "Runs elsewhere."}

    @wrap_model_call
    def withhold(request, handler):
        return handler(request.override(tools=[extra, *(found for found in request.tools if found.name != "invoices")]))

    model = ScriptedModel([call("search_tools", query="invoices"), call("invoices"), "Sorry."])
    messages = create_agent(model, TOOLS, middleware=[withhold, ToolSearchMiddleware(k=2)]).invoke("Hi")["messages"]
    assert offered(model) == [["search_tools", "client_side"]] * 3
    assert model.requests[1].messages[-1].text.startswith("No tool matches")
    assert messages[-2].status == "error"


def test_a_few_tools_need_no_search():
    model = ScriptedModel(["Hello."])
    create_agent(model, TOOLS[:2], middleware=[ToolSearchMiddleware()]).invoke("Hi")
    assert offered(model) == [["weather", "hotels"]]


def test_k_is_checked():
    with pytest.raises(ConfigurationError, match="at least 1"):
        ToolSearchMiddleware(k=0)
