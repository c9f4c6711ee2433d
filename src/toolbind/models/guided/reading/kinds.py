"""What a tool is for and what a parameter holds, as far as their names and descriptions show it."""

from __future__ import annotations

import re

from toolbind.models.guided.reading.effects import only_reads
from toolbind.models.guided.reading.language import words_of
from toolbind.models.guided.writer import Spec
from toolbind.schema.nodes import Schema

_CLOCK = re.compile(r"\b(?:today|now|clock|current (?:date|time|month|day))\b|今天|(?:当前|现在)的?(?:日期|时间|月份)")
_DATE = re.compile(r"\b(?:date|day|check ?in|check ?out|since|until)\b|日期")
_IDENTIFIER = re.compile(r"\b(?:id|ids|uuid|\w+ key|no|sku|username|handle)$|编号|单号")
_QUERY = re.compile(r"\b(?:query|q|keywords?|question|search|find)$|问题|关键")
_FREE_TEXT = re.compile(
    r"\b(?:query|queries|q|keywords?|terms?|question|search|find|title|subject|topic|notes?|remarks?|memo|comment|reason|"
    r"text|content|body|message|description|summary|prompt|task|input|expression|formula|equation|function|sql|"
    r"facts?|memory|info|information|details|request|instructions?|feedback|todo|answer|reply|"
    r"script|command|pattern|regex|code)$|内容|问题|关键|标题|备注"
)
_AHEAD = re.compile(
    r"\b(?:book|reserve|(?:re)?schedule|appointment|leave|remind\w*|start|due|deadline|check ?in|depart\w*)\b"
    r"|预[订定约]|订[票房]|挂号|请假|提醒|改期"
)
_SETS = re.compile(r"^(?:set|change|update)\b|\bSet\b|设[置定为]|[修更]改")
_PROGRAM = re.compile(r"\b(?:expression|formula|equation|function|sql|script|command|pattern|regex|code|prompt)$")
_MEASURE = re.compile(
    r"\b(?:amount|price|cost|fee|total|minutes|hours|days|nights|weeks|months|years|duration|guests|people|size|"
    r"weight|kg)\b|金额|价格|[天人]数|时长"
)
_LONGEST_MENTION = 40
_EXAMPLE_OF_A_CODE = re.compile(r"(?<![A-Za-z\d])[A-Za-z]+[-_]?\d{2,}")


def tells_the_date(tool: Spec) -> bool:
    name = words_of(tool["name"])
    is_about_time = re.search(r"\b(?:date|datetime|time|today|now|clock|month)\b|日期|时间", name)
    is_about_now = _CLOCK.search(f"{name} {tool.get('description', '')}".lower())
    return bool(is_about_time and is_about_now and not tool["parameters"].get("required"))


def takes_an_identifier(tool: Spec) -> bool:
    required = tool["parameters"].get("required", ())
    return any(wants_a_code(name, parameter_of(tool, name).get("description", "")) for name in required)


def parameter_of(tool: Spec, name: str) -> Schema:
    """Its schema. If that has no description, it gets what the tool's own says after the parameter's name."""
    properties = tool["parameters"].get("properties", {})
    schema = properties[name] if isinstance(properties.get(name), dict) else {}
    after = re.split(rf"(?a:\b){re.escape(name)}(?a:\b)", tool.get("description", ""), maxsplit=1)[1:]
    if schema.get("description") or not after:
        return dict(schema)
    others = [rf"(?a:\b){re.escape(other)}(?a:\b)" for other in properties if other != name]
    return {**schema, "description": re.split("|".join(["[\n。;；]", *others]), after[0][:_LONGEST_MENTION])[0].strip()}


def wants_a_code(name: str, description: str) -> bool:
    return is_identifier(name) or (shows_a_code(description) and not is_free_text(name))


def searches(tool: Spec) -> bool:
    return only_reads(tool) and any(map(is_a_query, tool["parameters"].get("properties", {})))


def is_a_query(name: str) -> bool:
    return bool(_QUERY.search(words_of(name)))


def date_parameters(tool: Spec) -> list[str]:
    return [name for name in tool["parameters"].get("properties", {}) if _DATE.search(words_of(name))]


def plans_ahead(tool: Spec) -> bool:
    """A booking is seldom for today, as an entry in a log is."""
    names = [tool["name"], *tool["parameters"].get("required", ())]
    is_ahead = _AHEAD.search(" ".join([*map(words_of, names), tool.get("description", "")[:12].lower()]))
    return bool(is_ahead) and not only_reads(tool)


def sets_a_value(tool: Spec) -> bool:
    return bool(_SETS.search(f"{words_of(tool['name'])} {tool.get('description', '')[:8]}"))


def required_numbers(tool: Spec) -> list[str]:
    required = tool["parameters"].get("required", ())
    return [name for name in required if parameter_of(tool, name).get("type") in ("integer", "number")]


def is_an_answer(tool: Spec) -> bool:
    """A class's name: under a forced choice, this is the shape of a structured answer, and nothing runs."""
    return bool(re.fullmatch(r"[A-Z][A-Za-z0-9]*", tool["name"]))


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(words_of(name)))


def is_a_measure(name: str) -> bool:
    """Money, time or people. Unlike a count of things, it does not go without saying that it is 1."""
    return bool(_MEASURE.search(words_of(name)))


def is_free_text(name: str) -> bool:
    words = words_of(name)
    return bool(_FREE_TEXT.search(words)) and not re.search(r"\w code$", words.removeprefix("python "))


def is_for_a_machine(name: str) -> bool:
    return bool(_PROGRAM.search(words_of(name))) or is_identifier(name)


def shows_a_code(description: str) -> bool:
    """Whether it has an example such as "BK1001"."""
    return bool(_EXAMPLE_OF_A_CODE.search(description))
