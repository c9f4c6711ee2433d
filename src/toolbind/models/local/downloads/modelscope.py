"""ModelScope, over its two HTTP routes. Its own client also probes for the cloud region that it runs in."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Any

import httpx2
from filelock import FileLock
from tqdm import tqdm  # type: ignore[import-untyped]

from toolbind.errors import ModelError
from toolbind.models.local.cache import cache_folder

_ATTEMPTS = 3
_SECONDS = 30


class ModelScope:
    if_refused = "Check the name on ModelScope, where it may differ; a private model needs MODELSCOPE_API_TOKEN."
    if_unreachable = "Check the network and MODELSCOPE_ENDPOINT. A download goes on where it stopped."

    def __init__(self) -> None:
        self.endpoint = (os.environ.get("MODELSCOPE_ENDPOINT", "").strip() or "https://modelscope.cn").rstrip("/")
        if "://" not in self.endpoint:
            self.endpoint = f"https://{self.endpoint}"
        token = os.environ.get("MODELSCOPE_API_TOKEN", "").strip()
        # The client drops both on a redirect to another host.
        self._headers = {"Authorization": f"Bearer {token}", "Cookie": f"m_session_id={token}"} if token else {}
        self._listings: dict[str, dict[str, Any]] = {}

    def list_files(self, repo: str) -> list[str]:
        if repo not in self._listings:
            with self._client(repo) as client:
                response = client.get("repo/files", params={"Revision": "master", "Recursive": "True"})
            entries = response.raise_for_status().json()["Data"]["Files"]
            self._listings[repo] = {entry["Path"]: entry for entry in entries if entry["Type"] != "tree"}
        return list(self._listings[repo])

    def fetch(self, repo: str, file: str) -> Path:
        target = _place(repo, file)
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if target.is_file():
                return target
            if file not in self.list_files(repo):
                raise ModelError(f"{repo} on ModelScope has no file {file}.", provider="local", status_code=404)
            entry, partial = self._listings[repo][file], Path(f"{target}.part")
            self._complete(repo, entry, partial)
            if not _is_as_listed(partial, entry):
                partial.unlink()
                raise ModelError(f"{file} from ModelScope does not match its checksum. Try again.", provider="local")
            return partial.replace(target)

    def cached(self, repo: str, file: str) -> Path | None:
        return path if (path := _place(repo, file)).is_file() else None

    def _complete(self, repo: str, entry: dict[str, Any], partial: Path) -> None:
        partial.touch()
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                if partial.stat().st_size < entry["Size"]:
                    self._append(repo, entry, partial)
                return
            except httpx2.TransportError:
                if not attempts_left:
                    raise

    def _append(self, repo: str, entry: dict[str, Any], partial: Path) -> None:
        have = partial.stat().st_size
        params = {"Revision": "master", "FilePath": entry["Path"]}
        headers = {"Accept-Encoding": "identity", **({"Range": f"bytes={have}-"} if have else {})}
        with self._client(repo) as client, client.stream("GET", "repo", params=params, headers=headers) as response:
            if response.raise_for_status().status_code != 206:
                have = 0
            bar = tqdm(desc=entry["Path"], total=entry["Size"], initial=have, unit="B", unit_scale=True, disable=None)
            with bar, partial.open("ab" if have else "wb") as file:
                for data in response.iter_bytes():
                    bar.update(file.write(data))
                    if file.tell() > entry["Size"]:
                        return

    def _client(self, repo: str) -> httpx2.Client:
        address = f"{self.endpoint}/api/v1/models/{repo}/"
        return httpx2.Client(base_url=address, headers=self._headers, timeout=_SECONDS, follow_redirects=True)


def _place(repo: str, file: str) -> Path:
    folder = cache_folder("modelscope").resolve() / repo
    if not (path := (folder / file).resolve()).is_relative_to(folder):
        raise ModelError(f"{repo} names a file outside itself: {file!r:.100}.", provider="local")
    return path


def _is_as_listed(path: Path, entry: dict[str, Any]) -> bool:
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    return path.stat().st_size == entry["Size"] and checksum == (entry.get("Sha256") or checksum)
