"""Asking a model for a better description."""

import re
from collections.abc import Sequence

from toolbind.models.base import ChatModel
from toolbind.quality.cases.case import as_json
from toolbind.quality.evaluation.offer import Offer
from toolbind.quality.linting.definition import estimate_tokens
from toolbind.quality.linting.descriptions import MAX_DESCRIPTION_TOKENS
from toolbind.quality.linting.reading import is_chinese
from toolbind.quality.reports.results import CaseResult

_EXAMPLES = 8
_RIVALS = 5
_LABEL = re.compile(
    r"^\W*(?:(?:the |a )?(?:new |tool )*description(?: is)?|(?:新的?|工具)*描述)[*\s]*[:：][*\s]*", re.I
)
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)


def rewrite(name: str, offer: Offer, seen: Sequence[CaseResult], model: ChatModel) -> str | None:
    """A new description from the results in `seen`, or None if the reply is of no use as one."""
    reply = model.bind_tools(()).invoke(_prompt(name, offer, seen))
    text = " ".join(_LABEL.sub("", _FENCE.sub("", reply.text).strip()).split())
    if len(text) > 1 and text[0] in "\"'“「" and text[-1] in "\"'”」":
        text = text.strip("\"'“”「」 ")
    is_whole = reply.response_metadata.get("finish_reason") != "length"
    return text if text and is_whole and estimate_tokens(text) <= MAX_DESCRIPTION_TOKENS else None


def _prompt(name: str, offer: Offer, seen: Sequence[CaseResult]) -> str:
    spec = offer.specs[name]
    failures_first = sorted(seen, key=lambda result: result.passed)
    wanted = [result for result in failures_first if any(call["name"] == name for call in result.expected)]
    unwanted = [
        result for result in failures_first if result not in wanted and any(got == name for _, got in result.pairs)
    ]
    rivals = dict.fromkeys(other for result in wanted + unwanted for pair in result.pairs for other in pair)
    others = [offer.specs[other] for other in rivals if other != name and other in offer.specs][:_RIVALS]
    sections = {
        "The tool must be called for questions like these:": [_example(result) for result in wanted[:_EXAMPLES]],
        "It was called by mistake for these:": [result.question for result in unwanted[:_EXAMPLES]],
        "It gets mixed up with these tools:": [f"{other['name']}: {other['description']}" for other in others],
    }
    chinese = is_chinese(spec["description"] or "".join(result.question for result in wanted))
    return "\n\n".join(
        [
            "An assistant picks tools by their descriptions, and makes mistakes with this one.",
            f"Tool: {name}\nParameters: {as_json(spec['parameters'].get('properties', {}))}\n"
            f"Current description: {spec['description'] or '(none)'}",
            *("\n- ".join([title, *lines]) for title, lines in sections.items() if lines),
            f"Write a new description of {name} in one or two {'Chinese ' if chinese else ''}sentences: what it does, "
            "when to use it and what it returns. Cover the whole kind of question, not only these examples. "
            "Reply with the description alone.",
        ]
    )


def _example(result: CaseResult) -> str:
    return f"{result.question} (wrong: {result.detail})" if result.failure == "wrong_arguments" else result.question
