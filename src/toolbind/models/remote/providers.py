"""How providers differ, as data. docs/models.md shows this table."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from toolbind._internal.media import MAX_MEDIA_BYTES, MediaKind
from toolbind.errors import ConfigurationError
from toolbind.schema.dialects import Dialect

Wire = Literal["chat", "responses", "anthropic"]
_REASONING = ("reasoning_content", "reasoning")


class Provider(NamedTuple):
    """A row of the table. The defaults describe a server that follows Chat Completions."""

    name: str
    base_url: str = ""
    key_variables: Sequence[str] = ()
    needs_key: bool = True
    aliases: Sequence[str] = ()
    hosts: Sequence[str] = ()
    """Patterns of `host:port` that are also this provider's, besides that of `base_url`."""
    url_variables: Sequence[str] = ()
    """Variables that hold the address, besides NAME_BASE_URL and NAME_API_BASE."""
    default_path: str = ""
    """For an address with no path, if that of `base_url` will not do."""
    key_header: str = "Authorization"
    wire: Wire = "chat"
    length_field: str = "max_tokens"
    seed_field: str = "seed"
    tool_choices: Sequence[str] = ("none", "required", "named")
    thinks: bool = False
    """Whether the model thinks unless told not to."""
    thinking_switch: Literal["thinking", "enable_thinking", "reasoning_effort"] = "thinking"
    while_thinking: Mapping[str, Any] = {}
    """Fields that change while it does."""
    parallel_calls: Literal["default", "ask", "unknown"] = "default"
    """"ask": off unless `parallel_tool_calls` is sent. "unknown": the field is refused or ignored."""
    strict: bool = True
    schemas: Dialect = "standard"
    plain_parameters: bool = False
    """Whether a parameter's name may hold only ASCII letters, digits, "_", "." and "-"."""
    json_schema: bool = True
    """Whether `response_format` takes a schema, and not only "json_object"."""
    refused_options: Sequence[str] = ()
    max_tools: int | None = None
    stream_usage: bool = True
    streams_only: bool = False
    asks_for_cache: bool = False
    """Whether nothing is cached unless the request has `cache_control`."""
    media: Sequence[MediaKind] = ("image",)
    max_image_bytes: int = MAX_MEDIA_BYTES
    replayed: Sequence[str] = _REASONING
    """The fields of its replies and calls that go back to it. "<think>" and "thinking" are parts of the content."""
    needs_reasoning: bool = False
    """Whether every assistant message must have `reasoning_content`."""
    needs_signature: bool = False
    names_results: bool = False
    one_system_message: bool = False
    reply_after_results: bool = False
    """Whether an assistant message must stand between a result and a user message."""
    cuts_prompts: bool = False
    call_ids: str = ""
    """A pattern that call ids must fit."""
    empty_account: Sequence[str] = ()
    """Patterns, found in an error's body, that mean no money is left."""
    error_codes: Mapping[int, int] = {}
    """Its own codes, and the HTTP status that each stands for."""
    successors: Mapping[str, str] = {}
    """Patterns of retired model names, and what to use in their place."""
    by_model: Mapping[str, Mapping[str, Any]] = {}
    """Patterns, found in a model's name, and the fields that differ for it."""
    by_path: Mapping[str, Mapping[str, Any]] = {}
    """The same for the path of the address."""

    def applied_to(self, model: str, path: str) -> Provider:
        row = self
        for rules, text in ((self.by_model, model), (self.by_path, path)):
            for pattern, changes in rules.items():
                if re.search(pattern, text, re.IGNORECASE):
                    row = row._replace(**changes)
        return row


# These refuse tools on Chat Completions while they reason.
RESPONSES_MODELS = r"^gpt-(5\.([4-9]|\d\d)|[6-9]|[1-2]\d)|^(gpt-5|o\d).*-(pro|codex)"
OPENAI_REASONING_MODELS = r"^(gpt-([5-9]|[1-2]\d)|o\d)"

