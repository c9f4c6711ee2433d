"""`toolbind serve`: an agent behind an OpenAI-compatible API and a web page."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from toolbind.cli.display.terminal import say
from toolbind.cli.options import (
    BaseUrl,
    DatabaseUrl,
    Model,
    NoTrace,
    System,
    ToolCalling,
    Tools,
    open_model,
    wants_trace,
)
from toolbind.cli.targets import open_tools
from toolbind.errors import ConfigurationError, needs_extra

if TYPE_CHECKING:
    from toolbind.models.base import ChatModel

ServedTarget = Annotated[
    str | None, Argument(metavar="[TARGET]", help="An agent, as in app.py:agent. Or give --tools and --model.")
]
Host = Annotated[str, Option(metavar="ADDRESS", help="Where to listen. 0.0.0.0 opens the server to the network.")]
Port = Annotated[int, Option(min=0, max=65535, metavar="NUMBER", help="0 takes any free port.")]
Context = Annotated[
    str | None,
    Option(metavar="FUNCTION", help="Turns a request into the run's context, and may name its user: app.py:context."),
]
AllowedHosts = Annotated[
    list[str] | None, Option("--allow-host", metavar="NAME", help="The server's name behind a proxy. May be repeated.")
]


def command(
    target: ServedTarget = None,
    tools: Tools = None,
    model: Model = None,
    base_url: BaseUrl = None,
    tool_calling: ToolCalling = None,
    system: System = None,
    context: Context = None,
    database: DatabaseUrl = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    allowed_hosts: AllowedHosts = None,
    no_trace: NoTrace = False,
) -> None:
    """Serve an agent as an OpenAI-compatible API and a web page.

    Every route needs a token: TOOLBIND_SERVE_TOKEN, or else a new one that is printed in the link.
    """
    if target and (tools or model or base_url or tool_calling or system):
        raise ConfigurationError(
            f"{target} has its own model, tools and prompt. Give either TARGET, or --tools, --model and --system."
        )
    with needs_extra("web"):
        from toolbind.integrations._http_guard import serve_token
        from toolbind.web.app import create_app
        from toolbind.web.server import Server, address_of, open_port
        from toolbind.web.service import Service
    from toolbind.tools.loading import load_object

    token, generated = serve_token()
    trace = wants_trace(no_trace)
    with ExitStack() as stack:
        agent = (
            load_object(target)
            if target
            else _agent_of(tools, open_model(model, base_url, tool_calling), system, stack)
        )
        service = Service(_with_database(agent, database, stack), trace=trace)
        context_function = load_object(context) if context else None
        if context and not callable(context_function):
            raise ConfigurationError(f"--context must name a function that takes the request, and {context} is none.")
        app = create_app(
            service,
            token=token,
            app_id=_app_id(agent, target),
            context=context_function,
            host=host,
            allowed_hosts=allowed_hosts or (),
        )
        listener = stack.enter_context(open_port(host, port))
        _announce(address_of(listener), token if generated else None)
        warn_if_exposed(host)
        Server(app, service.running).run([listener])


def warn_if_exposed(host: str) -> None:
    from toolbind.integrations._http_guard import is_loopback

    if not is_loopback(host):
        say("Other machines can reach this server, and HTTP is not encrypted: put it behind HTTPS.", "yellow")


def _agent_of(targets: list[str] | None, chat_model: ChatModel, system: str | None, stack: ExitStack) -> Any:
    from toolbind.agent.agent import create_agent

    tools = stack.enter_context(open_tools(targets, model=lambda: chat_model))
    return create_agent(chat_model, tools, system_prompt=system)


def _with_database(agent: Any, option: str | None, stack: ExitStack) -> Any:
    from toolbind.agent.agent import Agent
    from toolbind.store.threads.choice import chosen_database, saver_at

    if isinstance(agent, Agent) and agent.checkpointer is None and (database := chosen_database(option)):
        return agent.with_options(checkpointer=stack.enter_context(saver_at(database)))
    if option is not None:
        raise ConfigurationError("This agent keeps its threads itself. Take out its checkpointer, or --database.")
    return agent


def _app_id(agent: Any, target: str | None) -> str:
    """What tells this application's threads from another's: the agent's name, or else where it comes from."""
    if name := getattr(agent, "name", None):
        return f"name:{name}"
    source = (target or "").rpartition(":")
    return f"target:{Path(source[0]).resolve()}:{source[2]}"


def _announce(address: str, generated_token: str | None) -> None:
    """A token from the environment outlives this process, so it stays out of terminals and logs."""
    link = f"{address}/?token={generated_token}" if generated_token else f"{address}/"
    print(f"Web page: {link}")
    print(f"API:      {address}/v1")
    print(f"API key:  {generated_token or 'the value of TOOLBIND_SERVE_TOKEN'}", flush=True)
    say("Press Ctrl-C to stop.", "dim")
