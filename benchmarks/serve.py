"""Load on `toolbind serve`: concurrent streamed conversations, then memory over many runs.

    python benchmarks/serve.py [--conversations 200] [--runs 10000]

The server is the real command in its own process, with traces and saved threads on. This process is both its clients
and its model. The model calls a tool with the question, then streams back every tool result and question that it was
sent, so a piece that is lost, or that comes from another conversation, changes the answer.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psutil
from starlette.applications import Starlette
from starlette.responses import JSONResponse, StreamingResponse
from starlette.routing import Route

from toolbind.web.running import Running
from toolbind.web.server import Server, address_of, open_port

TOKEN = "benchmark"
TURNS = 3
SAMPLES = 10
CLIENTS_FOR_MEMORY = 20
MAX_GROWTH_MB = 10
APP = '''
import os
from toolbind import ChatOpenAI, ToolRuntime, create_agent

def stamp(text: str, runtime: ToolRuntime) -> str:
    """Stamp the text with the user's name."""
    return f"{runtime.context['user_id']}:{text}"

def context(request):
    return {"user_id": request.headers["x-user"]}

agent = create_agent(ChatOpenAI(model="echo", base_url=os.environ["MODEL_URL"], api_key="none"), [stamp])
'''


class EchoModel:
    """While `barrier` is set, every answer stops after its first piece until all of them are under way."""

    def __init__(self):
        self.barrier = None

    async def complete(self, request):
        body = await request.json()
        last = body["messages"][-1]
        if last["role"] == "user":
            function = {"name": "stamp", "arguments": json.dumps({"text": last["content"]})}
            call = {"index": 0, "id": os.urandom(6).hex(), "type": "function", "function": function}
            pieces, whole, reason = [{"tool_calls": [call]}], {"tool_calls": [call]}, "tool_calls"
        else:
            text = expected_answer(last["content"], [m["content"] for m in body["messages"] if m["role"] == "user"])
            pieces = [{"content": text[start : start + 4]} for start in range(0, len(text), 4)]
            whole, reason = {"content": text}, "stop"
        if body.get("stream"):
            return StreamingResponse(self.stream(pieces, reason), media_type="text/event-stream")
        return JSONResponse({"choices": [{"message": {"role": "assistant", **whole}, "finish_reason": reason}]})

    async def stream(self, pieces, reason):
        for index, piece in enumerate(pieces):
            yield f"data: {json.dumps({'choices': [{'delta': piece}]})}\n\n"
            if index == 0 and reason == "stop" and self.barrier:
                await self.barrier.wait()
        yield f"data: {json.dumps({'choices': [{'delta': {}, 'finish_reason': reason}]})}\n\ndata: [DONE]\n\n"


def expected_answer(result, questions):
    return f"结果 {result}，问过 {'、'.join(questions)}。"


async def converse(http, user, route, turns):
    """Return how many answers were exactly right. `route` is page, streamed or plain."""
    history, questions, right = [], [], 0
    headers = {"x-user": user}
    for _ in range(turns):
        questions.append(os.urandom(6).hex())
        history.append({"role": "user", "content": questions[-1]})
        if route == "page":
            response = await http.post(f"/api/threads/{questions[0]}", json={"message": questions[-1]}, headers=headers)
            answer = "".join(event["text"] for event in events_of(response) if event.get("type") == "text")
        else:
            body = {"messages": history, "stream": route == "streamed"}
            response = await http.post("/v1/chat/completions", json=body, headers=headers)
            replies = events_of(response) if body["stream"] else [response.json()]
            choices = [choice for reply in replies for choice in reply.get("choices", [])]
            answer = "".join(
                (choice.get("delta") or choice.get("message", {})).get("content", "") for choice in choices
            )
        history.append({"role": "assistant", "content": answer})
        right += answer == expected_answer(f"{user}:{questions[-1]}", questions)
    return right


def events_of(response):
    return [json.loads(line[len("data: ") :]) for line in response.text.split("\n") if line.startswith("data: {")]


async def concurrent_conversations(http, model, count):
    model.barrier = asyncio.Barrier(count)
    started = time.perf_counter()
    conversations = (converse(http, f"user{n}", ("page", "streamed")[n % 2], TURNS) for n in range(count))
    right = sum(await asyncio.gather(*conversations))
    model.barrier = None
    seconds = time.perf_counter() - started
    print(f"{count} conversations streaming at once, {TURNS} turns each, {seconds:.1f} s")
    print(f"  answers exactly right: {right} of {count * TURNS}")
    return right == count * TURNS


async def memory_over_runs(http, server, runs):
    async def client(numbers):
        return sum([await converse(http, f"user{n}", ("page", "streamed", "plain")[n % 3], 1) for n in numbers])

    print(f"{runs} runs of two model calls and one tool call, {CLIENTS_FOR_MEMORY} at a time, each by a new user")
    batch, right, sizes, cpu_before = runs // SAMPLES, 0, [], sum(server.cpu_times()[:2])
    for sample in range(SAMPLES):
        numbers = iter(range(sample * batch, (sample + 1) * batch))
        right += sum(await asyncio.gather(*(client(numbers) for _ in range(CLIENTS_FOR_MEMORY))))
        sizes.append(server.memory_info().rss / 1e6)
        print(f"  after {(sample + 1) * batch:>6}: {sizes[-1]:.1f} MB resident", flush=True)
    cpu_ms = (sum(server.cpu_times()[:2]) - cpu_before) * 1000 / (batch * SAMPLES)
    print(f"  answers exactly right: {right} of {batch * SAMPLES}; server CPU per run: {cpu_ms:.1f} ms")
    return right == batch * SAMPLES and max(sizes) - sizes[0] < MAX_GROWTH_MB


@contextmanager
def toolbind_serve(model_url):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "app.py").write_text(APP, encoding="utf-8")
        env = {**os.environ, "TOOLBIND_SERVE_TOKEN": TOKEN, "TOOLBIND_DATA_DIR": folder, "MODEL_URL": model_url}
        command = [sys.executable, "-m", "toolbind", "serve", "app.py:agent", "--context=app.py:context", "--port=0"]
        with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process.stdout.readline().split()[-1], psutil.Process(process.pid)
            finally:
                process.terminate()


async def measure(conversations, runs):
    model, listener = EchoModel(), open_port("127.0.0.1", 0)
    model_app = Starlette(routes=[Route("/chat/completions", model.complete, methods=["POST"])])
    model_server = Server(model_app, Running([]))
    model_task = asyncio.create_task(model_server.serve([listener]))
    with toolbind_serve(address_of(listener)) as (url, server):
        limits, headers = httpx2.Limits(max_connections=None), {"authorization": f"Bearer {TOKEN}"}
        async with httpx2.AsyncClient(base_url=url, headers=headers, limits=limits, timeout=300) as http:
            passed = [await concurrent_conversations(http, model, conversations)]
            passed.append(await memory_over_runs(http, server, runs))
    model_server.should_exit = True
    await model_task
    return all(passed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--conversations", type=int, default=200)
    parser.add_argument("--runs", type=int, default=10_000)
    options = parser.parse_args()
    if not asyncio.run(measure(options.conversations, options.runs)):
        sys.exit(f"Failed: an answer was wrong, or memory grew by {MAX_GROWTH_MB} MB or more.")
