import json
from functools import cached_property
from typing import Any

import httpx2

from benchmarks.peers.contestants._by_hand import HandLoop

PATH = "/chat/completions"
TIMEOUT = 600


class Contestant(HandLoop):
    @cached_property
    def client(self) -> httpx2.Client:
        return httpx2.Client(base_url=self.url, timeout=TIMEOUT)

    @cached_property
    def async_client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(base_url=self.url, timeout=TIMEOUT)

    def send(self, request: dict[str, Any]) -> dict[str, Any]:
        return self.client.post(PATH, json=request).json()["choices"][0]["message"]

    async def asend(self, request: dict[str, Any]) -> dict[str, Any]:
        return (await self.async_client.post(PATH, json=request)).json()["choices"][0]["message"]

    def stream(self, question: str) -> list[str]:
        with self.client.stream("POST", PATH, json={**self.first_request(question), "stream": True}) as response:
            events = (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: {"))
            return [event["choices"][0]["delta"].get("content") for event in events]
