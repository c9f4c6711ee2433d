"""`create_agent`, and the agent that it returns."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeAlias, Unpack, overload

from toolbind._internal.threads import in_thread
from toolbind.agent.answers import ProviderStrategy, ToolStrategy
from toolbind.agent.checkpoint import Checkpointer, load_state
from toolbind.agent.core.inputs import Breakpoints, StateEdit, read_thread_id, with_breakpoints
from toolbind.agent.definition import Definition, Options, as_checkpointer
from toolbind.agent.drivers import on_threads
from toolbind.agent.drivers.presenter import Presenter
from toolbind.agent.drivers.run import Run
from toolbind.agent.handle import DirectCall
from toolbind.agent.history import StateSnapshot, ThreadHistory
from toolbind.agent.protocol import AgentMiddleware
from toolbind.agent.result import AgentResult, AnswerT
from toolbind.agent.run_options import InvokeOptions, RunOptions, StreamMode, presenter_for
from toolbind.errors import ConfigurationError
from toolbind.messages import SystemMessage
from toolbind.models.batching import Batching, Config
from toolbind.models.chaining import Chainable
from toolbind.tools.command import END, read_update
from toolbind.tools.runtime import ContextT, merged_configs

if TYPE_CHECKING:
    from os import PathLike
    from types import UnionType

    from toolbind.agent.graph import GraphNode, StepGraph
    from toolbind.models.base import ChatModel
    from toolbind.tools import Tool

_NOT_OFFERED = {
    "stream_events astream_log": 'Use astream_events, or stream(version="v2").',
    "run arun": "Use invoke or ainvoke, and read result['messages'][-1].content.",
    "with_retry with_fallbacks": "Use ModelRetryMiddleware or ModelFallbackMiddleware.",
    "bulk_update_state abulk_update_state": "Call update_state for each update.",
    "batch_as_completed abatch_as_completed": "Use asyncio.as_completed over ainvoke.",
    "pipe pick assign map bind transform with_listeners with_types": "Its to_langchain() is a Runnable, which has.",
    "add_node add_edge compile builder": "It is ready to run, and can be a node of a graph of LangGraph's.",
}

_Given: TypeAlias = "ContextT | Mapping[str, Any] | None"
"""A context, or a dict to build it from."""


class Agent(Batching[AgentResult[AnswerT]], Chainable, Generic[ContextT, AnswerT]):
    """Holds nothing of any one run, so many threads and tasks can use it at once."""

    def __init__(self, options: Options) -> None:
        options = replace(options, checkpointer=as_checkpointer(options.checkpointer))
        self._definition = definition = Definition(options)
        self._options = replace(options, model=definition.model)
        self.name = options.name
        self.model = definition.model
        self.tools = list(definition.tools.values())
        self.middleware = list(options.middleware)
        self.checkpointer = definition.checkpointer
        self.store = options.store

    @overload
    def invoke(
        self, input: Any, config: Config = None, *, context: _Given[ContextT] = None
    ) -> AgentResult[AnswerT]: ...
    @overload
    def invoke(
        self, input: Any, config: Config = None, *, context: _Given[ContextT] = None, **options: Unpack[InvokeOptions]
    ) -> Any: ...

    def invoke(
        self, input: Any, config: Config = None, *, context: _Given[ContextT] = None, **options: Unpack[InvokeOptions]
    ) -> Any:
        """Run to an answer or a pause. `input` is a question, `{"messages": [...]}`, a `Command`, or None to resume."""
        run = self._run(input, config, context, _invoke_mode(options), options)
        items = list(on_threads.drive(run))
        return items if _invoke_mode(options) else run.presenter.result(run.loop)

    @overload
    async def ainvoke(
        self, input: Any, config: Config = None, *, context: _Given[ContextT] = None
    ) -> AgentResult[AnswerT]: ...
    @overload
    async def ainvoke(
        self, input: Any, config: Config = None, *, context: _Given[ContextT] = None, **options: Unpack[InvokeOptions]
    ) -> Any: ...

    async def ainvoke(
        self, input: Any, config: Config = None, *, context: _Given[ContextT] = None, **options: Unpack[InvokeOptions]
    ) -> Any:
        run = self._run(input, config, context, _invoke_mode(options), options)
        items = [item async for item in _as_tasks(run)]
        return items if _invoke_mode(options) else run.presenter.result(run.loop)

    def stream(
        self,
        input: Any,
        config: Config = None,
        *,
        context: _Given[ContextT] = None,
        stream_mode: StreamMode = "updates",
        **options: Unpack[RunOptions],
    ) -> Generator[Any, None, None]:
        """Run, yielding `values`, `updates`, `messages` or `custom`; a list of modes yields `(mode, chunk)`."""
        return on_threads.drive(self._run(input, config, context, stream_mode, options))

    def astream(
        self,
        input: Any,
        config: Config = None,
        *,
        context: _Given[ContextT] = None,
        stream_mode: StreamMode = "updates",
        **options: Unpack[RunOptions],
    ) -> AsyncGenerator[Any, None]:
        return _as_tasks(self._run(input, config, context, stream_mode, options))

    def as_tool(self, name: str | None = None, description: str | None = None, **options: Any) -> Tool:
        """A tool that hands a task to this agent and returns its answer. `options` are those of `@tool`."""
        from toolbind.agent.delegation import agent_tool

        return agent_tool(self, name, description, options)

    def astream_events(
        self, input: Any, config: Config = None, *, version: str = "v2", **options: Any
    ) -> AsyncGenerator[dict[str, Any], None]:
        """Run, yielding an event as each step, model call and tool call starts, streams and ends.

        `include_names`, `include_types`, `include_tags` and their `exclude_` forms choose among them.
        """
        from toolbind.callbacks.event_stream import event_stream

        return event_stream(partial(self.astream, input, config), version, options)

    def get_state(self, config: Config, *, subgraphs: bool = False) -> StateSnapshot:
        """What is stored of a thread: its latest state, or that at the config's `checkpoint_id`."""
        return self._history(config).snapshot()

    async def aget_state(self, config: Config, *, subgraphs: bool = False) -> StateSnapshot:
        return await in_thread(partial(self.get_state, config))

    def get_state_history(
        self,
        config: Config,
        *,
        filter: Mapping[str, Any] | None = None,
        before: Config = None,
        limit: int | None = None,
    ) -> Iterator[StateSnapshot]:
        """The thread at each of its steps, newest first. `filter` is matched against each one's `metadata`."""
        return self._history(config).snapshots(filter, before, limit)

    async def aget_state_history(
        self,
        config: Config,
        *,
        filter: Mapping[str, Any] | None = None,
        before: Config = None,
        limit: int | None = None,
    ) -> AsyncIterator[StateSnapshot]:
        snapshots = await in_thread(partial(self.get_state_history, config, filter=filter, before=before, limit=limit))
        while snapshot := await in_thread(partial(next, snapshots, None)):
            yield snapshot

    def update_state(self, config: Config, values: Any, as_node: str | None = None) -> dict[str, Any]:
        """Change a thread as if the step `as_node` had. Returns the config of the new checkpoint."""
        self._saver()
        run = self._run(StateEdit(*read_update(values), as_node), config, None, (), {})
        list(on_threads.drive(run))
        return ThreadHistory(run.loop.state, run.handle.config, run.loop.plan, self._definition.present).latest_config()

    async def aupdate_state(self, config: Config, values: Any, as_node: str | None = None) -> dict[str, Any]:
        return await in_thread(partial(self.update_state, config, values, as_node))

    def get_graph(self, config: Config = None, *, xray: bool | int = False) -> StepGraph:
        """The agent's steps, and the ways between them."""
        from toolbind.agent.graph import graph_of

        return graph_of(self._definition)

    @property
    def nodes(self) -> dict[str, GraphNode]:
        return {name: node for name, node in self.get_graph().nodes.items() if name != END}

    def with_config(self, config: Config = None, **keys: Any) -> Agent[ContextT, AnswerT]:
        """The same agent, with a config that every run starts from."""
        return self.with_options(config=merged_configs(self._options.config, {**(config or {}), **keys}))

    def with_options(self, **options: Any) -> Agent:
        """The same agent with some of `create_agent`'s arguments changed."""
        return Agent(replace(self._options, **options))

    if not TYPE_CHECKING:  # A type checker is to report these as it does any unknown name.

        def __getattr__(self, name: str) -> NoReturn:
            advice = next((text for names, text in _NOT_OFFERED.items() if name in names.split()), "")
            raise AttributeError(f"An agent has no {name!r}. {advice}".strip(), name=name, obj=self)

    def __repr__(self) -> str:
        return f"Agent(model={self.model!r}, tools={[tool.name for tool in self.tools]})"

    async def _call_directly(self, direct: DirectCall, config: Config, context: Any) -> dict[str, Any]:
        """One call in the model's place, under the agent's middleware, approvals and limits. No thread keeps it."""
        tool = self._definition.tools[direct.call["name"]]
        question = f"{tool.name}: {tool.description}"  # For middleware that picks tools by the question.
        run = Run(self._definition, question, config, context, Presenter((), self._definition.present), direct=direct)
        async for _ in _as_tasks(run):
            pass
        result: dict[str, Any] = run.presenter.result(run.loop)
        return result

    def _saver(self) -> Checkpointer:
        if self.checkpointer is None:
            raise ConfigurationError("This agent stores no state. Give it checkpointer=InMemorySaver().")
        return self.checkpointer

    def _history(self, config: Config) -> ThreadHistory:
        config = merged_configs(self._options.config, config)
        state = load_state(self._saver(), str(read_thread_id(config, required=True)))
        return ThreadHistory(state, config, self._definition.plan, self._definition.present)

    def _run(self, input: Any, config: Config, context: Any, mode: StreamMode, options: RunOptions) -> Run:
        definition = self._definition
        presenter = presenter_for(mode, definition.present, options)
        plan = with_breakpoints(definition.plan, options.get("interrupt_before"), options.get("interrupt_after"))
        return Run(definition, input, config, context, presenter, plan)


