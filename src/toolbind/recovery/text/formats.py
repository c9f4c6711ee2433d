"""How each family of models writes calls, thinking and answers, as data. docs/recovery.md lists these rows.

A token is literal text with the placeholders of `tokens.PLACEHOLDERS`.
"""

from typing import Literal, NamedTuple


class CallFormat(NamedTuple):
    """With wrappers alone, the calls inside are JSON objects or Python calls, which name their own tool."""

    family: str
    sample: str
    """The call `f(x="a")`. The tests read it whole, in pieces, cut short, and quoted in every other format."""
    wrappers: tuple[tuple[str, str], ...] = ()
    """Openers and closers that hold calls and say nothing themselves. Either may be "", or be eaten by a server."""
    heads: tuple[str, ...] = ()
    """What opens one call and names its tool."""
    after_name: tuple[str, ...] = ()
    """What follows the name, where that comes first and bare."""
    argument: tuple[str, str] | None = None
    """The tokens around each value. Without them, the arguments are one JSON object."""
    end: str = ""
    values: Literal["text", "lines", "cdata", "nested", "braces"] = "text"
    """Values are written as they are, on lines of their own, perhaps as CDATA, as child elements, or in braces."""


class ThinkingTags(NamedTuple):
    openers: tuple[str, ...]
    closers: tuple[str, ...]
    may_open_in_prompt: bool = False
    """Then only the closer arrives."""


def _tags(*names: str) -> tuple[tuple[str, str], ...]:
    return tuple((f"<{name}>", f"</{name}>") for name in names)


def _deepseek(name: str) -> tuple[str, ...]:
    """Servers spell these tokens with full-width or ASCII bars, and with either kind of low line."""
    return tuple(f"<{bar}{name.replace(' ', space)}{bar}>" for bar in "｜|" for space in "▁_")


def _invoking(family: str, sample: str, prefix: str, wrappers: tuple[tuple[str, str], ...]) -> CallFormat:
    return CallFormat(
        family,
        sample,
        wrappers,
        heads=(f"<{prefix}invoke name={{name}}{{attributes}}>",),
        argument=(f"<{prefix}parameter name={{key}}{{attributes}}>", f"</{prefix}parameter>"),
        end=f"</{prefix}invoke>",
    )


def _dsml(family: str, prefix: str, wrapper: str) -> CallFormat:
    call = f'<{prefix}invoke name="f"><{prefix}parameter name="x" string="true">a</{prefix}parameter></{prefix}invoke>'
    wrappers = _tags(f"{prefix}tool_calls", f"{prefix}function_calls", f"{prefix}calls")
    return _invoking(family, f"<{prefix}{wrapper}>{call}</{prefix}{wrapper}>", prefix, wrappers)


_OBJECT = '{"name": "f", "arguments": {"x": "a"}}'
_FUNCTION = "<function=f>\n<parameter=x>\na\n</parameter>\n</function>"
_INVOKE = '<invoke name="f">\n<parameter name="x">a</parameter>\n</invoke>'
_PAIR = "<arg_key>x</arg_key><arg_value>a</arg_value>"
_M3 = "]<]minimax[>["
_DEEPSEEK_WRAPPERS = (
    *zip(_deepseek("tool calls begin"), _deepseek("tool calls end"), strict=True),
    *zip(_deepseek("tool call begin"), _deepseek("tool call end"), strict=True),
    *((f"function{separator}", "") for separator in _deepseek("tool sep")),
)

