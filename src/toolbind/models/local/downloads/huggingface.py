"""Hugging Face and its mirrors. Its client draws the progress bar and keeps unfinished files apart."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub
from huggingface_hub import constants

_OWN_ENDPOINT = "https://huggingface.co"


class HuggingFace:
    if_refused = (
        "Check the name; a private or gated model needs HF_TOKEN. HF_ENDPOINT chooses a mirror, and "
        "TOOLBIND_MODEL_HUB=modelscope chooses ModelScope."
    )
    if_unreachable = (
        "Where huggingface.co is blocked, as in mainland China, set HF_ENDPOINT to a mirror such as "
        "https://hf-mirror.com, or set TOOLBIND_MODEL_HUB=modelscope to download from ModelScope."
    )

    def __init__(self) -> None:
        # The client reads the variable only when it is imported.
        self.endpoint = (os.environ.get("HF_ENDPOINT", "").strip() or constants.ENDPOINT).rstrip("/")

    def list_files(self, repo: str) -> list[str]:
        # One try: the client's other calls retry for minutes where the hub is blocked.
        with self._configured():
            listing = huggingface_hub.HfApi(self.endpoint).model_info(repo, timeout=15)
        return [file.rfilename for file in listing.siblings or ()]

    def fetch(self, repo: str, file: str) -> Path:
        with self._configured():
            return Path(huggingface_hub.hf_hub_download(repo, file, endpoint=self.endpoint))

    def cached(self, repo: str, file: str) -> Path | None:
        path = huggingface_hub.try_to_load_from_cache(repo, file)
        return Path(path) if isinstance(path, str) else None

    @contextmanager
    def _configured(self) -> Iterator[None]:
        """Xet would fetch the weights from Hugging Face's own storage, whatever the endpoint."""
        before = constants.HF_HUB_DISABLE_XET, constants.HF_HUB_DISABLE_TELEMETRY
        constants.HF_HUB_DISABLE_XET |= self.endpoint != _OWN_ENDPOINT
        constants.HF_HUB_DISABLE_TELEMETRY = True
        try:
            yield
        finally:
            constants.HF_HUB_DISABLE_XET, constants.HF_HUB_DISABLE_TELEMETRY = before