def _invoke_mode(options: InvokeOptions) -> StreamMode:
    """As in LangChain, `invoke` with another mode than "values" returns the list of that stream's items."""
    mode = options.get("stream_mode", "values")
    return () if mode == "values" else mode


def _as_tasks(run: Run) -> AsyncGenerator[Any, None]:
    from toolbind.agent.drivers import as_tasks

    return as_tasks.drive(run)


def create_agent(
    model: ChatModel | str,
    tools: Iterable[Any] | None = None,
    *,
    system_prompt: str | SystemMessage | None = None,
    middleware: Iterable[AgentMiddleware] | None = None,
    response_format: type[AnswerT]
    | ToolStrategy[AnswerT]
    | ProviderStrategy[AnswerT]
    | UnionType
    | Mapping[str, Any]
    | None = None,
    state_schema: type | None = None,
    context_schema: type[ContextT] | None = None,
    checkpointer: Checkpointer | bool | None = None,
    store: Any = None,
    interrupt_before: Breakpoints = None,
    interrupt_after: Breakpoints = None,
    name: str | None = None,
    max_steps: int = 50,
    max_repeats: int = 6,
    max_parallel_calls: int = 16,
    max_result_chars: int | None = None,
    tool_timeout: float | None = 120,
    trace: bool | str | PathLike[str] = False,
    debug: bool = False,
    cache: None = None,
    transformers: None = None,
) -> Agent[ContextT, AnswerT]:
    """Make an agent that lets `model` call `tools` until it can answer.

    Args:
        model: A chat model, or a name such as "deepseek:deepseek-flash" or "local".
        tools: Tools or plain functions.
        system_prompt: Sent first in every request, and left out of the returned messages.
        middleware: Hooks around the run, the model and the tools; see `toolbind.middleware`.
        response_format: A schema that the answer must fit. The answer comes back as "structured_response".
        state_schema: A subclass of `AgentState` that declares input keys of your own.
        context_schema: The class to build from a `context` that is given as a dict.
        checkpointer: Keeps threads, so that a run can remember, pause and resume. True makes an agent that tools
            invoke remember its earlier tasks, on the outer agent's thread.
        store: Long-term memory across threads, which tools and hooks get as `runtime.store`.
        interrupt_before: Steps, such as "tools", before which the run stops until `invoke(None, config)`.
        interrupt_after: Steps after which it stops.
        name: Shown in traces, and set on the agent's replies.
        max_steps: The most model calls in one run, those of inner agents included.
        max_repeats: The most rounds in a row that only repeat earlier calls and results.
        max_parallel_calls: The most calls under way at once.
        max_result_chars: Past this, the model gets a result's start and `read_result`. None: 50,000, or what fits.
        tool_timeout: Seconds that a call may take, unless its tool says otherwise. None waits for ever.
        trace: True, or a file's path, records every run for `toolbind trace`.
        debug: Prints each step's update.
        cache: Not offered.
        transformers: Not offered.
    """
    if cache is not None or transformers:
        raise ConfigurationError(
            "cache= and transformers= are not offered. Keep replies in a wrap_model_call hook, "
            'and read a run with stream(version="v2") or astream_events.'
        )
    del cache, transformers
    if any(isinstance(given, str | Mapping) or not isinstance(given, Iterable | None) for given in (tools, middleware)):
        raise ConfigurationError("tools and middleware are lists, also with one item: create_agent(model, [my_tool]).")
    return Agent(Options(**{**locals(), "tools": list(tools or ()), "middleware": list(middleware or ())}))
