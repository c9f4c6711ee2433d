"""The five tools of tests/wire.jsonl, as plain schemas, and shortcuts for recovering a reply with them."""

from toolbind.recovery import RawCall, Recovery

STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}


def schema(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


SCHEMAS = {
    "get_weather": schema("city", city=STRING, unit={"type": "string", "enum": ["celsius", "fahrenheit"]}),
    "add": schema("a", "b", a=INTEGER, b=INTEGER),
    "get_time": schema(),
    "search_orders": schema(
        "filters",
        filters={"type": "object", "additionalProperties": {"anyOf": [STRING, INTEGER]}},
        tags={"anyOf": [{"type": "array", "items": STRING}, NULL]},
        limit=INTEGER,
    ),
    "write_note": schema("path", "text", path=STRING, text=STRING),
}
RECOVERY = Recovery(SCHEMAS)


def native(name, arguments, recovery=RECOVERY, **options):
    return recovery.recover("", [RawCall(name, arguments, "call_1")], **options)


def calls_of(recovered):
    return [(call["name"], call["args"]) for call in recovered.tool_calls]


def streamed_with_thinking(pieces, recovery=RECOVERY, **options):
    feed = recovery.text_filter(**options).feed
    shown = [feed(piece) for piece in pieces]
    return "".join(text for text, _ in shown), "".join(thinking for _, thinking in shown)


def streamed(pieces, recovery=RECOVERY):
    return streamed_with_thinking(pieces, recovery)[0]
