"""A stdio MCP server that misbehaves on request. It speaks the 2025-06-18 protocol by hand, so it starts at once.

mcp_server.py [MODE...]
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

TEXT = {"type": "object", "properties": {"text": {"type": "string", "description": "Any text."}}}
DAY = {"type": "object", "properties": {"day": {"type": "integer"}}, "required": ["day"]}
NAMES = ("echo", "pid", "env", "fail", "die", "freeze", "ignore", "rich", "spawn")


def command(*modes):
    """The `mcpServers` entry that starts this server."""
    return {"command": sys.executable, "args": ["-I", "-S", __file__, *modes]}


def command_line(*modes):
    return subprocess.list2cmdline([sys.executable, "-I", "-S", __file__, *modes])


def is_running(process_id):
    if sys.platform == "win32":
        return f'"{process_id}"' in subprocess.check_output(["tasklist", "/FO", "CSV"], text=True)
    try:
        os.kill(process_id, 0)
        status = Path(f"/proc/{process_id}/stat")  # In a container, nothing may reap an orphan.
        return not (status.exists() and ") Z " in status.read_text(encoding="utf-8"))
    except (ProcessLookupError, FileNotFoundError):
        return False


def ends(*process_ids):
    deadline = time.monotonic() + 60
    while any(map(is_running, process_ids)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not any(map(is_running, process_ids))


def listing(cursor, modes):
    tools = [{"name": name, "description": f"The {name} tool.", "inputSchema": TEXT} for name in NAMES]
    if "TOOLS" in os.environ:
        tools = json.loads(os.environ["TOOLS"])
    start = int(cursor or 0)
    following = str(start + 2) if start + 2 < len(tools) else "2" if "circular" in modes else None
    return {"tools": tools[start : start + 2], **({"nextCursor": following} if following else {})}


def call(name, text):
    if name in ("die", "freeze", "ignore") and text:
        with Path(text).open("a", encoding="utf-8") as calls:
            calls.write(f"{name}\n")
    if name == "die":
        sys.exit("out of memory")
    if name == "freeze":
        time.sleep(600)
    if name == "ignore":
        return None
    if name == "rich":
        image = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
        note = {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "笔记"}}
        return {"content": [{"type": "text", "text": "found"}, image, note], "structuredContent": {"count": 1}}
    if text and text.startswith("raw "):
        return json.loads(text.removeprefix("raw "))
    if text == "endless":
        while True:
            print("x" * 1_000_000, end="")
    if name == "spawn":
        text = subprocess.Popen([sys.executable, "-I", "-S", "-c", "import time; time.sleep(600)"]).pid
    text = os.getpid() if name == "pid" else os.environ.get(text, "unset") if name == "env" else text
    return {"content": [{"type": "text", "text": str(text)}], "isError": name == "fail"}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def main(modes):
    asking = {}
    if "stubborn" in modes:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if "broken" in modes:
        sys.exit(f"cannot log in with {os.environ.get('PASS')}")
    if "silent" in modes:
        Path(os.environ["PID_FILE"]).write_text(str(os.getpid()), encoding="utf-8")
        time.sleep(600)
    if "chatty" in modes:
        print("Starting up!", flush=True)
    for line in sys.stdin.buffer:
        request = json.loads(line)
        method, params = request.get("method"), request.get("params") or {}
        reply = {"error": {"code": -32601, "message": "Method not found"}}
        if method is None:
            text = json.dumps(request["result"])
            send(id=asking.pop(request["id"]), result={"content": [{"type": "text", "text": text}]})
            continue
        if method == "initialize":
            info = {"name": "sample", "version": "1"}
            reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
        elif method == "tools/list":
            reply = {"result": listing(params.get("cursor"), modes)}
        elif method == "tools/call":
            if params["arguments"].get("text") == "ask":
                asking[f"q{request['id']}"] = request["id"]
                question = {"message": "Which day?", "requestedSchema": DAY}
                send(id=f"q{request['id']}", method="elicitation/create", params=question)
                continue
            reply = {"result": call(params["name"], params["arguments"].get("text"))}
        if "id" in request and reply != {"result": None}:
            send(id=request["id"], **reply)
    if "stubborn" in modes:
        time.sleep(600)


if __name__ == "__main__":
    main(sys.argv[1:])
