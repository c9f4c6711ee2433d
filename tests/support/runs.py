"""Small pieces that agent tests share."""

import uuid

from toolbind import ToolMessage, tool


@tool
def add(a: int, b: int):
    """Add two numbers."""
    return a + b


def call(name, /, **args):
    return {"name": name, "args": args}


def new_thread():
    return {"configurable": {"thread_id": uuid.uuid4().hex}}


def results(messages):
    messages = messages["messages"] if isinstance(messages, dict) else messages
    return [message for message in messages if isinstance(message, ToolMessage)]


def texts(messages):
    return [message.text for message in results(messages)]


def assert_valid_history(messages):
    """Every call is followed at once by exactly one result."""
    waiting = []
    for message in messages:
        if isinstance(message, ToolMessage):
            waiting.remove(message.tool_call_id)
        else:
            assert not waiting
            waiting = [c["id"] for c in getattr(message, "tool_calls", []) + getattr(message, "invalid_tool_calls", [])]
    assert not waiting
