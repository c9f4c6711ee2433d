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


# Without their tag, these look like an answer, and count only as the whole of one.
UNMARKED = (mistral_array, llama, pythonic)
FORMATS = (
    *(hermes, smollm, qwen_coder, glm, glm_on_lines, deepseek_v3, deepseek_v31, deepseek_v32, deepseek_v4),
    *(deepseek_v41, mistral, kimi_k2, kimi_k3, *UNMARKED),
)
