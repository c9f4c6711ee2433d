"""The table of routes, behind the guard. All but those under /api/page are public for good: see docs/serve.md."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from toolbind.web.bodies import error_response
from toolbind.web.callers import Caller, ContextFunction, identify
from toolbind.web.failures import RequestError
from toolbind.web.page import PageGuard, static_file
from toolbind.web.routes import openai, runs, threads, tools, transcripts
from toolbind.web.service import Service

RouteHandler = Callable[[Service, Caller, Request], Awaitable[Response]]

ROUTES: tuple[tuple[str, str, RouteHandler], ...] = (
    ("POST", "/v1/chat/completions", openai.chat_completions),
    ("GET", "/v1/models", openai.list_models),
    ("GET", "/v1/models/{name:path}", openai.get_model),
    ("GET", "/api/agent", tools.describe_agent),
    ("GET", "/api/threads", threads.list_threads),
    ("GET", "/api/threads/{name}", threads.get_thread),
    ("POST", "/api/threads/{name}", threads.take_turn),
    ("DELETE", "/api/threads/{name}", threads.delete_thread),
    ("POST", "/api/threads/{name}/stop", threads.stop_turn),
    ("GET", "/api/page/threads/{name}", transcripts.watch_transcript),
    ("GET", "/api/page/threads/{name}/media", transcripts.get_media),
    ("POST", "/api/page/threads/{name}/answers", transcripts.give_answer),
    ("GET", "/api/runs", runs.list_runs),
    ("GET", "/api/runs/{name}", runs.get_run),
    ("GET", "/api/runs/{name}/requests/{span}", runs.get_requests),
    ("GET", "/api/tools", tools.list_tools),
    ("POST", "/api/tools/{name:path}", tools.try_tool),
)


def create_app(
    service: Service,
    *,
    token: str,
    app_id: str = "",
    context: ContextFunction | None = None,
    host: str = "127.0.0.1",
    allowed_hosts: Iterable[str] = (),
) -> ASGIApp:
    """`app_id` keeps this application's threads and runs apart from others' in the same data folder."""

    def endpoint(handler: RouteHandler) -> Callable[[Request], Awaitable[Response]]:
        async def handle(request: Request) -> Response:
            return await handler(service, await identify(request, context, app_id), request)

        async def respond(request: Request) -> Response:
            await request.body()  # From here on, all that the connection can report is that the client left.
            try:
                return await service.running.run(handle(request), request.receive)
            except Exception as error:
                return error_response(error)

        return respond

    routes = [Route(path, endpoint(handler), methods=[method]) for method, path, handler in ROUTES]
    routes += [Route("/", static_file), Route("/static/{name:path}", static_file)]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _no_route, RequestError: _refuse})
    return PageGuard(app, token=token, host=host, allowed_hosts=allowed_hosts)


async def _refuse(request: Request, error: Exception) -> Response:
    return error_response(error)


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    error.detail = (
        f"There is no route {request.method} {request.scope['path']:.200}. "
        "A chat client needs a base URL that ends in /v1, and must use Chat Completions."
    )
    return error_response(error)