_SAMPLING = ("temperature", "top_p", "frequency_penalty", "presence_penalty")
_UNFORCED = {"tool_choices": ("none",)}
_OTHERS_SWITCHES = ("top_k", "thinking", "enable_thinking", "reasoning")
_ALL_MEDIA: Sequence[MediaKind] = ("image", "audio", "file")
_GATEWAY_FIELDS = (*_REASONING, "reasoning_details", "thinking_blocks", "extra_content")
_OPENAI_EMPTY = ("insufficient_quota", "credit_balance_exhausted", "spend_limit_exceeded")
_MISTRAL: dict[str, Any] = {"call_ids": "[A-Za-z0-9]{9}", "reply_after_results": True}
_GEMINI: dict[str, Any] = {"schemas": "gemini", "plain_parameters": True}
# Rules that come with a model, whoever serves it.
_OPEN_MODELS = {
    "mi[sxn]+i?s?tral|(dev|code|magi)stral": _MISTRAL,
    "minimax": {"replayed": (*_GATEWAY_FIELDS, "<think>")},
}
_ANY_MODEL = {**_OPEN_MODELS, "claude": {"plain_parameters": True}, "gemini": _GEMINI}

COMPATIBLE = Provider(
    "openai-compatible",
    needs_key=False,
    media=_ALL_MEDIA,
    replayed=_GATEWAY_FIELDS,
    empty_account=_OPENAI_EMPTY,
    by_model=_ANY_MODEL,
)
_OPENAI = Provider(
    "openai",
    "https://api.openai.com/v1",
    ["OPENAI_API_KEY"],
    hosts=["*.api.openai.com:*"],
    length_field="max_completion_tokens",
    thinking_switch="reasoning_effort",
    while_thinking={"refused_options": (*_SAMPLING, "stop")},
    max_tools=128,
    media=("image", "file"),
    replayed=(),
    call_ids="(?s).{1,40}",
    empty_account=_OPENAI_EMPTY,
    successors={r"gpt-(3\.5|4).*|gpt-5-(mini|nano).*": "gpt-6-luna", r"gpt-5(-.*)?|o\d.*": "gpt-6.2-sol"},
    by_model={
        OPENAI_REASONING_MODELS: {"thinks": True},
        RESPONSES_MODELS: {"wire": "responses"},
        "audio": {"media": ("audio",)},
    },
)

