"""Why a case failed, as far as the request and the reply can show."""

import re
from collections.abc import Container, Iterator
from itertools import pairwise

from toolbind.errors import ModelError
from toolbind.messages import BaseMessage
from toolbind.models.base import ChatModel
from toolbind.quality.cases.case import as_json
from toolbind.quality.evaluation.offer import Offer
from toolbind.quality.linting.definition import estimate_tokens
from toolbind.quality.linting.reading import topics
from toolbind.quality.reports.results import CaseResult
from toolbind.tools.search.words import IDEOGRAPH, split_known, tokens, words

_ARGUMENT_RULES = ("parameter", "missing-format", "missing-choices", "invalid-schema")
_TEMPLATE_TOKENS = 40  # What a chat template adds to a bare question.


def diagnose(result: CaseResult, offer: Offer, *, dropped_tools: bool) -> list[str]:
    if dropped_tools:  # The server's count may be wrong, so the other causes follow.
        return [
            f"The server seems to have dropped the tools: it read {result.input_tokens} tokens, too few to hold them. "
            "Its chat template may have no tool support. Use a model that has or, in Python, give the model "
            'tool_calling="prompted".',
            *diagnose(result, offer, dropped_tools=False),
        ]
    if result.cut_off:
        return [f"The reply was cut off at the length limit, after {result.output_tokens} tokens. Raise max_tokens."]
    if result.failure == "wrong_answer":
        return [f'No call was wrong, and the model answered "{shortened(result.answer)}".']
    if result.failure == "wrong_arguments":
        hint = "The model chose the right tool. Show the form that you want with an example, or with an enum."
        return [hint, *lint_lines(offer, {call["name"] for call in result.expected}, arguments=True)]
    mistakes = list(dict.fromkeys(pair for pair in result.pairs if pair[0] != pair[1]))
    lines = [line for expected, called in mistakes for line in _explain_choice(result, offer, expected, called)]
    return [*dict.fromkeys(lines), *lint_lines(offer, {name for pair in mistakes for name in pair}, arguments=False)]


def has_dropped_tools(result: CaseResult, offer: Offer, model: ChatModel, messages: list[BaseMessage]) -> bool:
    """Whether the prompt that the server counted was too short for the tools. A close call costs one more request."""
    for_tools = result.input_tokens - sum(estimate_tokens(message.text) for message in messages)
    needed = estimate_tokens(as_json(list(offer.specs.values())))
    if not result.input_tokens or for_tools > needed + _TEMPLATE_TOKENS:
        return False
    if for_tools < needed / 4:
        return True
    try:
        usage = model.bind_tools((), max_tokens=16).complete(messages).usage_metadata or {}
    except ModelError:
        return False
    return bool(usage.get("input_tokens", 0) >= result.input_tokens)


def _explain_choice(result: CaseResult, offer: Offer, expected: str | None, called: str | None) -> Iterator[str]:
    if called is not None and called not in offer.specs:
        yield f"The model made up {called}: no tool has that name."
    elif called is not None and (called, called) in result.pairs:
        yield f"The model called {called} more often than the question needs."
    elif called is not None:
        role = f"The rival is {called}" if expected else f"{called} drew the call"
        yield f"{role}: {appeal(result.question, called, offer)}"
    if expected is None:
        if called in offer.specs and (called, called) not in result.pairs:
            yield f"Say in the description of {called} what it is not for."
        return
    if called is None and result.calls:
        yield f"The model made {len(result.calls)} of the {len(result.expected)} calls, and then stopped."
    elif called is None and re.search(rf"{re.escape(expected)}\b", result.answer):
        yield f'The model wrote about {expected}, but made no call that could be read: "{shortened(result.answer)}"'
    elif called is None:
        yield f'The model answered by itself: "{shortened(result.answer)}"' if result.answer else "The reply was empty."
    if (expected, expected) not in result.pairs:
        yield f"{expected} was offered: {appeal(result.question, expected, offer)}"


def appeal(question: str, name: str, offer: Offer) -> str:
    description = offer.specs[name]["description"]
    shared = shared_words(question, f"{name} {description}")
    link = f"shares {', '.join(shared[:6])} with the question" if shared else "shares no word with the question"
    return f'its description, "{shortened(description)}", {link}.' if description else "it has no description."


def shared_words(question: str, text: str) -> list[str]:
    """The question's words that `text` has too, in the same language or in the other."""
    said = set(topics(text))
    shared = []
    for token in tokens(question):
        if not IDEOGRAPH.match(token):
            shared += [token] if said.intersection(topics(token)) else []
            continue
        for parts in map(split_known, words(token)):
            shared += [part for part in parts if len(part) > 1 and said.intersection(topics(part))]
            pairs = (first + second for first, second in pairwise(parts) if len(first + second) == 2)
            shared += [pair for pair in pairs if pair in text and topics(pair)]
    return list(dict.fromkeys(shared))


def lint_lines(offer: Offer, names: Container[str | None], *, arguments: bool) -> list[str]:
    return [
        f"Lint, {finding.tool} [{finding.rule}]: {finding.message} {finding.fix}"
        for finding in offer.findings
        if (finding.tool in names or finding.rule == "large-toolset")
        and any(part in finding.rule for part in _ARGUMENT_RULES) == arguments
    ]


def shortened(text: str, limit: int = 120) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"
