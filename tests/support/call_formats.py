"""Writes calls, given as (name, args) pairs, the way each model family does. A format returns (outer tag, rest)."""

import json


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


def bare(value):
    return value if isinstance(value, str) else dumps(value)


def objects(calls, key="arguments"):
    return [{"name": name, key: args} for name, args in calls]


def blocks(bodies):
    return "<tool_call>", "\n<tool_call>".join(f"{body}</tool_call>" for body in bodies)


def elements(args, template):
    return "".join(template(key, value) for key, value in args.items())


def hermes(calls):
    return blocks(f"\n{dumps(call)}\n" for call in objects(calls))


def smollm(calls):
    return blocks([dumps(objects(calls))])


def qwen_coder(calls):
    def parameter(key, value):
        return f"<parameter={key}>\n{bare(value)}\n</parameter>\n"

    return blocks(f"\n<function={name}>\n{elements(args, parameter)}</function>\n" for name, args in calls)


def glm(calls, gap=""):
    def pair(key, value):
        return f"<arg_key>{key}</arg_key>{gap}<arg_value>{bare(value)}</arg_value>{gap}"

    return blocks(f"{name}{gap}{elements(args, pair)}" for name, args in calls)


def glm_on_lines(calls):
    return glm(calls, "\n")


def deepseek(bodies):
    inner = "".join(f"<｜tool▁call▁begin｜>{body}<｜tool▁call▁end｜>" for body in bodies)
    return "<｜tool▁calls▁begin｜>", f"{inner}<｜tool▁calls▁end｜>"


def deepseek_v3(calls):
    return deepseek(f"function<｜tool▁sep｜>{name}\n```json\n{dumps(args)}\n```" for name, args in calls)


def deepseek_v31(calls):
    return deepseek(f"{name}<｜tool▁sep｜>{dumps(args)}" for name, args in calls)


def deepseek_v4(calls, tag="｜DSML｜", wrapper="tool_calls"):
    def parameter(key, value):
        is_string = dumps(isinstance(value, str))
        return f'<{tag}parameter name="{key}" string="{is_string}">{bare(value)}</{tag}parameter>\n'

    inner = "".join(f'<{tag}invoke name="{name}">\n{elements(args, parameter)}</{tag}invoke>\n' for name, args in calls)
    return f"<{tag}{wrapper}>", f"\n{inner}</{tag}{wrapper}>"


def deepseek_v32(calls):
    return deepseek_v4(calls, wrapper="function_calls")


def deepseek_v41(calls):
    return deepseek_v4(calls, "｜DSML｜ ", "calls")


def mistral(calls):
    return "[TOOL_CALLS]", "[TOOL_CALLS]".join(f"{name}[ARGS]{dumps(args)}" for name, args in calls)


def mistral_array(calls):
    return "[TOOL_CALLS]", dumps(objects(calls))


def llama(calls):
    return "<|python_tag|>", "; ".join(map(dumps, objects(calls, "parameters")))


def pythonic(calls):
    inner = ", ".join(f"{name}({', '.join(f'{k}={v!r}' for k, v in args.items())})" for name, args in calls)
    return "<|python_tag|>", f"[{inner}]"


def kimi_k2(calls):
    inner = "".join(
        f"<|tool_call_begin|>functions.{name}:{index}<|tool_call_argument_begin|>{dumps(args)}<|tool_call_end|>"
        for index, (name, args) in enumerate(calls)
    )
    return "<|tool_calls_section_begin|>", f"{inner}<|tool_calls_section_end|>"


def kimi_k3(calls):
    def argument(key, value):
        kind = {str: "string", int: "number", dict: "object", list: "array"}[type(value)]
        return f'<|open|>argument key="{key}" type="{kind}"<|sep|>{bare(value)}<|close|>argument<|sep|>'

    inner = "".join(
        f'<|open|>call tool="{name}" index="{index}"<|sep|>{elements(args, argument)}<|close|>call<|sep|>'
        for index, (name, args) in enumerate(calls, 1)
    )
    return "<|open|>tools<|sep|>", f"{inner}<|close|>tools<|sep|>"


def rewrapped(write, opener, closer):
    """The same calls under another family's tags."""

    def writer(calls):
        return opener, opener.join(write([call])[1].removesuffix("</tool_call>") + closer for call in calls)

    writer.__name__ = opener
    return writer


def array_in(opener, closer, item=lambda name, args: {"name": name, "arguments": args}):
    def writer(calls):
        return opener, dumps([item(*call) for call in calls]) + closer

    writer.__name__ = opener
    return writer


def invokes(calls, prefix="", head="invoke", element="parameter", value=bare):
    def parameter(key, item):
        return f'<{prefix}{element} name="{key}">{value(item)}</{prefix}{element}>\n'

    return "".join(
        f'<{prefix}{head} name="{name}">\n{elements(args, parameter)}</{prefix}{head}>\n' for name, args in calls
    ).rstrip()


def minimax_m2(calls):
    return "<minimax:tool_call>", f"\n{invokes(calls)}\n</minimax:tool_call>"


def minicpm(calls):
    return "", invokes(calls, head="function", element="param", value=lambda item: f"<![CDATA[{bare(item)}]]>")


def step3(calls):
    inner = "".join(
        f"<｜tool_call_begin｜>function<｜tool_sep｜>{invokes([call], 'steptml:')}<｜tool_call_end｜>" for call in calls
    )
    return "<｜tool_calls_begin｜>", f"{inner}<｜tool_calls_end｜>"


