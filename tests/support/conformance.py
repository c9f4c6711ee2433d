"""The tools that the official MCP conformance suite calls, and the client that it drives. All data is made up.

conformance.py URL
"""

import sys
import time

from toolbind import Command, InMemorySaver, Tool, ToolException, create_agent, get_stream_writer, interrupt
from toolbind.integrations.mcp import connect
from toolbind.testing import ScriptedModel

IMAGE = {"type": "image", "mime_type": "image/png", "base64": "iVBORw0KGgo="}
FILE = {"type": "file", "mime_type": "text/plain", "base64": "bm90ZXM=", "filename": "notes.txt"}
RESULTS = {
    "test_simple_text": "Some text.",
    "test_reconnection": "Some text.",
    "test_image_content": IMAGE,
    "test_audio_content": b"RIFF\0\0\0\0WAVEfmt ",
    "test_embedded_resource": FILE,
    "test_multiple_content_types": ["Three kinds:", IMAGE, FILE],
}
TITLED = [{"const": f"value{number}", "title": f"Choice {number}"} for number in (1, 2, 3)]
OPTIONS = {"type": "string", "enum": ["option1", "option2", "option3"]}
FORMS = {
    "test_elicitation_sep1034_defaults": {
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": True},
    },
    "test_elicitation_sep1330_enums": {
        "untitledSingle": OPTIONS,
        "titledSingle": {"type": "string", "oneOf": TITLED},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        "untitledMulti": {"type": "array", "items": OPTIONS},
        "titledMulti": {"type": "array", "items": {"anyOf": TITLED}},
    },
}
DRAFT_2020 = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"type": "object", "properties": {"city": {"type": "string"}}}},
    "properties": {"name": {"type": "string"}, "address": {"$ref": "#/$defs/address"}},
    "additionalProperties": False,
}


def ask(fields, message="Fill this in."):
    return interrupt({"message": message, "requested_schema": {"type": "object", "properties": fields}})


def write(*values):
    for value in values:
        get_stream_writer()(value)
        time.sleep(0.05)
    return "Done."


def fail():
    raise ToolException("This always fails.")


def served_tools():
    def giving(function, value):
        return lambda: function(value)

    functions = {
        **{name: giving(lambda value: value, value) for name, value in RESULTS.items()},
        **{name: giving(ask, fields) for name, fields in FORMS.items()},
        "test_error_handling": fail,
        "test_tool_with_logging": lambda: write("Started", "Working", "Finished"),
        "test_tool_with_progress": lambda: write(*({"progress": done, "total": 100} for done in (0, 50, 100))),
        "test_elicitation": lambda message: ask({"username": {"type": "string"}, "email": {"type": "string"}}, message),
    }
    tools = [Tool.from_function(function, name=name, description="For a test.") for name, function in functions.items()]
    return [*tools, Tool("json_schema_2020_12_tool", lambda **args: args, "For a test.", args_schema=DRAFT_2020)]


def use_every_tool(url):
    with connect(url) as tools:
        calls = [{"name": tool.name, "args": dict.fromkeys(tool.parameters.get("required", ()), 2)} for tool in tools]
        agent = create_agent(ScriptedModel([*calls, "Done."]), tools, checkpointer=InMemorySaver())
        thread = {"configurable": {"thread_id": "1"}}
        result = agent.invoke("Go.", thread)
        while "__interrupt__" in result:
            result = agent.invoke(Command(resume={"action": "accept"}), thread)
        assert all(getattr(message, "status", "success") == "success" for message in result["messages"]), result


if __name__ == "__main__":
    try:
        use_every_tool(sys.argv[1])
    except ValueError as error:
        if "has no tools" not in str(error):  # The server of the scenario "initialize" has none.
            raise
