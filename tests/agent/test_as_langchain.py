"""Programs that see the same on both libraries: the current run, its state, pauses, inner agents and history."""

import operator
import warnings
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

import pytest

from tests.support.both_libraries import ask, on_both, raised
from tests.support.runs import add, call, new_thread

pytestmark = pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")


@dataclass
class User:
    """A user."""

    name: str


def keep_newest(old, new):
    return [*old, *new][-3:]


def adder(lib):
    return lib.tool(add.func)


@on_both()
def test_tools_and_hooks_reach_the_store_and_the_run(lib):
    seen = []

    @lib.tool
    def remember(fact: str, runtime: lib.ToolRuntime, store: Annotated[Any, lib.InjectedStore]):
        """Remember."""
        runtime.store.put(("users", runtime.context.name), "fact", {"text": fact})
        seen.append(store is lib.get_store() is lib.get_runtime(User).store)
        config = lib.get_config()
        return (
            f"{lib.get_runtime().context.name} {config['configurable']['plan']} {config['metadata']['langgraph_node']}"
        )

    @lib.after_agent
    def recall(state, runtime):
        seen.append(runtime.store.get(("users", "小明"), "fact").value)

    model = lib.model(call("remember", fact="喜欢茶"), "Done.")
    agent = lib.agent(model, [remember], middleware=[recall], store=lib.InMemoryStore(), context_schema=User)
    result = agent.invoke(ask(), {"configurable": {"plan": "gold"}}, context=User("小明"))
    outside = [raised(RuntimeError, each) for each in (lib.get_store, lib.get_config, lib.get_stream_writer)]
    return result, seen, outside


@on_both()
def test_custom_streams(lib):
    @lib.tool
    def work(runtime: lib.ToolRuntime):
        """Work."""
        runtime.stream_writer("开始")
        lib.get_stream_writer()({"done": 1, "of": 2})
        return "ok"

    @lib.before_agent
    def greet(state, runtime):
        runtime.stream_writer(["hook"])

    agent = lib.agent(lib.model(call("work"), "Done."), [work], middleware=[greet])
    return [list(agent.stream(ask(), stream_mode=mode)) for mode in ("custom", ["custom", "updates"], "values")]


@on_both()
def test_a_tool_updates_the_state_through_reducers(lib):
    class State(lib.AgentState):
        user: str
        total: Annotated[int, operator.add]
        recent: Annotated[list, keep_newest]

    @lib.tool
    def note(n: int, runtime: lib.ToolRuntime):
        """Note."""
        result = lib.ToolMessage(f"{n} after {runtime.state['total']}", tool_call_id=runtime.tool_call_id)
        return lib.Command(
            update={"total": n, "recent": [n], "messages": [result], **({"user": "Ann"} if n == 1 else {})}
        )

    @lib.before_model(state_schema=State)
    def count(state, runtime):
        return {"recent": [state["total"]]}

    model = lib.model([call("note", n=1), call("note", n=2)], call("note", n=4), "Done.")
    agent = lib.agent(model, [note], middleware=[count], state_schema=State, checkpointer=lib.InMemorySaver())
    result = agent.invoke(ask(recent=[9]), thread := new_thread())
    single = lib.agent(lib.model(call("note", n=1), "Done."), [note], state_schema=State)
    streams = [list(single.stream(ask(recent=[1, 2, 3, 4]), stream_mode=mode)) for mode in ("updates", "values")]
    return result, result["messages"][2].name, agent.get_state(thread).values, streams


@on_both()
def test_updates_that_do_not_fit(lib):
    class State(lib.AgentState):
        user: str

    @lib.tool
    def name(user: str, runtime: lib.ToolRuntime):
        """Name."""
        results = [lib.ToolMessage("ok", tool_call_id=runtime.tool_call_id)] if user else []
        return lib.Command(update={"user": user, "messages": results})

    both = lib.agent(lib.model([call("name", user="a"), call("name", user="b")], "."), [name], state_schema=State)
    silent = lib.agent(lib.model(call("name", user=""), "."), [name], state_schema=State)
    return raised(lib.InvalidUpdateError, both.invoke, ask()), raised(ValueError, silent.invoke, ask())


