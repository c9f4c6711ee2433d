"""/api/runs: the traces of the caller's own runs."""

from __future__ import annotations

import re
from typing import Any

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response

from toolbind._internal.threads import in_thread
from toolbind.errors import ConfigurationError, StoreError
from toolbind.web.bodies import json_response
from toolbind.web.callers import Caller
from toolbind.web.failures import RequestError, not_found
from toolbind.web.markdown import render
from toolbind.web.service import Service

MAX_LISTED = 200


async def list_runs(service: Service, caller: Caller, request: Request) -> Response:
    prefix = caller.own_prefix()
    if not service.trace:
        return json_response({"runs": []})
    filters = _filters(request.query_params)
    limit = int(_number(request.query_params, "limit") or MAX_LISTED)
    if not 1 <= limit <= MAX_LISTED:
        raise RequestError(f"'limit' is a number from 1 to {MAX_LISTED}.", param="limit")
    if filters["before"]:
        await _own_run(service, caller, filters["before"])
    try:
        runs = await in_thread(lambda: service.traces.runs(thread_prefix=prefix, limit=limit + 1, **filters))
    except ConfigurationError as error:
        raise RequestError(str(error)) from None
    return json_response({"runs": runs[:limit], **({"next": runs[limit - 1]["id"]} if len(runs) > limit else {})})


def _filters(query: QueryParams) -> dict[str, Any]:
    filters: dict[str, Any] = {name: query.get(name) or None for name in ("tool", "outcome", "before")}
    filters |= {name: _number(query, name) for name in ("since", "until")}
    return filters | {"search": query.get("search", ""), "failed": query.get("failed") == "true" or None}


def _number(query: QueryParams, name: str) -> float | None:
    if not query.get(name):
        return None
    if not re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", query[name]):
        raise RequestError(f"{name!r} must be a number. A time is in seconds since 1970.", param=name)
    return float(query[name])


async def get_run(service: Service, caller: Caller, request: Request) -> Response:
    run = await _own_run(service, caller, request.path_params["name"])
    return json_response({**run, "answer_blocks": await in_thread(lambda: render(run["answer"] or ""))})


async def get_requests(service: Service, caller: Caller, request: Request) -> Response:
    """Apart from the run, since each request repeats the history before it."""
    run = await _own_run(service, caller, request.path_params["name"])
    texts = await in_thread(lambda: service.traces.request_texts(run["id"], request.path_params["span"]))
    return json_response({"requests": texts})


async def _own_run(service: Service, caller: Caller, run_id: str) -> dict[str, Any]:
    prefix = caller.own_prefix()
    if not service.trace:
        raise not_found("such run")
    try:
        run = await in_thread(lambda: service.traces.get(run_id, requests=False))
    except StoreError:  # Its text may name other runs.
        raise not_found("such run") from None
    if run["id"] != run_id or not (run["thread_id"] or "").startswith(prefix):
        raise not_found("such run")
    return run
