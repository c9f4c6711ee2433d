"""What the hand-written loops share. They validate nothing, repair nothing and put no time limit on a tool."""

import json
from typing import Any

from benchmarks.peers.script import MODEL, SYSTEM_PROMPT, Functions

PARAMETERS = {
    "type": "object",
    "properties": {
        "city": {"type": "string", "description": "The city's name."},
        "days": {"type": "integer", "default": 1, "description": "How many days ahead to look."},
        "unit": {"type": "string", "enum": ["C", "F"], "default": "C", "description": "The unit of temperature."},
    },
    "required": ["city"],
}


class HandLoop:
    """A subclass sends a request with `send` or `asend`, and returns the reply's message as a dict."""

    def __init__(self, url: str, functions: Functions) -> None:
        self.url = url
        self.functions = {function.__name__: function for function in functions}
        spec = {"description": "Get the weather forecast for a city.", "parameters": PARAMETERS}
        self.tools = [{"type": "function", "function": {"name": name, **spec}} for name in self.functions]

    def run(self, question: str) -> str:
        request = self.first_request(question)
        while (reply := self.send(request)).get("tool_calls"):
            request["messages"] += [reply, *map(self.result, reply["tool_calls"])]
        return reply["content"]

    async def arun(self, question: str) -> str:
        request = self.first_request(question)
        while (reply := await self.asend(request)).get("tool_calls"):
            request["messages"] += [reply, *map(self.result, reply["tool_calls"])]
        return reply["content"]

    def first_request(self, question: str) -> dict[str, Any]:
        messages = [{"role": "system", "content": SYSTEM_PROMPT}, {"role": "user", "content": question}]
        return {"model": MODEL, "tools": self.tools, "messages": messages}

    def result(self, call: dict[str, Any]) -> dict[str, str]:
        content = self.functions[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
        return {"role": "tool", "tool_call_id": call["id"], "content": content}