@on_both()
def test_wrappers_update_the_state(lib):
    class State(lib.AgentState):
        log: Annotated[list, operator.add]

    @lib.wrap_model_call(state_schema=State)
    def around_model(request, handler):
        return lib.ExtendedModelResponse(handler(request), lib.Command(update={"log": ["model"]}))

    @lib.wrap_tool_call
    def around_tool(request, handler):
        return lib.Command(update={"messages": [handler(request)], "log": ["tool"]})

    model = lib.model(call("add", a=1, b=2), "3")
    return lib.agent(model, [adder(lib)], middleware=[around_model, around_tool]).invoke(ask())


@on_both()
def test_a_tool_asks_twice_while_another_finishes(lib):
    starts = []

    @lib.tool
    def book():
        """Book."""
        starts.append("book")
        return f"{lib.interrupt('哪天？')} {lib.interrupt({'seats': [1, 2]})}"

    @lib.tool
    def look():
        """Look."""
        starts.append("look")
        return "free"

    agent = lib.agent(lib.model([call("book"), call("look")], "Done."), [book, look], checkpointer=lib.InMemorySaver())
    first = agent.invoke(ask(), thread := new_thread())["__interrupt__"]
    waiting = agent.get_state(thread).interrupts
    second = agent.invoke(lib.Command(resume={first[0].id: "周五"}), thread)["__interrupt__"]
    return first, waiting, second, agent.invoke(lib.Command(resume=False), thread), sorted(starts)


@on_both()
def test_several_pauses_are_answered_by_id(lib):
    @lib.tool
    def confirm(n: int):
        """Confirm."""
        return lib.interrupt(n)

    model = lib.model([call("confirm", n=1), call("confirm", n=2)], "Done.")
    agent = lib.agent(model, [confirm], checkpointer=lib.InMemorySaver())
    pauses = agent.invoke(ask(), thread := new_thread())["__interrupt__"]
    bare = raised(RuntimeError, agent.invoke, lib.Command(resume="yes"), thread)
    return bare, agent.invoke(lib.Command(resume={pause.id: f"yes {pause.value}" for pause in pauses}), thread)


@on_both()
def test_hooks_and_wrappers_ask(lib):
    class State(lib.AgentState):
        said: Annotated[list, operator.add]

    @lib.before_model(state_schema=State)
    def first(state, runtime):
        return {"said": [lib.interrupt("first")]}

    @lib.wrap_model_call
    def second(request, handler):
        return lib.AIMessage(lib.interrupt("second"))

    @lib.after_model(state_schema=State)
    def third(state, runtime):
        return {"said": [lib.interrupt("third")]}

    agent = lib.agent(lib.model("?"), middleware=[first, second, third], checkpointer=lib.InMemorySaver())
    seen = [list(agent.stream(ask(), thread := new_thread()))]
    seen += [agent.invoke(lib.Command(resume=answer, update={"said": ["+"]}), thread) for answer in "abc"]
    return seen


@on_both("local")
def test_a_pause_with_no_checkpointer_cannot_be_resumed(lib):
    @lib.tool
    def confirm():
        """Confirm."""
        return lib.interrupt("Sure?")

    agent = lib.agent(lib.model(call("confirm"), "Done."), [confirm])
    return agent.invoke(ask()), raised(RuntimeError, agent.invoke, lib.Command(resume="yes"))


@on_both()
def test_breakpoints(lib):
    seen = []
    for stops in ({"interrupt_before": ["tools"]}, {"interrupt_after": ["tools"]}, {"interrupt_before": ["model"]}):
        model = lib.model(call("add", a=1, b=2), call("add", a=3, b=4), "Done.")
        agent = lib.agent(model, [adder(lib)], checkpointer=lib.InMemorySaver(), **stops)
        seen.append(list(agent.stream(ask(), thread := new_thread())))
        while upcoming := agent.get_state(thread).next:
            seen.append((upcoming, agent.invoke(None, thread)))
    return seen


