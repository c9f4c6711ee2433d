"""A model's Markdown as a tree that the page turns into elements, so that no text is ever parsed as HTML."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from linkify_it import LinkifyIt
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.tree import SyntaxTreeNode

from toolbind.web.formulas import Node, formula, formulas_plugin

MAX_CHARACTERS = 100_000
_MAX_NESTING = 40
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
# After `http:`. The library's own pattern runs on through Chinese punctuation, to the next space.
_BARE_ADDRESS = re.compile(r"^//(?:[-A-Za-z0-9_.~:/?#@!$&+,;=%]|\([\w.%-]{0,200}\)|(?<=[/=])\w+)+(?<![.,;:!?])")
_TASK = re.compile(r"\[([ xX])\] ")
_WIDE = re.compile(r"[\u2e80-\ud7af\uff00-\uffef“”‘’]")
_POWER = re.compile(r"[A-Za-z0-9)\]]\*\*[A-Za-z0-9(-]")


def render(text: str) -> list[Node]:
    """The blocks of `text`. What is too long or too deeply nested comes back as written."""
    if len(text) <= MAX_CHARACTERS:
        tokens = _parser().parse(text)
        if all(token.level < _MAX_NESTING - 1 for token in tokens):  # The parser drops what is deeper.
            try:
                return _nodes(SyntaxTreeNode(tokens).children)
            except RecursionError:
                pass
    return [("p", {"class": "verbatim"}, [text])]


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"linkify": True, "maxNesting": _MAX_NESTING}).use(formulas_plugin)
    parser.disable("reference")  # It would hide a list of sources, such as `[1]: https://…`.
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.linkify = LinkifyIt({"http:": {"validate": _BARE_ADDRESS}}, {"fuzzy_link": False, "fuzzy_email": False})
    parser.validateLink = lambda url: bool(_SAFE_LINK.match(url))  # type: ignore[method-assign]
    return parser


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark's rule, but `单价*数量*折扣`, `2**3` and `__init__` stay, and `**注意：**正文` is bold."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    marks = state.src[start : state.pos]
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    for delimiter in state.delimiters[known:]:
        if marks == "__":
            delimiter.open = delimiter.close = False
        elif marks == "*":
            delimiter.open &= not (before.isalnum() or before in ")]）%")
            delimiter.close &= not (after.isalnum() or after in "([（")
        elif _POWER.fullmatch(before + marks + after):
            delimiter.open = False
        elif marks[0] == "*" and _WIDE.search(before + after):
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True


def _nodes(sources: Iterable[SyntaxTreeNode]) -> list[Node]:
    return [node for source in sources for node in _convert(source)]


def _convert(source: SyntaxTreeNode) -> list[Node]:
    match source.type:
        case "text":
            return _text(source.content)
        case "softbreak":
            return [("br", {}, [])]
        case "code_inline":
            return [("code", {}, [source.content])]
        case "fence" | "code_block":
            return [("pre", {}, [source.content.removesuffix("\n")])]
        case "math":
            return [formula(source.content, is_block=source.markup in ("$$", "\\["))]
        case "link" | "image":  # An image becomes a link, so that nothing is loaded.
            address = str(source.attrs.get("href") or source.attrs.get("src", ""))
            return [("a", {"href": address}, _nodes(source.children) or [address])]
        case "inline":
            return _inline(source)
    if source.hidden:  # The paragraph of a tight list's item.
        return _nodes(source.children)
    return [(_tag(source), _attributes(source), _nodes(source.children))]


def _text(content: str) -> list[Node]:
    """A table's cell has no other way to break a line than `<br>`."""
    lines = _LINE_BREAK.split(content)
    nodes: list[Node] = [lines[0]]
    for line in lines[1:]:
        nodes += [("br", {}, []), line]
    return [node for node in nodes if node]


def _inline(source: SyntaxTreeNode) -> list[Node]:
    nodes = _nodes(source.children)
    in_list = source.parent and source.parent.parent and source.parent.parent.type == "list_item"
    if in_list and nodes and isinstance(nodes[0], str) and (task := _TASK.match(nodes[0])):
        nodes[0] = ("☐ " if task[1] == " " else "☑ ") + nodes[0][task.end() :]
    return nodes


def _tag(source: SyntaxTreeNode) -> str:
    if source.type == "heading":  # The page has its own h1.
        return f"h{min(int(source.tag[1]) + 1, 6)}"
    return source.tag


def _attributes(source: SyntaxTreeNode) -> dict[str, str]:
    if "style" in source.attrs:
        return {"class": str(source.attrs["style"]).removeprefix("text-align:")}
    return {"start": str(source.attrs["start"])} if "start" in source.attrs else {}
