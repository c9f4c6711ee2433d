"""A Chat Completions server on loopback that follows the script. It prints its port, and keeps no state."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from benchmarks.peers import script

ENVELOPE = {"id": "chatcmpl-1", "created": 1, "model": script.MODEL}
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


async def respond(request: dict[str, Any]) -> AsyncIterator[bytes]:
    messages, tools = request["messages"], len(request["tools"])
    steps, chunks, pause_ms, run = map(int, next(m["content"] for m in messages if m["role"] == "user").split())
    if not request.get("stream"):
        yield next_step(messages, tools, steps, run)
    elif not pause_ms:
        yield b"".join(streamed(script.pieces(chunks)))
    else:
        for part in streamed(script.pieces(chunks)):
            yield part
            await asyncio.sleep(pause_ms / 1000)


def next_step(messages: list[dict[str, Any]], tools: int, steps: int, run: int) -> bytes:
    results = [message["content"] for message in messages if message["role"] == "tool"]
    if len(results) + 1 >= steps:
        return whole({"content": script.answer(results, tools)}, "stop")
    number, arguments = script.call(len(results), run, tools)
    function = {"name": f"forecast_{number}", "arguments": json.dumps(arguments, ensure_ascii=False)}
    call = {"id": f"call_{len(results)}", "type": "function", "function": function}
    return whole({"content": None, "tool_calls": [call]}, "tool_calls")


def whole(message: dict[str, Any], finish_reason: str) -> bytes:
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish_reason}
    body = encoded({**ENVELOPE, "object": "chat.completion", "choices": [choice], "usage": USAGE})
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


def streamed(pieces: list[str]) -> list[bytes]:
    """Each event is an HTTP chunk of its own, as from a provider."""

    def event(delta: dict[str, str], finish_reason: str | None = None, **fields: Any) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return encoded({**ENVELOPE, "object": "chat.completion.chunk", "choices": [choice], **fields})

    opening, closing = event({"role": "assistant", "content": ""}), event({}, "stop", usage=USAGE)
    events = [opening, *(event({"content": piece}) for piece in pieces), closing, b"[DONE]"]
    lines = [b"data: %s\n\n" % data for data in events]
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
    *parts, done, end = (b"%x\r\n%s\r\n" % (len(line), line) for line in [*lines, b""])
    return [head, *parts, done + end]


def encoded(data: object) -> bytes:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode()


async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                length = int(head.partition(b"content-length:")[2].split()[0])
                async for part in respond(json.loads(await reader.readexactly(length))):
                    writer.write(part)
                    await writer.drain()
    finally:
        writer.close()


async def main() -> None:
    server = await asyncio.start_server(converse, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