def supervisor(lib, inner, *replies, **options):
    @lib.tool
    def delegate(task: str):
        """Delegate."""
        return " | ".join(message.content for message in inner.invoke(ask(task))["messages"] if message.content)

    return lib.agent(lib.model(*replies), [delegate], checkpointer=lib.InMemorySaver(), **options)


@on_both()
def test_an_inner_agent_inherits_and_its_question_reaches_the_caller(lib):
    asked = []

    @lib.tool
    def who(runtime: lib.ToolRuntime):
        """Who."""
        config = runtime.config
        known = runtime.context.name, config["configurable"]["plan"], "vip" in config["tags"], runtime.store is store
        return f"{known} {lib.interrupt('Sure?')}"

    inner = lib.create_agent(lib.model(lambda _: asked.append(1) or call("who"), "Inner done."), [who])
    store = lib.InMemoryStore()
    agent = supervisor(lib, inner, call("delegate", task="Who?"), "Done.", store=store, context_schema=User)
    config = {"configurable": {**new_thread()["configurable"], "plan": "gold"}, "tags": ["vip"]}
    first = agent.invoke(ask(), config, context=User("Ann"))
    return first, agent.invoke(lib.Command(resume="yes"), config, context=User("Ann")), asked


@on_both()
def test_an_inner_agent_remembers_only_with_checkpointer_true(lib):
    seen = []
    for remembers in (None, True):
        inner = lib.create_agent(lib.model("ok"), checkpointer=remembers, name="notes")
        agent, thread = supervisor(lib, inner, lambda m: call("delegate", task=m[-1].content), "Done."), new_thread()
        for question, config in ("一", thread), ("二", thread), ("三", new_thread()):
            seen.append(agent.invoke(ask(question), config)["messages"][-2])
    return seen


@on_both()
def test_inner_agents_stream_with_subgraphs(lib):
    @lib.tool
    def work():
        """Work."""
        lib.get_stream_writer()("half")
        return "ok"

    inner = lib.create_agent(lib.model(call("work"), "Inner done."), [work], name="worker")
    agent = supervisor(lib, inner, call("delegate", task="Go"), "Done.", name="boss")

    def stream(mode, **options):
        return list(agent.stream(ask(), new_thread(), stream_mode=mode, **options))

    def steps(namespace):
        return [part.partition(":")[0] for part in namespace]

    said = {}
    for namespace, (chunk, metadata) in stream("messages", subgraphs=True):
        key = (*steps(namespace), metadata["lc_agent_name"], metadata["langgraph_node"])
        said[key] = said.get(key, "") + chunk.content
    tagged = [(steps(namespace), *rest) for namespace, *rest in stream(["updates", "custom"], subgraphs=True)]
    return said, tagged, stream(["updates", "custom"])


@on_both()
def test_version_2(lib):
    @lib.tool
    def confirm():
        """Confirm."""
        lib.get_stream_writer()("asking")
        return lib.interrupt("Sure?")

    agent = lib.agent(lib.model(call("confirm"), "Done."), [confirm], checkpointer=lib.InMemorySaver())
    parts = list(agent.stream(ask(), new_thread(), stream_mode=["updates", "custom", "values"], version="v2"))
    paused = agent.invoke(ask(), thread := new_thread(), version="v2")
    done = agent.invoke(lib.Command(resume="yes"), thread, version="v2")
    return parts, paused.value, paused.interrupts, done.value, done.interrupts


def outline(snapshot):
    tasks = [(task.name, task.result if task.name == "tools" else None) for task in snapshot.tasks]
    return snapshot.next, snapshot.metadata["source"], snapshot.metadata["step"], snapshot.values, tasks


