"""Which hub is asked, and what to tell the user when it fails."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from toolbind.errors import ConfigurationError, ModelConnectionError, ModelError, ToolbindError
from toolbind.models.local.downloads.huggingface import HuggingFace
from toolbind.models.local.downloads.modelscope import ModelScope

T = TypeVar("T")
HUB_VARIABLE = "TOOLBIND_MODEL_HUB"


class Hub(Protocol):
    endpoint: str
    if_refused: str
    if_unreachable: str

    def list_files(self, repo: str) -> list[str]: ...

    def fetch(self, repo: str, file: str) -> Path:
        """A repository's files lie in one folder, under their own names. Only a whole file is ever there."""

    def cached(self, repo: str, file: str) -> Path | None: ...


def chosen_hubs() -> Sequence[Hub]:
    """A name may have another owner on another hub, so ModelScope is asked only if the user has named it."""
    choice = os.environ.get(HUB_VARIABLE, "").strip().lower()
    if choice not in ("", "huggingface", "modelscope"):
        raise ConfigurationError(f"{HUB_VARIABLE} is huggingface or modelscope, not {choice!r}.")
    if choice == "modelscope":
        return [ModelScope()]
    return [HuggingFace(), ModelScope()] if os.environ.get("MODELSCOPE_ENDPOINT") and not choice else [HuggingFace()]


def from_a_hub(repo: str, download: Callable[[Hub], T]) -> T:
    """What `download` gives for the first hub that does not fail."""
    failures: list[ModelError] = []
    for hub in chosen_hubs():
        try:
            return download(hub)
        except ToolbindError:
            raise
        except Exception as error:  # A client raises its own errors, its HTTP library's and its transfer library's.
            if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError | TimeoutError):
                raise  # The disk, not the network.
            failures.append(_failure(hub, repo, error))
    last = failures[-1]
    raise type(last)(" ".join(map(str, failures)), provider="local", status_code=last.status_code)


def _failure(hub: Hub, repo: str, error: BaseException) -> ModelError:
    cause = error.__cause__ or error
    response = getattr(error, "response", None) or getattr(cause, "response", None)
    status = getattr(response, "status_code", None)
    address = re.sub(r"//[^/]*@", "//", hub.endpoint)
    if status in (401, 403, 404, 451):
        return ModelError(f"{address} refused {repo} (HTTP {status}). {hub.if_refused}", status_code=status)
    reason = f"HTTP {status}" if status else type(cause).__name__
    return ModelConnectionError(f"Cannot download {repo} from {address} ({reason}). {hub.if_unreachable}")