CALL_FORMATS = (
    CallFormat("Hermes, Qwen 2.5 and 3, ERNIE", f"<tool_call>\n{_OBJECT}\n</tool_call>", _tags("tool_call")),
    CallFormat("SmolLM2, Granite 3.1", f"<tool_call>[{_OBJECT}]</tool_call>", _tags("tool_call")),
    CallFormat("Hunyuan A13B, Jamba", f"<tool_calls>[{_OBJECT}]</tool_calls>", _tags("tool_calls")),
    CallFormat("LongCat", f"<longcat_tool_call>{_OBJECT}</longcat_tool_call>", _tags("longcat_tool_call")),
    CallFormat("Nemotron Nano 2", f"<TOOLCALL>[{_OBJECT}]</TOOLCALL>", _tags("TOOLCALL")),
    CallFormat("Granite 20B", f"<function_call> {_OBJECT}", _tags("function_call")),
    CallFormat("Granite 3", f"<|tool_call|>[{_OBJECT}]", (("<|tool_call|>", "<|/tool_call|>"),)),
    CallFormat("Phi-4-mini, Firefunction", f"functools[{_OBJECT}]", (("functools{before_list}", ""),)),
    CallFormat("Ergo", f"<ctrl3>{_OBJECT}<ctrl4>", (("<ctrl3>", "<ctrl4>"),)),
    CallFormat(
        "Llama 3",
        '<|python_tag|>{"name": "f", "parameters": {"x": "a"}}',
        (("<|python_tag|>", ""),),
    ),
    CallFormat(
        "Llama 3.2 and 4", '<|python_start|>[f(x="a")]<|python_end|>', (("<|python_start|>", "<|python_end|>"),)
    ),
    CallFormat("Olmo 3", '<function_calls>f(x="a")</function_calls>', _tags("function_calls")),
    CallFormat(
        "LFM2",
        '<|tool_call_start|>[f(x="a")]<|tool_call_end|>',
        (("<|tool_call_start|>", "<|tool_call_end|>"),),
    ),
    CallFormat(
        "InternLM",
        '<|action_start|><|plugin|>\n{"name": "f", "parameters": {"x": "a"}}<|action_end|>',
        (("<|action_start|>", "<|action_end|>"), ("<|plugin|>", "")),
    ),
    CallFormat(
        "Cohere Command",
        '<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "f", "parameters": {"x": "a"}}]<|END_ACTION|>',
        (("<|START_ACTION|>", "<|END_ACTION|>"),),
    ),
    CallFormat(
        "Apertus",
        '<|tools_prefix|>[{"f": {"x": "a"}}]<|tools_suffix|>',
        (("<|tools_prefix|>", "<|tools_suffix|>"),),
    ),
    CallFormat(
        "GigaChat 3",
        f"<|message_sep|>\n\nfunction call<|role_sep|>\n{_OBJECT}",
        (("function call<|role_sep|>", ""), ("<|function_call|>", "")),
    ),
    CallFormat(
        "Inkling",
        '<|message_model|><|content_invoke_tool_json|>{"name": "f", "args": {"x": "a"}}<|end_message|>',
        (("<|message_model|>{label}<|content_invoke_tool_json|>", ""), ("<|content_invoke_tool_json|>", "")),
    ),
    CallFormat(
        "Mistral",
        '[TOOL_CALLS]f[ARGS]{"x": "a"}',
        (("[TOOL_CALLS]", "[/TOOL_CALLS]"),),
        after_name=("[ARGS]", "[CALL_ID]{id}{gap}[ARGS]"),
    ),
    CallFormat(
        "DeepSeek V3, R1",
        '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>f\n```json\n{"x": "a"}\n```'
        "<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
        _DEEPSEEK_WRAPPERS,
    ),
    CallFormat(
        "DeepSeek V3.1",
        '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>f<｜tool▁sep｜>{"x": "a"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>',
        _DEEPSEEK_WRAPPERS,
        after_name=_deepseek("tool sep"),
    ),
    CallFormat(
        "Kimi K2",
        '<|tool_calls_section_begin|><|tool_call_begin|>functions.f:0<|tool_call_argument_begin|>{"x": "a"}'
        "<|tool_call_end|><|tool_calls_section_end|>",
        (
            ("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"),
            ("<|tool_call_section_begin|>", "<|tool_call_section_end|>"),
            ("<|tool_call_begin|>", "<|tool_call_end|>"),
        ),
        after_name=("<|tool_call_argument_begin|>",),
    ),
    CallFormat(
        "gpt-oss",
        '<|channel|>commentary to=functions.f <|constrain|>json<|message|>{"x": "a"}<|call|>',
        heads=(
            *(f"<|channel|>{channel} to={{word}}{{header}}" for channel in ("commentary", "analysis")),
            *(f"{before}to=functions.{{word}}{{header}}" for before in ("", "commentary ", "assistantcommentary ")),
        ),
        end="<|call|>",
    ),
    CallFormat("Functionary 3.2", '>>>f\n{"x": "a"}', heads=(">>>{word}",)),
    CallFormat(
        "PLaMo 3",
        "<|plamo:begin_tool_requests:plamo|><|plamo:begin_tool_request:plamo|><|plamo:begin_tool_name:plamo|>f"
        "<|plamo:end_tool_name:plamo|><|plamo:begin_tool_arguments:plamo|><|plamo:constrain|>json<|plamo:msg|>"
        '{"x": "a"}<|plamo:end_tool_arguments:plamo|><|plamo:end_tool_request:plamo|><|plamo:end_tool_requests:plamo|>',
        (
            ("<|plamo:begin_tool_requests:plamo|>", "<|plamo:end_tool_requests:plamo|>"),
            ("<|plamo:begin_tool_request:plamo|>", "<|plamo:end_tool_request:plamo|>"),
        ),
        heads=(
            "<|plamo:begin_tool_name:plamo|>{name}<|plamo:end_tool_name:plamo|>{gap}"
            "<|plamo:begin_tool_arguments:plamo|><|plamo:constrain|>json<|plamo:msg|>",
        ),
        end="<|plamo:end_tool_arguments:plamo|>",
    ),
    CallFormat(
        "Qwen3-Coder, Qwen 3.5, Step 3.5, Nemotron 3, MiMo, Granite 4.2",
        f"<tool_call>\n{_FUNCTION}\n</tool_call>",
        _tags("tool_call"),
        heads=("<function={name}>",),
        argument=("<parameter={key}>", "</parameter>"),
        end="</function>",
        values="lines",
    ),
    CallFormat("Seed-OSS", f"<seed:tool_call>\n{_FUNCTION}\n</seed:tool_call>", _tags("seed:tool_call")),
    CallFormat("ZAYA1", f"<zyphra_tool_call>\n{_FUNCTION}\n</zyphra_tool_call>", _tags("zyphra_tool_call")),
    CallFormat(
        "GLM, Ling 3, Laguna, Spark 2.5",
        f"<tool_call>f{_PAIR}</tool_call>",
        _tags("tool_call"),
        argument=("<arg_key>{key}</arg_key>{gap}<arg_value>", "</arg_value>"),
    ),
    CallFormat("IQuest", f"<iquest_tool_call>f{_PAIR}</iquest_tool_call>", _tags("iquest_tool_call")),
    CallFormat(
        "Hunyuan 3 and 4",
        "<tool_calls:0a1b>\n<tool_call:0a1b>f<tool_sep:0a1b>\n<arg_key:0a1b>x</arg_key:0a1b>\n"
        "<arg_value:0a1b>a</arg_value:0a1b>\n</tool_call:0a1b>\n</tool_calls:0a1b>",
        _tags("tool_calls{suffix}", "tool_call{suffix}"),
        after_name=("<tool_sep{suffix}>",),
        argument=("<arg_key{suffix}>{key}</arg_key{suffix}>{gap}<arg_value{suffix}>", "</arg_value{suffix}>"),
    ),
    CallFormat(
        "K2 Horizon",
        "<ifm|tool_calls><ifm|tool_call>f<ifm|arg_key>x</ifm|arg_key><ifm|arg_type>string</ifm|arg_type>"
        "<ifm|arg_value>a</ifm|arg_value></ifm|tool_call></ifm|tool_calls>",
        _tags("ifm|tool_calls", "ifm|tool_call"),
        argument=("<ifm|arg_key>{key}</ifm|arg_key>{gap}{type_element}<ifm|arg_value>", "</ifm|arg_value>"),
    ),
    _invoking(
        "MiniMax M2, dots",
        f"<minimax:tool_call>\n{_INVOKE}\n</minimax:tool_call>",
        "",
        _tags("minimax:tool_call", "dots_function_call"),
    ),
    _dsml("DeepSeek V3.2", "｜DSML｜", "function_calls"),
    _dsml("DeepSeek V4.1", "｜DSML｜ ", "calls"),
    *(_dsml("DeepSeek V4", f"{bar}DSML{bar}{gap}", "tool_calls") for bar in ("|", "｜｜") for gap in ("", " ")),
    _dsml("GigaChat 3.5", "｜GCML｜", "tool_calls"),
    _invoking(
        "Step 3",
        '<｜tool_calls_begin｜><｜tool_call_begin｜>function<｜tool_sep｜><steptml:invoke name="f">'
        '<steptml:parameter name="x">a</steptml:parameter></steptml:invoke><｜tool_call_end｜><｜tool_calls_end｜>',
        "steptml:",
        (*_DEEPSEEK_WRAPPERS, ("<｜tool_sep｜><｜tool_call_begin｜>", "")),
    ),
    _invoking(
        "Muse Spark",
        'to=f<|message|><atem:function_calls>\n<atem:invoke name="f">\n<atem:parameter name="x">a</atem:parameter>\n'
        "</atem:invoke>\n</atem:function_calls>",
        "atem:",
        (*_tags("atem:function_calls"), ("to={label}<|message|>", "")),
    ),
    CallFormat(
        "MiniCPM5",
        '<function name="f"><param name="x"><![CDATA[a]]></param></function>',
        heads=tuple(f"<function{space}name={{name}}>" for space in (" ", "Ġ", "")),  # Its tokenizer may mangle spaces.
        argument=("<param{space}name={key}>", "</param>"),
        end="</function>",
        values="cdata",
    ),
    CallFormat(
        "Kimi K3",
        '<|open|>tools<|sep|><|open|>call tool="f" index="1"<|sep|><|open|>argument key="x" type="string"<|sep|>a'
        "<|close|>argument<|sep|><|close|>call<|sep|><|close|>tools<|sep|>",
        (("<|open|>tools<|sep|>", "<|close|>tools<|sep|>"),),
        heads=("<|open|>call tool={name}{attributes}<|sep|>",),
        argument=("<|open|>argument key={key}{attributes}<|sep|>", "<|close|>argument<|sep|>"),
        end="<|close|>call<|sep|>",
    ),
    CallFormat(
        "MiniMax M3",
        f'{_M3}<tool_call>\n{_M3}<invoke name="f">{_M3}<x>a{_M3}</x>{_M3}</invoke>\n{_M3}</tool_call>',
        ((f"{_M3}<tool_call>", f"{_M3}</tool_call>"),),
        heads=(f"{_M3}<invoke name={{name}}>",),
        argument=(f"{_M3}<{{tag}}>", f"{_M3}</{{tag}}>"),
        end=f"{_M3}</invoke>",
        values="nested",
    ),
    CallFormat(
        "Gemma 4",
        '<|tool_call>call:f{x:<|"|>a<|"|>}<tool_call|>',
        (("<|tool_call>", "<tool_call|>"),),
        heads=("call:{word}{before_braces}",),
        values="braces",
    ),
    CallFormat(
        "FunctionGemma",
        "<start_function_call>call:f{x:<escape>a<escape>}<end_function_call>",
        (("<start_function_call>", "<end_function_call>"),),
    ),
)
BRACE_QUOTES = ('<|"|>', "<escape>")