@on_both()
def test_history_and_forks(lib):
    hook = lib.after_agent(name="last")(lambda state, runtime: None)
    model = lib.model(call("add", a=1, b=2), "3")
    agent = lib.agent(model, [adder(lib)], middleware=[hook], checkpointer=lib.InMemorySaver())
    thread = new_thread()
    for question in "一二":
        agent.invoke(ask(question), thread)
    past = list(agent.get_state_history(thread))
    forks = [agent.invoke(None, past[3].config), agent.invoke(ask("三"), past[6].config)]
    history = list(agent.get_state_history(thread))
    places = {snapshot.config["configurable"]["checkpoint_id"]: at for at, snapshot in enumerate(history)}
    parents = [each.parent_config and places[each.parent_config["configurable"]["checkpoint_id"]] for each in history]
    chosen = agent.get_state_history(thread, filter={"source": "loop"}, before=past[1].config, limit=2)
    times = [datetime.fromisoformat(snapshot.created_at) for snapshot in history]
    assert times == sorted(times, reverse=True)
    old_branch, latest = agent.get_state(past[0].config), agent.get_state(thread)
    return forks, parents, [outline(each) for each in (*history, *chosen, old_branch, latest)]


@on_both()
def test_update_state(lib):
    class State(lib.AgentState):
        recent: Annotated[list, keep_newest]

    model = lib.model(call("add", a=1, b=2), "Done.")
    options = {"state_schema": State, "checkpointer": lib.InMemorySaver(), "interrupt_before": ["tools"]}
    agent, seen = lib.agent(model, [adder(lib)], **options), []

    def update(config, values, **options):
        made = agent.update_state(config, values, **options)
        state = agent.get_state(made)
        seen.append((state.next, state.metadata["source"], state.values))
        return made

    reply = agent.invoke(ask(), thread := new_thread())["messages"][-1]
    stopped = agent.get_state(thread).config
    [asked] = reply.tool_calls
    changed = lib.AIMessage("", id=reply.id, tool_calls=[{**asked, "args": {"a": 10, "b": 20}}])
    update(thread, {"messages": [changed], "recent": [1, 2, 3, 4]})
    seen.append(result := agent.invoke(None, thread))
    update(thread, {"messages": [lib.RemoveMessage(id=result["messages"][0].id), lib.HumanMessage("Thanks")]})
    answered = update(stopped, {"messages": [lib.ToolMessage("99", tool_call_id=asked["id"])]}, as_node="tools")
    seen.append(agent.invoke(None, answered))
    update(stopped, {"messages": [lib.ToolMessage("no", tool_call_id=asked["id"]), lib.AIMessage("I did not.")]})
    seen.append(agent.invoke(None, update(new_thread(), ask("Seeded"))))
    return seen


@on_both()
def test_batch(lib):
    def reply(messages):
        return f"{messages[-1].content}:{1 // len(messages[-1].content.strip('!'))}"

    agent = lib.agent(lib.model(reply), checkpointer=lib.InMemorySaver())
    threads = [new_thread() for _ in range(3)]
    first, failed, last = agent.batch([ask("a"), ask("!"), ask("bb")], threads, return_exceptions=True)
    return first, type(failed).__name__, last, agent.get_state(threads[2]).values


@on_both(None)
def test_graphs(lib):
    class Every(lib.AgentMiddleware):
        def before_agent(self, state, runtime): ...
        @lib.hook_config(can_jump_to=["end"])
        def before_model(self, state, runtime): ...
        def after_model(self, state, runtime): ...
        def after_agent(self, state, runtime): ...

    agents = [([], []), ([adder(lib)], []), ([adder(lib)], [Every()])]
    graphs = [lib.create_agent(lib.model(""), tools, middleware=hooks).get_graph() for tools, hooks in agents]
    assert "model -.-> tools;" in graphs[1].draw_mermaid()
    return [(sorted(g.nodes), sorted((e.source, e.target, e.conditional) for e in g.edges)) for g in graphs]