_ROWS = [
    _OPENAI,
    _OPENAI._replace(
        name="azure",
        base_url="",
        key_variables=["AZURE_OPENAI_API_KEY"],
        aliases=["azure_openai"],
        hosts=["*.openai.azure.com:*", "*.cognitiveservices.azure.com:*", "*.services.ai.azure.com:*"],
        url_variables=["AZURE_OPENAI_ENDPOINT"],
        default_path="/openai/v1",
        successors={},
        by_path={"/openai/deployments/": {"key_header": "api-key", "wire": "chat"}},
    ),
    Provider(
        "deepseek",
        "https://api.deepseek.com",
        ["DEEPSEEK_API_KEY"],
        thinks=True,
        while_thinking={**_UNFORCED, "needs_reasoning": True},
        strict=False,
        json_schema=False,
        successors={"deepseek-(chat|reasoner|coder|v3.*|r1.*)": "deepseek-flash"},
        by_path={"/beta$": {"strict": True}},
    ),
    Provider(
        "dashscope",
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        ["DASHSCOPE_API_KEY"],
        aliases=["qwen", "tongyi", "bailian"],
        hosts=["dashscope-*.aliyuncs.com:*", "*.dashscope.aliyuncs.com:*", "*.maas.aliyuncs.com:*"],
        tool_choices=("none", "named"),
        thinking_switch="enable_thinking",
        while_thinking=_UNFORCED,
        parallel_calls="ask",
        media=("image", "audio"),
        strict=False,
        json_schema=False,
        empty_account=["Arrearage"],  # Here "insufficient_quota" is a limit per minute.
        by_model={
            r"qwen3\.8-max|thinking|^qwq": {"thinks": True},
            r"^qwen3-[\d.]+b(-a\d+b)?$": {"thinks": True, "while_thinking": {**_UNFORCED, "streams_only": True}},
            "^q[wv]q|omni": {"streams_only": True},
        },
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
        refused_options=("seed", "frequency_penalty", "presence_penalty", *_OTHERS_SWITCHES),
        media=_ALL_MEDIA,
        replayed=("extra_content",),
        needs_signature=True,
        names_results=True,
        empty_account=[r'"quotaId":"[^"]*PerDay'],
        **_GEMINI,
    ),
    Provider(
        "openrouter",
        "https://openrouter.ai/api/v1",
        ["OPENROUTER_API_KEY"],
        media=_ALL_MEDIA,
        replayed=("reasoning", "reasoning_details"),
        by_model={**_ANY_MODEL, "^google/": _GEMINI, "^moonshotai/": {"schemas": "kimi"}},
    ),
    Provider(
        "doubao",
        "https://ark.cn-beijing.volces.com/api/v3",
        ["ARK_API_KEY", "VOLCENGINE_API_KEY"],
        aliases=["ark", "volcengine"],
        hosts=["ark.*.volces.com:*"],
        strict=False,
        json_schema=False,
        empty_account=["AccountOverdueError"],
    ),
    Provider(
        "siliconflow",
        "https://api.siliconflow.cn/v1",
        ["SILICONFLOW_API_KEY"],
        hosts=["api.siliconflow.com:*"],
        tool_choices=(),
        strict=False,
        json_schema=False,
        one_system_message=True,
        empty_account=[r'"code":"?30001\b'],
        error_codes={20012: 404, 20015: 400},
        by_model=_OPEN_MODELS,
    ),
    Provider(
        "minimax",
        "https://api.minimaxi.com/v1",
        ["MINIMAX_API_KEY"],
        hosts=["api.minimax.io:*"],
        tool_choices=("none",),
        strict=False,
        json_schema=False,
        replayed=(*_REASONING, "reasoning_details", "<think>"),
        one_system_message=True,
        empty_account=[r'"status_code":1008\b', r"\(1008\)"],
        error_codes={1002: 429, 1004: 401, 1026: 400, 1027: 400, 2013: 400, 2049: 401},
    ),
    Provider(
        "groq",
        "https://api.groq.com/openai/v1",
        ["GROQ_API_KEY"],
        length_field="max_completion_tokens",
        strict=False,
        json_schema=False,
        refused_options=_OTHERS_SWITCHES,
        max_tools=128,
        stream_usage=False,  # It comes unasked.
        replayed=("reasoning",),
    ),
    Provider(
        "mistral",
        "https://api.mistral.ai/v1",
        ["MISTRAL_API_KEY"],
        aliases=["mistralai"],
        seed_field="random_seed",
        refused_options=_OTHERS_SWITCHES,
        stream_usage=False,
        replayed=("thinking",),
        one_system_message=True,
        **_MISTRAL,
    ),
    Provider(
        "xai",
        "https://api.x.ai/v1",
        ["XAI_API_KEY"],
        aliases=["grok"],
        strict=False,
        empty_account=["used all available credits", "have any credits"],
        by_model={"grok-[4-9]": {"refused_options": ("stop", "frequency_penalty", "presence_penalty")}},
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
        plain_parameters=True,
        asks_for_cache=True,
        media=("image", "file"),
        max_image_bytes=3_900_000,  # 5 MiB as base64.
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
        default_path="/v1",
        tool_choices=(),
        parallel_calls="unknown",
        strict=False,
        schemas="ollama",
        cuts_prompts=True,
        by_model=_OPEN_MODELS,
    ),
    Provider(
        "vllm",
        "http://localhost:8000/v1",
        ["VLLM_API_KEY"],
        needs_key=False,
        hosts=["127.0.0.1:8000"],
        media=("image", "audio"),
        one_system_message=True,
        by_model=_OPEN_MODELS,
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
        media=("image", "audio"),
        one_system_message=True,
        by_model=_OPEN_MODELS,
    ),
    Provider(
        "lmstudio",
        "http://localhost:1234/v1",
        ["LM_STUDIO_API_KEY"],
        needs_key=False,
        aliases=["lm_studio"],
        hosts=["127.0.0.1:1234"],
        tool_choices=("none", "required"),
        strict=False,
        one_system_message=True,
        by_model=_OPEN_MODELS,
    ),
]
PROVIDERS = {row.name: row for row in _ROWS}
# What `register_provider` promises. The other fields follow one provider's quirks and may change; `like` copies them.
USER_FIELDS = (
    *("key_variables", "needs_key", "aliases", "hosts", "wire", "length_field", "tool_choices", "parallel_calls"),
    *("schemas", "strict", "json_schema", "stream_usage", "refused_options", "max_tools", "empty_account"),
    *("media", "plain_parameters"),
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