THINKING = (
    *(
        ThinkingTags((opener,), (closer,), may_open_in_prompt=True)
        for opener, closer in (
            *_tags("think{suffix}", "seed:think", "mm:think", "ifm|think", "ifm|think_fast", "ifm|think_faster"),
            ("[THINK]", "[/THINK]"),
            ("◁think▷", "◁/think▷"),
            ("<|channel>thought", "<channel|>"),
            ("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
            ("<|START_THINKING|>", "<|END_THINKING|>"),
            ("<|inner_prefix|>", "<|inner_suffix|>"),
            ("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
            ("<ctrl1>", "<ctrl2>"),
        )
    ),
    *(ThinkingTags((opener,), (closer,)) for opener, closer in _tags("thinking", "thought", "reasoning")),
    ThinkingTags(("<|channel|>analysis<|message|>",), ("<|end|>", "<|start|>assistant", "<|channel|>final<|message|>")),
    ThinkingTags(("to=self<|message|>",), ("<|eom|>", "<|eot|>", "to=user<|message|>")),
    ThinkingTags(("<|message_model|><|content_thinking|>", "<|content_thinking|>"), ("<|end_message|>",)),
)
# gpt-oss behind a server that strips its tokens. The opener is a plain word, so it counts only if a closer comes.
STRIPPED_THINKING = ThinkingTags(("analysis",), ("assistantfinal", "{before_stripped_call}"))

# These stand around an answer or between the parts of a turn, and say nothing.
FRAMES = (
    *("<|start|>assistant", "<|channel|>final<|message|>", "<|channel|>commentary<|message|>", "<|end|>", "<|return|>"),
    *("to=user<|message|>", "to=commentary<|message|>", "<|eom|>", "<|eot|>", "<|message_sep|>", "<turn|>", ">>>all\n"),
    *("<|START_RESPONSE|>", "<|END_RESPONSE|>", "<|START_TEXT|>", "<|END_TEXT|>", "<|END_OF_TURN_TOKEN|>"),
    *("<|open|>response<|sep|>", "<|close|>response<|sep|>", "<|close|>message<|sep|>", "<|end_of_msg|>"),
    *("<|message_model|><|content_text|>", "<|content_text|>", "<|end_message|>", "<|content_model_end_sampling|>"),
    *("<|eom_id|>", "<|eot_id|>", "<|im_end|>", "<|plamo:tag|>", "<start_function_response>"),
    *_deepseek("end of sentence"),
)
# Hunyuan and ERNIE put these around what follows their thinking.
ANSWER_TAGS = dict(_tags("answer", "response"))
# Prompts ask for these too, in order to parse the reply. Then they stay in the text.
ORDINARY_TAGS = ("<thinking>", "<thought>", "<reasoning>", *ANSWER_TAGS)
# What a chat template puts before a result. A model that writes one has run on past its turn.
RESULTS = (
    *("<tool_response>", "<|observation|>", "[TOOL_RESULTS]", "<|tool_response>", "<start_function_response>"),
    *("<function_results>", "<|START_TOOL_RESULT|>", "<|start|>functions.", *_deepseek("tool output begin")),
)
