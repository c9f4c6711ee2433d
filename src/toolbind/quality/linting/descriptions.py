"""Rules about a tool's description. Each stays silent when in doubt."""

import re
from collections.abc import Iterator

from toolbind.quality.linting.definition import Flaw, LintedTool, estimate_tokens
from toolbind.quality.linting.parameters import is_explained, is_mentioned
from toolbind.quality.linting.reading import before_result, ideas, is_chinese, sentences, topics
from toolbind.tools.search.thesaurus import ACTIONS, SUBJECTS
from toolbind.tools.search.words import stem, tokens, words

MAX_DESCRIPTION_TOKENS = 300

_ACTIONS = frozenset(group.split()[0] for group in ACTIONS.split(","))
_SUBJECTS = frozenset(group.split()[0] for group in SUBJECTS.split(","))
# Fields that each deserve a tool of their own.
_FIELDS = "weather stock email currency news flight hotel translate calculate web database calendar recipe music route"
_FIELD_IDEAS = frozenset(_FIELDS.split())
_WEAK_TOPICS = frozenset({"user", "question", "task", "text", "first"})  # Any tool serves a user with a question.
_ARITHMETIC = frozenset({"add", "subtract", "multiply", "divide"})

_NAMES_A_RESULT = re.compile(
    r"\b(return|result|output|yield|respond|response|repl(y|ies)|report|gives?\b|gets?\b|provid|show|tells?\b|lists?\b"
    r"|print|confirm|whether|includ|answer|generat|produces)|->|→|返回|结果|输出|得到|给出|获取|获得|列出|显示|告知|回复|是否|包[括含]",
    re.IGNORECASE,
)
_CHANGES = """send delete remove update modify edit write save store book reserve cancel pay transfer refund buy sell
order place submit post publish upload set create add insert register schedule notify process handle manage run
execute start stop restart turn play move copy rename record log assign approve close reset sync deploy
analyze analyse inspect examine scan monitor import export invite archive enable disable mark subscribe open
lock unlock switch clear insert attach share mute install"""
_CHANGE_VERBS = frozenset(map(stem, _CHANGES.split()))
_LOOKUP_VERBS = frozenset(map(stem, ["search", "look", "lookup", "query", "check"]))
_CHINESE_CHANGE = re.compile(
    "发送|发一|删除|移除|更新|修改|编辑|写入|保存|存储|预[订定约]|取消|支付|转账|退款|购买|下单|提交|发布|上传|设置|创建|新建|添加"
    "|注册|通知|处理|管理|执行|运行|启动|停止|重启|播放|移动|复制|重命名|关闭|重置|同步|部署|分析|扫描|监控|导入|导出|打开|开启|锁定|归档|清空|安装"
)
_LEAD_IN = re.compile(
    r"^(use (this|it)( tool| function)? (to|for)|(useful|used) (for|to)( when you need to)?"
    r"|(this|an?|the) (tool|function)( that| to| for| will| can| is used to)?) ",
    re.IGNORECASE,
)
_CHINESE_LOOKUP = re.compile("(?:查询|查找|搜索|检索|查看|检查)(.*)")
_COMPUTES = re.compile(
    r"\b(numbers|integers|sum|math|arithmetic|calculat|[ax] (and|to) [by]\b)|计算|运算|数学|[两二]个?整?数",
    re.IGNORECASE,
)
_FACT = re.compile(
    r"\b(weather|forecast|price|status|balance|time|date|rate|temperature|availab|news|info|detail|definition|level)"
    r"|天气|预报|价|状态|余额|时间|日期|汇率|温度|库存|新闻|信息|详情|数量|进度|行情|记录|质量",
    re.IGNORECASE,
)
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
    elif _hides_result(tool):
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


def _hides_result(tool: LintedTool) -> bool:
    """ "Get the price" names its result by itself. "Cancel an order" and "Search the wiki" do not."""
    returns_nothing = tool.signature is not None and tool.signature.return_annotation in (None, "None")
    if returns_nothing or _NAMES_A_RESULT.search(tool.description) or _COMPUTES.search(tool.description):
        return False
    opening = _LEAD_IN.sub("", sentences(tool.description)[0])
    if is_chinese(opening):
        if lookup := _CHINESE_LOOKUP.search(opening):
            return "的" not in lookup[1] and not _FACT.search(tool.description)
        return _CHINESE_CHANGE.search(re.split("[，,]", opening)[0].rpartition("的")[0] or opening) is not None
    verb = stem(tokens(opening)[0]) if tokens(opening) else ""
    if verb in _LOOKUP_VERBS:
        return not re.search(r"\b(of|for|if|about|find|that|how|wh\w+)\b|'s", opening) and not _FACT.search(
            tool.description
        )
    return verb in _CHANGE_VERBS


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