@on_both("local")
def test_with_config(lib):
    agent = lib.create_agent(lib.model(call("add", a=1, b=2)), [adder(lib)]).with_config({"recursion_limit": 3})
    return raised(lib.GraphRecursionError, lib.deploy(agent).invoke, ask())


@dataclass
class Event:
    """An event."""

    day: int


@on_both("local")
def test_response_formats(lib):
    def answer(response_format, *replies, **options):
        result = lib.agent(lib.model(*replies), response_format=response_format, **options).invoke(ask())
        return result["structured_response"], [m.content for m in result["messages"] if m.type == "tool"]

    bad, good = call("Event", day="soon"), call("Event", day=3)
    as_user = lib.wrap_model_call(lambda request, handler: handler(request.override(response_format=user_format)))
    user_format = lib.ToolStrategy(User, tool_message_content="ok")
    either = lib.ToolStrategy(User | Event, tool_message_content="收到", handle_errors="Try again.")
    by_class = lib.ToolStrategy(Event, tool_message_content="ok", handle_errors=lambda error: type(error).__name__)
    return (
        answer(either, bad, good),
        answer(either, call("User", name="Ann")),
        answer(by_class, bad, [good, good], good),
        answer(either, call("User", name="Bo"), middleware=[as_user]),
        raised(lib.StructuredOutputValidationError, answer, lib.ToolStrategy(Event, handle_errors=False), bad),
    )


@on_both(None)
def test_the_older_agent_with_its_hooks(lib):
    sent = []

    def trim(state):
        return {"llm_input_messages": [lib.HumanMessage("Earlier"), *state["messages"][-2:]]}

    def prompt(state, *, store):
        return [lib.SystemMessage(store.get(("p",), "k").value["text"]), *state["messages"]]

    def sign(state):
        reply = state["messages"][-1]
        return {"messages": [lib.AIMessage(f"{reply.content}!", id=reply.id)]}

    store, thread = lib.InMemoryStore(), new_thread()
    store.put(("p",), "k", {"text": "Be brief."})
    model = lib.model(lambda messages: sent.append(messages) or "ok")
    hooks = {"pre_model_hook": trim, "post_model_hook": sign, "prompt": prompt}
    with warnings.catch_warnings(action="ignore"):
        agent = lib.create_react_agent(model, [], checkpointer=lib.InMemorySaver(), store=store, **hooks)
    return [agent.invoke(ask(question), thread)["messages"] for question in "abc"], sent


@on_both()
def test_a_runtime_names_its_thread_and_chunks_name_their_message(lib):
    hook = lib.before_model(lambda state, runtime: runtime.stream_writer(runtime.execution_info.thread_id == name))
    agent = lib.agent(lib.model("One, two, three."), middleware=[hook], checkpointer=lib.InMemorySaver())
    name = (thread := new_thread())["configurable"]["thread_id"]
    first, *chunks = agent.stream(ask(), thread, stream_mode=["messages", "custom"])
    return first, {chunk.id for _, (chunk, _) in chunks} == {agent.get_state(thread).values["messages"][-1].id}


@on_both("local")
def test_an_edit_that_does_not_fit_leaves_its_own_pause_open(lib):
    def edit(a):
        return lib.Command(resume={pause.id: {"type": "edit", "edited_action": call("add", a=a, b=2)}})

    review = lib.HumanInTheLoopMiddleware({"add": True}, interrupt_mode="per_call", edit_notice=None)
    model = lib.model(call("add", a=1, b=2), "Done.")
    agent = lib.agent(model, [adder(lib)], middleware=[review], checkpointer=lib.InMemorySaver())
    [pause] = agent.invoke(ask(), thread := new_thread())["__interrupt__"]
    return raised(ValueError, agent.invoke, edit("many"), thread), agent.invoke(edit(40), thread)
