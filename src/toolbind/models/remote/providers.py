"""How providers differ, as data. docs/models.md shows this table."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

from toolbind.errors import ConfigurationError
from toolbind.schema.dialects import Dialect

Wire = Literal["chat", "responses", "anthropic"]


class Provider(NamedTuple):
    """A row of the table. The defaults describe a server that follows Chat Completions."""

    name: str
    base_url: str = ""
    key_variables: Sequence[str] = ()
    needs_key: bool = True
    aliases: Sequence[str] = ()
    hosts: Sequence[str] = ()
    """Patterns of `host:port` that are also this provider's, besides that of `base_url`."""
    wire: Wire = "chat"
    length_field: str = "max_tokens"
    tool_choices: Sequence[str] = ("none", "required", "named")
    thinks: bool = False
    """Whether the model thinks unless told not to."""
    while_thinking: Mapping[str, Any] = {}
    """Fields that change while it does."""
    parallel_calls: Literal["default", "ask", "unknown"] = "default"
    """"ask": off unless `parallel_tool_calls` is sent. "unknown": the field is refused or ignored."""
    strict: bool = True
    schemas: Dialect = "standard"
    json_schema: bool = True
    """Whether `response_format` takes a schema, and not only "json_object"."""
    refused_options: Sequence[str] = ()
    max_tools: int | None = None
    stream_usage: bool = True
    needs_reasoning: bool = False
    """Whether every assistant message must have `reasoning_content`."""
    needs_signature: bool = False
    names_results: bool = False
    one_system_message: bool = False
    call_ids: str = ""
    """A pattern that call ids must fit."""
    empty_account: Sequence[str] = ()
    """Patterns, found in an error's body, that mean no money is left."""
    successors: Mapping[str, str] = {}
    """Patterns of retired model names, and what to use in their place."""
    by_model: Mapping[str, Mapping[str, Any]] = {}
    """Patterns, found in a model's name, and the fields that differ for it."""

    def for_model(self, model: str) -> Provider:
        row = self
        for pattern, changes in self.by_model.items():
            if re.search(pattern, model, re.IGNORECASE):
                row = row._replace(**changes)
        return row


# These refuse tools on Chat Completions while they reason.
RESPONSES_MODELS = r"^gpt-(5\.([4-9]|\d\d)|[6-9]|[1-2]\d)|^(gpt-5|o\d).*-(pro|codex)"
OPENAI_REASONING_MODELS = r"^(gpt-([5-9]|[1-2]\d)|o\d)"

_SAMPLING = ("temperature", "top_p", "frequency_penalty", "presence_penalty")
_UNFORCED = {"tool_choices": ("none",)}
_MISTRAL = {"mi[sxn]+i?s?tral|(dev|code|magi)stral": {"call_ids": "[A-Za-z0-9]{9}"}}
_OPENAI_EMPTY = ("insufficient_quota", "credit_balance_exhausted", "spend_limit_exceeded")

COMPATIBLE = Provider("openai-compatible", needs_key=False, empty_account=_OPENAI_EMPTY, by_model=_MISTRAL)

