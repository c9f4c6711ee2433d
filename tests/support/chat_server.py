"""A scripted Chat Completions server on loopback.

    with ChatServer([{"name": "add", "args": {"a": 1, "b": 2}}, "It is 3."]) as server:
        model = ChatOpenAI(model="mock", base_url=server.url)
        ...
        server.requests[0].body["tools"]

A reply is text, a call {"name", "args"} (args may be raw text), a list of calls, a message as it goes on the wire (a
dict with "role", and optionally "finish_reason"), a `Raw` response, or a function from the request's body to one of
these. A function in place of the list answers every request. Like a real provider, it refuses an invalid history.
"""

import itertools
import json
import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """A response as it is. `body` is JSON data, text or bytes; `pieces` are sent one by one, as they are made."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    pieces: Iterable | None = None
    dies: bool = False
    """Drop the connection after the pieces, without ending the body."""


@dataclass
class Received:
    path: str
    headers: dict
    """With lower-case names."""
    raw: bytes
    body: dict
    port: int
    """The client's, which tells connections apart."""


def refusal(status, message, headers=None, **fields):
    return Raw({"error": {"message": message, **fields}}, status, headers or {})


def sse(*events):
    """Each event as one piece of a stream."""
    return [
        f"data: {event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)}\n\n" for event in events
    ]


def chunk(delta=None, finish_reason=None, **fields):
    return {"id": "r1", "choices": [{"index": 0, "delta": delta or {}, "finish_reason": finish_reason}], **fields}


class ChatServer:
    def __init__(self, replies=()):
        self.requests = []
        self.stopping = threading.Event()
        """Set when the server stops: a reply that must hang waits on this."""
        self._function = replies if callable(replies) else None
        self.replies = deque(() if callable(replies) else replies)
        self._ids = itertools.count(1)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.port = self._server.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def respond(self, request):
        if refused := self.refuse(request):
            return refused
        try:
            reply = self._function or self.replies.popleft()
        except IndexError:
            return refusal(400, "The test server's script has no reply left.")
        reply = reply(request.body) if callable(reply) else reply
        return reply if isinstance(reply, Raw) else self.render(self._message(reply), request)

    def refuse(self, request):
        """The response to a request that breaks a rule, or None."""
        if not request.path.partition("?")[0].endswith("/chat/completions"):
            return refusal(404, "Unknown path")
        fault = history_fault(request.body["messages"])
        return refusal(400, fault) if fault else None

    def render(self, message, request):
        calls = message.get("tool_calls") or []
        finish_reason = message.pop("finish_reason", "tool_calls" if calls else "stop")
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
        if not request.body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish_reason}
            return Raw({"id": "r1", "model": request.body["model"], "choices": [choice], "usage": usage})
        deltas = [{"role": "assistant"}]
        for key, value in message.items():
            if key in ("content", "reasoning_content", "reasoning") and not isinstance(value, list):
                deltas += [{key: piece} for piece in in_pieces(value)]
            elif key not in ("role", "tool_calls"):
                deltas.append({key: value})
        for index, call in enumerate(calls):
            function = call["function"]
            deltas.append({"tool_calls": [{**call, "index": index, "function": {**function, "arguments": ""}}]})
            arguments = function.get("arguments")
            pieces = in_pieces(arguments) if isinstance(arguments, str) else [arguments]
            deltas += [{"tool_calls": [{"index": index, "function": {"arguments": piece}}]} for piece in pieces]
        events = [*map(chunk, deltas), chunk(finish_reason=finish_reason), {"choices": [], "usage": usage}]
        return Raw(pieces=sse(*events, "[DONE]"))

    def _message(self, reply):
        if isinstance(reply, str):
            return {"role": "assistant", "content": reply}
        if isinstance(reply, dict) and "role" in reply:
            return dict(reply)
        calls = []
        for call in reply if isinstance(reply, list) else [reply]:
            args = call.get("args", {})
            function = {"name": call["name"], "arguments": args if isinstance(args, str) else json.dumps(args)}
            calls.append({"id": call.get("id") or f"call_{next(self._ids)}", "type": "function", "function": function})
        return {"role": "assistant", "content": None, "tool_calls": calls}


def in_pieces(text):
    return [text[start : start + 4] for start in range(0, len(text or ""), 4)]


def history_fault(messages):
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return "A tool message must answer a call of the assistant message before it."
            if not isinstance(message["content"], str) or not message["content"].strip():
                return "A tool message needs text."
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        elif message["role"] == "assistant":
            if message.get("tool_calls") == [] or not (message.get("content") or message.get("tool_calls")):
                return "An assistant message needs content or calls."
            waiting = [call["id"] for call in message.get("tool_calls", ())]
            if not all(_is_object(call["function"]["arguments"]) for call in message.get("tool_calls", ())):
                return "Arguments must be a JSON object, as a string."
    return f"These calls have no result: {waiting}" if waiting else None


def _is_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except (TypeError, ValueError):
        return False


class _Server(ThreadingHTTPServer):
    request_queue_size = 2048
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # The client gave up, as tests of cancellation make it.
            return

    def do_POST(self):
        owner = self.server.owner
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        if owner.stopping.is_set():
            self.close_connection = True
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.path, headers, raw, json.loads(raw), self.client_address[1])
        owner.requests.append(request)
        response = owner.respond(request)
        self.send_response(response.status)
        if response.pieces is None:
            body = _as_bytes(response.body)
            self._end_head({"Content-Type": "application/json", "Content-Length": len(body), **response.headers})
            self.wfile.write(body)
            return
        self._end_head({"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked", **response.headers})
        for piece in filter(None, map(_as_bytes, response.pieces)):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.close_connection = response.dies
        if not response.dies:
            self.wfile.write(b"0\r\n\r\n")

    def _end_head(self, headers):
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *args):
        pass


def _as_bytes(value):
    if isinstance(value, bytes):
        return value
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).encode()
