"""Rules about a tool's description. Each stays silent when in doubt."""

import re
from collections.abc import Iterator

from toolbind.quality.linting.definition import Flaw, LintedTool, estimate_tokens
from toolbind.quality.linting.parameters import is_explained, is_mentioned
from toolbind.quality.linting.reading import before_result, ideas, is_chinese, sentences, topics
from toolbind.quality.linting.results import hides_result
from toolbind.tools.search.thesaurus import ACTIONS, SUBJECTS
from toolbind.tools.search.words import tokens, words

MAX_DESCRIPTION_TOKENS = 300

_ACTIONS = frozenset(group.split()[0] for group in ACTIONS.split(","))
_SUBJECTS = frozenset(group.split()[0] for group in SUBJECTS.split(","))
# Fields that each deserve a tool of their own.
_FIELDS = "weather stock email currency news flight hotel translate calculate web database calendar recipe music route"
_FIELD_IDEAS = frozenset(_FIELDS.split())
_WEAK_TOPICS = frozenset({"user", "question", "task", "text", "first"})  # Any tool serves a user with a question.
_ARITHMETIC = frozenset({"add", "subtract", "multiply", "divide"})

_CLAIMS_EVERYTHING = re.compile(
    r"\b(do|does|handles?|performs?) (almost |just about )?(anything|everything)\b(?! (else|that|in|on|with|to)\b)"
    r"|\b(all[- ]in[- ]one|all[- ]purpose|multi[- ]?purpose|swiss army)"
    r"|\b(do|does|handles?|performs?|for) (any|all|every)( (kinds?|sorts?|types?) of)? "
    r"(task|operation|action|request)s?\s*($|[.,:;]|(the |a )?user\b|you\b)"
    r"|万能|全能|多功能|什么都|(所有|任何|任意|各种|一切)(类型)?的?(事情|任务|操作|功能|请求)(?![的\w])",
    re.IGNORECASE,
)
_GIVES_EXAMPLES = re.compile(r"\b(such as|like|e\.g|including|about|web|internet)\b|如|包括|网上|联网", re.IGNORECASE)
_NEGATION = re.compile(r"\b(not|never|cannot|instead)\b|n't|不|勿|无法", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,，、:：/]|\b(?:and|or)\b|或者?|以及|和|及")
_SELECTORS = frozenset({"action", "operation", "op", "command", "cmd", "mode", "task", "type"})
_PAYLOADS = frozenset({"data", "payload", "params", "args", "kwargs", "arguments", "parameters"})


def check_description(tool: LintedTool) -> Iterator[Flaw]:
    said = f'"{tool.description}"' if len(tool.description) < 80 else "The description"
    if not tokens(tool.description):
        yield Flaw("missing-description", "There is no description, so the model has only the name.", _outline(tool))
    elif _repeats_name(tool):
        yield Flaw("description-repeats-name", f"{said} only says the name again.", _outline(tool))
    elif _is_vague(tool):
        yield Flaw("vague-description", f"{said} does not say what the tool is for.", _outline(tool))
    elif not _returns_nothing(tool) and hides_result(tool.description):
        example = "返回订单号和当前状态。" if is_chinese(tool.description) else "Returns the order's id and status."
        yield Flaw(
            "missing-returns",
            "The description does not say what comes back.",
            f'Add a sentence on the result, in the manner of "{example}"',
        )
    if (size := estimate_tokens(tool.description)) > MAX_DESCRIPTION_TOKENS:
        yield Flaw(
            "long-description",
            f"The description takes about {size} tokens of every request; the limit is {MAX_DESCRIPTION_TOKENS}.",
            "Keep the purpose, when to use it and the result. Move notes for programmers into comments.",
        )
    if reason := _does_everything(tool):
        yield Flaw(
            "do-everything",
            f"The tool {reason}, so it competes for every question.",
            "Split it into one tool for each job, with its own name and typed parameters.",
        )


def _outline(tool: LintedTool) -> str:
    if is_chinese(tool.description):
        given = f"根据 {'、'.join(tool.parameters)} " if tool.parameters else ""
        outline = f"{given}<做什么>，返回<什么结果>。当用户<问什么>时使用。"
    else:
        given = f" for {', '.join(tool.parameters)}" if tool.parameters else ""
        outline = f"<Do what>{given}. Returns <what>. Use it when <the user asks what>."
    return f'Give the purpose, the arguments and the result: "{outline}"'


def _repeats_name(tool: LintedTool) -> bool:
    if tokens(tool.description) == tokens(tool.name):
        return True
    said = set(topics(tool.description))
    # With no arguments to explain, "Get the current time" is all that there is to say.
    if not said or not said <= set(topics(tool.name)) or not tool.parameters:
        return False
    written = tokens(tool.description)
    length = sum(len(token) / 2 if is_chinese(token) else 1 for token in written)
    if length <= len(tokens(tool.name)) + (not is_chinese(tool.description)):  # Room for an article.
        return True
    if all(is_mentioned(name, tool.description) for name in tool.parameters):
        return False  # "Returns the length of a word" has a purpose, an argument and a result.
    if words(tool.description) == words(tool.name):
        return True
    return not all(is_explained(tool, name) for name in tool.parameters)


def _is_vague(tool: LintedTool) -> bool:
    said, named = set(topics(tool.description)), set(topics(tool.name))
    if said <= _WEAK_TOPICS - named - set(topics(" ".join(tool.parameters))):
        return True
    if len(said) == 1 and not tool.parameters:
        return not said & named and said == set(ideas(tool.description))
    return (
        len(said) == 1
        and len(words(tool.description)) <= 3
        and not (said <= named and len(tokens(tool.description)) > 4)
    )


def _returns_nothing(tool: LintedTool) -> bool:
    return tool.signature is not None and tool.signature.return_annotation in (None, "None")


def _does_everything(tool: LintedTool) -> str | None:
    claims = [sentence for sentence in sentences(tool.description) if not _NEGATION.search(sentence)]
    if {"everything", "anything"} & set(tokens(tool.name)) or any(map(_CLAIMS_EVERYTHING.search, claims)):
        return "claims to do everything"
    selector = next((name for name in tool.parameters if name.lower() in _SELECTORS), None)
    if selector:
        choices = tool.parameters[selector].get("enum")
        payload = next((name for name in tool.parameters if name.lower() in _PAYLOADS), None)
        if payload and not choices and selector.lower() in ("action", "operation", "op"):
            return f"chooses its job by {selector} and takes anything in {payload}"
        claims.append(", ".join(map(str, choices)) if isinstance(choices, list) else "")
        claims.append(str(tool.parameters[selector].get("description", "")))
    for sentence in claims:
        clauses = [ideas(clause) for clause in _CLAUSE_END.split(sentence)]
        jobs = [clause for clause in clauses if _ACTIONS.intersection(clause) - _ARITHMETIC]
        verbs = {next(idea for idea in job if idea in _ACTIONS) for job in jobs}
        subjects = {next((idea for idea in job if idea in _SUBJECTS), job[-1]) for job in jobs}
        unrelated = subjects & (_SUBJECTS | {"calculate", "translate"})
        if (len(verbs) >= 3 and len(unrelated) >= 3) or (len(verbs) >= 4 and selector):
            return f"does {len(jobs)} different jobs"
        listed = _CLAUSE_END.split(purpose := before_result(sentence))
        fields = {next((idea for idea in ideas(clause) if idea in _FIELD_IDEAS), None) for clause in listed} - {None}
        if len(fields) >= 4 and not _GIVES_EXAMPLES.search(purpose):
            return f"covers {len(fields)} different subjects"
    return None
