"""The floor: the standard library alone, with `http.client` and, for async runs, asyncio's streams."""

import json
from functools import cached_property
from http.client import HTTPConnection, HTTPResponse
from typing import Any
from urllib.parse import urlsplit

from benchmarks.peers.contestants._by_hand import HandLoop
from benchmarks.peers.script import Functions

HEAD = "POST {} HTTP/1.1\r\nHost: {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n"


class Contestant(HandLoop):
    def __init__(self, url: str, functions: Functions) -> None:
        super().__init__(url, functions)
        self.address = urlsplit(url + "/chat/completions")
        self.idle_streams: list[Any] = []

    @cached_property
    def connection(self) -> HTTPConnection:
        return HTTPConnection(self.address.netloc)

    def post(self, request: dict[str, Any]) -> HTTPResponse:
        self.connection.request("POST", self.address.path, encoded(request), {"Content-Type": "application/json"})
        return self.connection.getresponse()

    def send(self, request: dict[str, Any]) -> dict[str, Any]:
        return json.loads(self.post(request).read())["choices"][0]["message"]

    async def asend(self, request: dict[str, Any]) -> dict[str, Any]:
        import asyncio

        if self.idle_streams:
            reader, writer = self.idle_streams.pop()
        else:
            reader, writer = await asyncio.open_connection(self.address.hostname, self.address.port)
        body = encoded(request)
        writer.write(HEAD.format(self.address.path, self.address.netloc, len(body)).encode() + body)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        reply = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        self.idle_streams.append((reader, writer))
        return json.loads(reply)["choices"][0]["message"]

    def stream(self, question: str) -> list[str]:
        response = self.post({**self.first_request(question), "stream": True})
        pieces, rest = [], b""
        while data := response.read1():
            *events, rest = (rest + data).split(b"\n\n")
            for event in events:
                if event.startswith(b"data: {"):
                    pieces.append(json.loads(event[6:].decode())["choices"][0]["delta"].get("content"))
        return pieces


def encoded(request: dict[str, Any]) -> bytes:
    return json.dumps(request, ensure_ascii=False).encode()
