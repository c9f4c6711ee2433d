"""One case as a user writes it, in any format, into a `Case`."""

import difflib
import json
import re
import unicodedata
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from toolbind.errors import ConfigurationError
from toolbind.messages import BaseMessage, HumanMessage, as_messages
from toolbind.quality.cases.case import Case, ExpectedCall, as_json, is_pattern

_SPELLINGS = {
    "id": "id 编号 序号",
    "question": "question query input prompt messages 问题 提问",
    "expect": "expect expected tool expected_tool calls tool_calls expected_calls 工具 期望 预期 期望工具 预期工具",
    "args": "args arguments expected_args 参数 期望参数 预期参数",
    "result": "result 结果 返回",
    "steps": "steps 步骤",
    "answer": "answer expected_answer 回答 答案",
    "note": "note notes comment 备注 说明",
}
_FIELDS = {spelling: field for field, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_JOB_ONLY = ("turns", "forbid", "not_answer")
_NO_CALL = re.compile(
    r"|none|null|nil|n/?a|[-—–/]+|no(?:_(?:tool|function))?(?:s|_calls?)?(?:_(?:needed|expected))?"
    r"|(?:不|不[需应该用要]+|无需?|无须|没有|未|勿)(?:调用|使用|用)?(?:任何)?(?:工具|函数)?(?:调用)?|直接回[答复]"
)
_ARGUMENT_NAME = re.compile(r"(?:^|[;,；，、\n])\s*(\w+)\s*[=＝]|\s+(\w+)[=＝](?!=)")
_QUOTED = r""""[^"]*"|'[^']*'|“[^”]*”|‘[^’]*’"""
_QUOTED_VALUE = re.compile(rf"(?<=[=＝|｜])\s*(?:{_QUOTED})")
_ALTERNATIVE = re.compile("[^|｜]+")
_MAX_NESTING = 40


def field_of(key: Any) -> str | None:
    """The field that a key or a column's title stands for."""
    return _FIELDS.get(plain_key(key))


def means_no_call(text: str) -> bool:
    """A name such as no_tool could be a tool's own, so only spaces may part the words."""
    return "_" not in text and bool(_NO_CALL.fullmatch(re.sub(r"^_$", "-", plain_key(text)).strip("()。.")))


def parse_case(entry: Any, default_id: str, ignored: set[str]) -> Case:
    """Keys that mean nothing here are added to `ignored`."""
    if not isinstance(entry, Mapping):
        raise ConfigurationError(f'{entry!r:.80} is not a case. Write "question: ..." and "expect: ..." for each.')
    fields = _fields(entry, ignored)
    if fields.get("question") in (None, []) or not str(fields["question"]).strip():
        raise ConfigurationError('the case has no "question".')
    if ("expect" in fields) == ("steps" in fields):
        raise ConfigurationError('give either "expect" (a tool\'s name, a list of calls, or none) or "steps".')
    steps = fields["steps"] if "steps" in fields else [fields["expect"]]
    if not isinstance(steps, list):
        raise ConfigurationError('"steps" is a list, with the calls of one step in each item.')
    calls = [call for step, expected in enumerate(steps) for call in parse_calls(expected, step)]
    if means_no_call(str(fields.get("args"))) or str(fields["args"]).strip() in ("{}", "无参数"):
        fields.pop("args", None)
    if beside := {key: fields[key] for key in ("args", "result") if fields.get(key) not in (None, "", {})}:
        own = {"args": calls[0].args, "result": calls[0].result} if calls else {}
        if len(calls) != 1 or any(own[key] not in (None, {}) for key in beside):
            raise ConfigurationError('"args" and "result" belong to one call: name one tool, or put them in each call.')
        calls = [_call({"name": calls[0].name, **own, **beside}, 0)]
    case_id = default_id if fields.get("id") in (None, "") else str(fields["id"])
    return Case(case_id, _messages(fields["question"]), calls, parse_answer(fields.get("answer")))


def _fields(entry: Mapping[Any, Any], ignored: set[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in entry.items():
        field = field_of(key)
        if field in fields:
            raise ConfigurationError(f'"{key}" repeats the field "{field}". Keep one of them.')
        if field:
            fields[field] = value
        elif plain_key(key) in _JOB_ONLY:
            raise ConfigurationError(f'"{key}" belongs to a job. Run jobs with --world, or with evaluate_jobs.')
        elif near := difflib.get_close_matches(plain_key(key), _FIELDS, n=1, cutoff=0.8):
            raise ConfigurationError(f'"{key}" is not a field. Did you mean "{near[0]}"?')
        else:
            ignored.add(str(key))
    return fields


def plain_key(key: Any) -> str:
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", str(key)).strip().casefold())


def _messages(question: Any) -> list[BaseMessage]:
    if isinstance(question, list | tuple | Mapping | BaseMessage):
        return as_messages(question)
    return [HumanMessage(str(question).strip())]


def parse_calls(expected: Any, step: int = 0) -> list[ExpectedCall]:
    return [_call(call, step) for call in _listed_calls(expected)]


def _listed_calls(expected: Any) -> list[Any]:
    expected = _decoded(expected)
    if isinstance(expected, str):
        return [] if means_no_call(expected) else re.findall(r"[^\s,;，；、]+", expected)
    if expected is None or expected is False:
        return []
    return list(expected) if isinstance(expected, list | tuple) else [expected]


def _call(call: Any, step: int) -> ExpectedCall:
    if isinstance(call, str) or callable(call):
        call = {"name": getattr(call, "name", None) or getattr(call, "__name__", call)}
    if isinstance(call, Mapping) and len(call) == 1 and not call.keys() & {"name", "tool"}:
        [(name, args)] = call.items()
        call = {"name": name, "args": args}
    name = call.get("name", call.get("tool")) if isinstance(call, Mapping) else None
    if not isinstance(name, str) or call.keys() - {"name", "tool", "args", "arguments", "result", "id", "type"}:
        raise ConfigurationError(f"{call!r:.80} is not a call. Give a tool's name, or its name, args and result.")
    result = call.get("result")
    text = result if result is None or isinstance(result, str) else as_json(result)
    return ExpectedCall(name.strip(), _args(call.get("args", call.get("arguments"))), text, step)


def _args(args: Any) -> dict[str, Any]:
    args = _decoded(args) or {}
    if isinstance(args, str) and _ARGUMENT_NAME.match(args):
        args = _typed_args(args)
    if not isinstance(args, Mapping):
        raise ConfigurationError(f'the arguments {args!r:.80} are neither {{"city": "Paris"}} nor city=Paris; days=3.')
    return {str(name): checked_value(value) for name, value in args.items()}


def _typed_args(text: str) -> dict[str, Any]:
    """As in `city=北京|Beijing; days=3`, or with spaces between them, as `toolbind call` takes them."""
    text = text.rstrip(";；,，、")
    masked = _QUOTED_VALUE.sub(lambda quoted: "\0" * len(quoted[0]), text)  # Nothing within quotes separates.
    labels, args = list(_ARGUMENT_NAME.finditer(masked)), {}
    for label, following in zip_longest(labels, labels[1:]):
        if (name := label[1] or label[2]) in args:
            raise ConfigurationError(f"the argument {name} is given twice. Write alternatives as {name}=a|b.")
        found = _ALTERNATIVE.finditer(masked, label.end(), following.start() if following else len(text))
        choices = [_typed_value(text[slice(*choice.span())].strip()) for choice in found] or [""]
        args[name] = choices[0] if len(choices) == 1 else {"one_of": choices}
    return args


def _typed_value(text: str) -> Any:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else _decoded(text)


def checked_value(value: Any, depth: int = 0) -> Any:
    if depth > _MAX_NESTING:
        raise ConfigurationError(f"a value is nested more than {_MAX_NESTING} levels deep.")
    if is_pattern(value) and not isinstance(value.get("one_of", []), list | tuple):
        raise ConfigurationError(f'"one_of" takes a list, not {value["one_of"]!r:.60}.')
    if isinstance(value, Mapping):
        return {str(key): checked_value(part, depth + 1) for key, part in value.items()}
    return [checked_value(part, depth + 1) for part in value] if isinstance(value, list | tuple) else value


def parse_answer(answer: Any) -> dict[str, Any] | None:
    if isinstance(answer, str) and re.match(r'\s*(\[\s*"|\{\s*"(one_of|contains)")', answer):
        answer = _decoded(answer)
    if answer in (None, "", []):
        return None
    if isinstance(answer, Mapping) and (not is_pattern(answer) or "any" in answer):
        raise ConfigurationError('"answer" is a text that the answer must contain, a list of them, or {one_of: [...]}.')
    return {"contains": checked_value(answer["contains"] if is_pattern(answer) and "contains" in answer else answer)}


def _decoded(value: Any) -> Any:
    """A spreadsheet's cell holds a list or an object as JSON text."""
    if not isinstance(value, str):
        return value
    if not (text := value.strip()).startswith(("[", "{")):
        return text
    try:
        return json.loads(text)
    except (RecursionError, ValueError) as error:
        raise ConfigurationError(f'{text:.80} is not valid JSON. Use straight double quotes: {{"a": "b"}}.') from error
