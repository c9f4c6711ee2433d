"""Who sent a request, according to the application, and the threads that are theirs."""

from __future__ import annotations

import hashlib
import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from starlette.requests import Request

from toolbind._internal.threads import in_thread
from toolbind.agent.core.inputs import ONE_OFF
from toolbind.errors import ConfigurationError
from toolbind.web.failures import RequestError

ContextFunction = Callable[[Request], Any]
_USER_FIELDS = ("user_id", "user")


@dataclass(frozen=True)
class Caller:
    context: Any
    user: str | None
    is_known: bool
    """False if the context may tell users apart, but not in a way that the server can read."""
    _prefix: str
    """Starts the id of each of this user's threads, and of nobody else's.

    Approvals, traces and the state of tools are all keyed by thread id, so this alone keeps users apart.
    """

    def own_prefix(self) -> str:
        """The start of the threads and runs that this caller may read."""
        if not self.is_known:
            raise ConfigurationError(
                "The context function names no user, so saved threads and runs cannot be kept apart. Have it return "
                "the user as 'user_id', or 'user_id': None if all who hold the token may share them."
            )
        return self._prefix

    @property
    def chat_prefix(self) -> str:
        return f"{self.own_prefix()}chat-"

    def new_thread(self, kind: str) -> dict[str, Any]:
        """The config of a thread that the page does not list."""
        return thread_config(f"{self._prefix}{kind}-{os.urandom(12).hex()}")

    def one_off_config(self) -> dict[str, Any]:
        """The config of a run that keeps nothing, and so cannot pause."""
        return {**self.new_thread("api"), ONE_OFF: True}


def thread_config(thread_id: str) -> dict[str, Any]:
    return {"configurable": {"thread_id": thread_id}}


async def identify(request: Request, context_function: ContextFunction | None, app_id: str) -> Caller:
    context = await _context_of(request, context_function) if context_function else None
    user = _user_in(context)
    if user is None and not _is_anonymous(context):
        return Caller(context, None, False, "web-unknown-")
    digest = hashlib.sha256(ascii((app_id, user)).encode()).hexdigest()
    return Caller(context, user, True, f"web-{digest[:32]}-")


async def _context_of(request: Request, function: ContextFunction) -> Any:
    bodiless = Request(request.scope)  # So that no field of the body can become the context, even by mistake.
    try:
        if inspect.iscoroutinefunction(function):
            return await function(bodiless)
        context = await in_thread(lambda: function(bodiless))
        return await context if inspect.isawaitable(context) else context
    except PermissionError as error:
        raise RequestError(str(error) or "This request is not allowed.", status=403, code="refused") from None


def _is_anonymous(context: object) -> bool:
    """Whether a context with no user says so: it is empty, or its field for the user is None."""
    if isinstance(context, Mapping):
        return not context or any(field in context for field in _USER_FIELDS)
    return context is None or any(hasattr(context, field) for field in _USER_FIELDS)


def _user_in(context: object) -> str | None:
    for field in _USER_FIELDS:
        user = context.get(field) if isinstance(context, Mapping) else getattr(context, field, None)
        if user is None:
            continue
        if not isinstance(user, str | int | UUID):  # The text of any other object may be the same for two users.
            raise ConfigurationError(
                f"The context's {field!r} is a {type(user).__name__}, which cannot name a user. "
                "Have the context function return a string, an integer or a UUID as 'user_id'."
            )
        return str(user)
    return None
