from functools import cached_property
from typing import Any

from openai import AsyncOpenAI, OpenAI

from benchmarks.peers.contestants._by_hand import HandLoop
from benchmarks.peers.script import KEY


class Contestant(HandLoop):
    @cached_property
    def client(self) -> OpenAI:
        return OpenAI(base_url=self.url, api_key=KEY)

    @cached_property
    def async_client(self) -> AsyncOpenAI:
        return AsyncOpenAI(base_url=self.url, api_key=KEY)

    def send(self, request: dict[str, Any]) -> dict[str, Any]:
        return self.client.chat.completions.create(**request).choices[0].message.to_dict()

    async def asend(self, request: dict[str, Any]) -> dict[str, Any]:
        return (await self.async_client.chat.completions.create(**request)).choices[0].message.to_dict()

    def stream(self, question: str) -> list[str]:
        chunks = self.client.chat.completions.create(**self.first_request(question), stream=True)
        return [chunk.choices[0].delta.content for chunk in chunks]