def muse(calls):
    messages = [
        f"to={call[0]}<|message|><atem:function_calls>\n{invokes([call], 'atem:')}\n</atem:function_calls>"
        for call in calls
    ]
    return "", "<|eom|><|start|>assistant ".join(messages)


def gigachat_35(calls):
    return deepseek_v4(calls, "｜GCML｜")


def hunyuan(calls):
    def pair(key, value):
        return f"<arg_key:0a>{key}</arg_key:0a>\n<arg_value:0a>{bare(value)}</arg_value:0a>\n"

    inner = "".join(
        f"<tool_call:0a>{name}<tool_sep:0a>\n{elements(args, pair)}</tool_call:0a>\n" for name, args in calls
    )
    return "<tool_calls:0a>", f"\n{inner}</tool_calls:0a>"


def k2_horizon(calls):
    def pair(key, value):
        kind = "string" if isinstance(value, str) else "any"
        parts = {"key": key, "type": kind, "value": bare(value)}
        return "".join(f"<ifm|arg_{part}>{text}</ifm|arg_{part}>" for part, text in parts.items())

    inner = "".join(f"<ifm|tool_call>{name}{elements(args, pair)}</ifm|tool_call>" for name, args in calls)
    return "<ifm|tool_calls>", f"{inner}</ifm|tool_calls>"


def minimax_m3(calls):
    mark = "]<]minimax[>["

    def element(key, value):
        if isinstance(value, list):
            value = "".join(element("item", item) for item in value)
        return f"{mark}<{key}>{elements(value, element) if isinstance(value, dict) else bare(value)}{mark}</{key}>"

    inner = "".join(f'{mark}<invoke name="{name}">{elements(args, element)}{mark}</invoke>\n' for name, args in calls)
    return f"{mark}<tool_call>", f"\n{inner}{mark}</tool_call>"


def gemma(calls, opener="<|tool_call>", closer="<tool_call|>", quote='<|"|>'):
    def written(value):
        if isinstance(value, dict):
            pairs = (f"{key if key.isidentifier() else written(key)}:{written(item)}" for key, item in value.items())
            return f"{{{','.join(pairs)}}}"
        if isinstance(value, list):
            return f"[{','.join(map(written, value))}]"
        return f"{quote}{value}{quote}" if isinstance(value, str) else dumps(value)

    return opener, opener.join(f"call:{name}{written(args)}{closer}" for name, args in calls)


def function_gemma(calls):
    return gemma(calls, "<start_function_call>", "<end_function_call>", "<escape>")


def harmony(calls):
    messages = (f"commentary to=functions.{name} <|constrain|>json<|message|>{dumps(args)}" for name, args in calls)
    return "<|channel|>", "<|call|><|start|>assistant<|channel|>".join(messages)


def harmony_recipient_first(calls):
    messages = (
        f" to=functions.{name}<|channel|>commentary json<|message|>{dumps(args)}<|call|>" for name, args in calls
    )
    return "<|start|>assistant ", "<|start|>assistant".join(messages).lstrip()


def functionary(calls):
    return "", "".join(f">>>{name}\n{dumps(args)}" for name, args in calls)


def plamo(calls):
    def inside(name, text):
        return f"<|plamo:begin_{name}:plamo|>{text}<|plamo:end_{name}:plamo|>"

    def request(name, args):
        arguments = inside("tool_arguments", f"<|plamo:constrain|>json<|plamo:msg|>{dumps(args)}")
        return inside("tool_request", inside("tool_name", name) + arguments)

    opener, bracket, rest = inside("tool_requests", "".join(request(*call) for call in calls)).partition(">")
    return opener + bracket, rest


def olmo(calls):
    return "<function_calls>", "\n".join(pythonic([call])[1][1:-1] for call in calls) + "</function_calls>"


def lfm2(calls):
    return "<|tool_call_start|>", f"{pythonic(calls)[1]}<|tool_call_end|>"


# Without their tag, these look like an answer, and count only as the whole of one.
UNMARKED = (mistral_array, llama, pythonic, array_in("<|tool_call|>", ""), array_in("functools", ""))
# Without their tag, nothing shows where these start.
NEED_THEIR_TAG = (
    olmo,
    array_in("<|tools_prefix|>", "<|tools_suffix|>", lambda name, args: {name: args}),
    array_in("<|START_ACTION|>", "<|END_ACTION|>", lambda name, args: {"tool_name": name, "parameters": args}),
)
FORMATS = (
    *(hermes, smollm, qwen_coder, glm, glm_on_lines, deepseek_v3, deepseek_v31, deepseek_v32, deepseek_v4),
    *(deepseek_v41, mistral, kimi_k2, kimi_k3, minimax_m2, minicpm, step3, muse, gigachat_35, hunyuan, k2_horizon),
    *(minimax_m3, gemma, function_gemma, harmony, harmony_recipient_first, functionary, plamo, lfm2),
    rewrapped(hermes, "<longcat_tool_call>", "</longcat_tool_call>"),
    rewrapped(hermes, "<|action_start|><|plugin|>", "<|action_end|>"),
    rewrapped(qwen_coder, "<seed:tool_call>", "</seed:tool_call>"),
    *UNMARKED,
)