_ROWS = [
    Provider(
        "openai",
        "https://api.openai.com/v1",
        ["OPENAI_API_KEY"],
        hosts=["*.api.openai.com:*"],
        length_field="max_completion_tokens",
        while_thinking={"refused_options": (*_SAMPLING, "stop")},
        max_tools=128,
        call_ids="(?s).{1,40}",
        empty_account=_OPENAI_EMPTY,
        successors={r"gpt-(3\.5|4).*|gpt-5-(mini|nano).*": "gpt-6-luna", r"gpt-5(-.*)?|o\d.*": "gpt-6.2-sol"},
        by_model={OPENAI_REASONING_MODELS: {"thinks": True}, RESPONSES_MODELS: {"wire": "responses"}},
    ),
    Provider(
        "deepseek",
        "https://api.deepseek.com",
        ["DEEPSEEK_API_KEY"],
        thinks=True,
        while_thinking={**_UNFORCED, "needs_reasoning": True},
        strict=False,  # But see `endpoint.py`: its /beta address takes it.
        json_schema=False,
        successors={"deepseek-(chat|reasoner|coder|v3.*|r1.*)": "deepseek-flash"},
    ),
    Provider(
        "dashscope",
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        ["DASHSCOPE_API_KEY"],
        aliases=["qwen", "tongyi", "bailian"],
        hosts=["dashscope-*.aliyuncs.com:*", "*.dashscope.aliyuncs.com:*", "*.maas.aliyuncs.com:*"],
        tool_choices=("none", "named"),
        while_thinking=_UNFORCED,
        parallel_calls="ask",
        strict=False,
        json_schema=False,
        empty_account=["Arrearage"],  # Here "insufficient_quota" is a limit per minute.
        by_model={r"qwen3\.8-max|thinking|^qwq": {"thinks": True}},
    ),
    Provider(
        "qianfan",
        "https://qianfan.baidubce.com/v2",
        ["QIANFAN_API_KEY"],
        aliases=["ernie", "baidu"],
        strict=False,
        empty_account=["account_overdue"],
        successors={r"ernie-([34]\.|5\.0).*": "ernie-5.1"},
    ),
    Provider(
        "kimi",
        "https://api.moonshot.cn/v1",
        ["MOONSHOT_API_KEY"],
        aliases=["moonshot"],
        hosts=["api.moonshot.ai:*"],
        length_field="max_completion_tokens",
        tool_choices=("none", "required"),
        thinks=True,
        while_thinking={"needs_reasoning": True},
        strict=False,
        schemas="kimi",
        json_schema=False,
        refused_options=_SAMPLING,
        empty_account=["exceeded_current_quota_error"],
        successors={"kimi-(latest|k2.*)|moonshot-v1.*": "kimi-k3"},
        by_model={"k2|moonshot-v1": _UNFORCED},
    ),
    Provider(
        "glm",
        "https://open.bigmodel.cn/api/paas/v4",
        ["ZHIPUAI_API_KEY", "ZAI_API_KEY"],
        aliases=["zhipu", "zhipuai", "zai"],
        hosts=["api.z.ai:*"],
        tool_choices=(),
        strict=False,
        json_schema=False,
        stream_usage=False,  # It comes unasked.
        empty_account=[r'"code":"?1113\b'],
    ),
    Provider(
        "gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        aliases=["google", "google_genai"],
        parallel_calls="unknown",
        strict=False,
        schemas="gemini",
        refused_options=("seed", "top_k", "frequency_penalty", "presence_penalty"),
        needs_signature=True,
        names_results=True,
        empty_account=[r'"quotaId":"[^"]*PerDay'],
    ),
    Provider(
        "openrouter",
        "https://openrouter.ai/api/v1",
        ["OPENROUTER_API_KEY"],
        by_model={"^google/": {"schemas": "gemini"}, "^moonshotai/": {"schemas": "kimi"}, **_MISTRAL},
    ),
    Provider(
        "anthropic",
        "https://api.anthropic.com",
        ["ANTHROPIC_API_KEY"],
        aliases=["claude"],
        wire="anthropic",
        while_thinking=_UNFORCED,
        strict=False,
        refused_options=(*_SAMPLING, "top_k", "seed", "response_format"),
        call_ids="[A-Za-z0-9_-]+",
        empty_account=["spend_limit_reached", "credit balance is too low"],
        successors={"claude-.*haiku.*": "claude-haiku-5-5", r"claude-(\d|\w+-4).*": "claude-sonnet-5-6"},
        by_model={r"(opus|sonnet)-(5[-.][5-9]\b|[6-9])|fable": _UNFORCED},
    ),
    Provider(
        "ollama",
        "http://localhost:11434/v1",
        needs_key=False,
        hosts=["*:11434"],
        tool_choices=(),
        parallel_calls="unknown",
        strict=False,
        schemas="ollama",
        by_model=_MISTRAL,
    ),
    Provider(
        "vllm",
        "http://localhost:8000/v1",
        ["VLLM_API_KEY"],
        needs_key=False,
        hosts=["127.0.0.1:8000"],
        one_system_message=True,
        by_model=_MISTRAL,
    ),
    Provider(
        "llamacpp",
        "http://localhost:8080/v1",
        ["LLAMA_API_KEY"],
        needs_key=False,
        aliases=["llama.cpp", "llama_cpp"],
        hosts=["127.0.0.1:8080"],
        tool_choices=("none", "required"),
        parallel_calls="ask",
        strict=False,
        one_system_message=True,
        by_model=_MISTRAL,
    ),
]
PROVIDERS = {row.name: row for row in _ROWS}
# What `register_provider` promises. The other fields follow one provider's quirks and may change; `like` copies them.
USER_FIELDS = (
    *("key_variables", "needs_key", "aliases", "hosts", "wire", "length_field", "tool_choices", "parallel_calls"),
    *("schemas", "strict", "json_schema", "stream_usage", "refused_options", "max_tools", "empty_account"),
)


def find_provider(name: str) -> Provider | None:
    name = name.strip().lower().replace("-", "_")
    rows = reversed(PROVIDERS.values())  # A user's row comes before ours.
    return next((row for row in rows if name == row.name.replace("-", "_") or name in row.aliases), None)


def get_provider(name: str) -> Provider:
    if row := find_provider(name):
        return row
    raise ConfigurationError(
        f"There is no provider {name!r}. The providers are: local, {', '.join(PROVIDERS)}. "
        'For another server, use "openai:MODEL" with its base_url, or add it with register_provider.'
    )


def register_provider(name: str, base_url: str, *, like: str | None = None, **fields: Any) -> None:
    """Add a provider, or replace one, for `init_chat_model("name:model")` and for recognition by `base_url`.

    `like` names a provider whose rules to start from. The fields are listed in docs/models.md; the usual one is
    `key_variables=["NAME_API_KEY"]`.
    """
    from toolbind.models.remote.endpoint import read_url

    read_url(base_url)
    if not re.fullmatch(r"[a-z][a-z0-9_.-]*", name) or name == "local":
        raise ConfigurationError(f"{name!r} cannot name a provider. Use lower-case letters, digits, '.', '_' and '-'.")
    if unknown := fields.keys() - set(USER_FIELDS):
        raise ConfigurationError(
            f"A provider has no field {', '.join(map(repr, sorted(unknown)))}. "
            f"Its fields are: {', '.join(USER_FIELDS)}."
        )
    for field, allowed in (("wire", get_args(Wire)), ("schemas", get_args(Dialect))):
        if fields.get(field, allowed[0]) not in allowed:
            raise ConfigurationError(f"{field}={fields[field]!r} is unknown. Give one of {', '.join(allowed)}.")
    for field, value in fields.items():
        if isinstance(value, str) and isinstance(Provider._field_defaults[field], tuple):
            fields[field] = (value,)
    # Another provider's keys and addresses are never inherited.
    own = {"key_variables": (), "aliases": (), "hosts": (), "needs_key": bool(fields.get("key_variables"))}
    row = (get_provider(like) if like else COMPATIBLE)._replace(name=name, base_url=base_url, **{**own, **fields})
    PROVIDERS.pop(name, None)
    PROVIDERS[name] = row
