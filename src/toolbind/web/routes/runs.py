"""/api/runs: the traces of the caller's own runs."""

from __future__ import annotations

from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from toolbind._internal.threads import in_thread
from toolbind.errors import StoreError
from toolbind.web.bodies import json_response
from toolbind.web.callers import Caller
from toolbind.web.failures import not_found
from toolbind.web.markdown import render
from toolbind.web.service import Service

MAX_LISTED = 200


async def list_runs(service: Service, caller: Caller, request: Request) -> Response:
    prefix = caller.own_prefix()
    if not service.trace:
        return json_response({"runs": []})
    failed = request.query_params.get("failed") == "true" or None
    runs = await in_thread(lambda: service.traces.runs(thread_prefix=prefix, failed=failed, limit=MAX_LISTED))
    return json_response({"runs": runs})


async def get_run(service: Service, caller: Caller, request: Request) -> Response:
    run = await _own_run(service, caller, request)
    return json_response({**run, "answer_blocks": await in_thread(lambda: render(run["answer"] or ""))})


async def get_requests(service: Service, caller: Caller, request: Request) -> Response:
    """Apart from the run, since each request repeats the history before it."""
    run = await _own_run(service, caller, request)
    texts = await in_thread(lambda: service.traces.request_texts(run["id"], request.path_params["span"]))
    return json_response({"requests": texts})


async def _own_run(service: Service, caller: Caller, request: Request) -> dict[str, Any]:
    run_id, prefix = request.path_params["name"], caller.own_prefix()
    if not service.trace:
        raise not_found("such run")
    try:
        run = await in_thread(lambda: service.traces.get(run_id, requests=False))
    except StoreError:  # Its text may name other runs.
        raise not_found("such run") from None
    if run["id"] != run_id or not (run["thread_id"] or "").startswith(prefix):
        raise not_found("such run")
    return run
