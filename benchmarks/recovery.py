"""CPU time of recovery: the common path, and growth from 1 MB to 10 MB.

Run `python benchmarks/recovery.py`. It exits with 1 if ten times the input takes over 25 times as long.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial

from toolbind.recovery import RawCall, Recovery

STRING = {"type": "string"}
PARAMETERS = {"path": STRING, "text": STRING, "rows": {"type": "array"}}
RECOVERY = Recovery({"write_note": {"type": "object", "properties": PARAMETERS}})
SIZES = (1_000_000, 10_000_000)
CHUNK = 16
MAX_GROWTH = 25
LINE = '第一行 "quoted", and more.\n'
ESCAPED = json.dumps(LINE, ensure_ascii=False)[1:-1]

# Each input is (start, the unit that fills it, end).
ARGUMENTS = {
    "valid, one long string": ('{"text": "', ESCAPED, '"}'),
    "valid, many objects": ('{"rows": [', '{"id": 12, "label": "a"}, ', "0]}"),
    "malformed, one long string": ("{'text': '", ESCAPED, "',}"),
    "malformed, many objects": ("{'rows': [", "{'id': 12, 'label': 'a'}, ", "]}"),
    "cut off": ('{"text": "', ESCAPED, ""),
    "only opening brackets": ('{"rows": ', "[", ""),
}
TEXTS = {
    "prose and code": ("", "Some words, a [link](x), `code` and a < b. 第二句。\n", ""),
    "one call": ('<tool_call>{"name": "write_note", "arguments": {"text": "', ESCAPED, '"}}</tool_call>'),
    "unclosed <tool_call>": ("", "<tool_call> and so on ", ""),
    "unclosed calls": ("", '<tool_call>{"name": "write_note", "arguments": {"text": "', ""),
    "unclosed elements": ("", "<function=write_note><parameter=text>", ""),
    "unclosed JSON": ("", '{"name": "write_note", and so on ', ""),
    "unclosed <think>": ("", "<think>", ""),
    "abandoned drafts": ("", "write_note[ARGS]{no, not that</think>", ""),
    "halves of markers": ("", "<tool_c [TOOL_ <｜DS", ""),
    "whitespace and backticks": ("<", " \n`", ""),
}


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def arguments(raw: str) -> None:
    RECOVERY.recover("", [RawCall("write_note", raw, "1")])


def whole(text: str) -> None:
    RECOVERY.recover(text, [])


def streamed(text: str) -> None:
    feed = RECOVERY.text_filter().feed
    for start in range(0, len(text), CHUNK):
        feed(text[start : start + CHUNK])
    whole(text)


def common_path() -> None:
    calls = [RawCall("write_note", '{"path": "a.txt", "text": "你好"}', "1")]
    for label, work in {
        "a valid call": partial(RECOVERY.recover, "", calls),
        "a plain answer": partial(RECOVERY.recover, "It is 18 degrees and sunny in Oslo.", ()),
        "a streamed word": partial(RECOVERY.text_filter().feed, " sunny"),
    }.items():
        print(f"{label:50}{min(seconds(work, 20_000) for _ in range(5)) * 1e6:8.1f} us")


def growth(label: str, run: Callable[[str], None], start: str, unit: str, end: str) -> bool:
    small, large = (start + unit * (size // len(unit.encode())) + end for size in SIZES)
    first, second = min(seconds(partial(run, small)) for _ in range(2)), seconds(partial(run, large))
    print(f"{label:50}{first * 1e3:8.0f} ms{second * 1e3:8.0f} ms", flush=True)
    return second <= MAX_GROWTH * max(first, 0.02)  # Below that, the clock is too coarse.


def main() -> int:
    common_path()
    print(f"\n{'':50}{'1 MB':>11}{'10 MB':>11}")
    linear = [growth(f"arguments: {label}", arguments, *parts) for label, parts in ARGUMENTS.items()]
    for run in (whole, streamed):
        linear += [growth(f"text, {run.__name__}: {label}", run, *parts) for label, parts in TEXTS.items()]
    return 0 if all(linear) else 1


if __name__ == "__main__":
    sys.exit(main())
