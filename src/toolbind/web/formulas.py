"""LaTeX in Markdown: where a formula starts and ends, and its MathML as a tree."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TypeAlias
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from mdit_py_plugins.texmath.index import RuleDictType, dollar_post, make_block_func, make_inline_func

Node: TypeAlias = "str | tuple[str, dict[str, str], list[Node]]"
"""Text, or an element's tag, attributes and children."""

# By their opening marks. Brackets and single dollars count only around what is plainly a formula: not `\[1\]`, and
# not two prices.
_INLINE = (
    ("$$", r"\$\$([^$]{1,2000})\$\$"),
    ("\\(", r"\\\(((?:(?!\\[()]).){1,1000})\\\)"),
    ("\\[", r"\\\[(?=[^\]]{0,200}?(?:[=^]|\\[a-z]))((?:(?!\\[\[\]]).){1,2000})\\\]"),
    ("$", r"\$(?=[^$\n]{0,200}?(?:[=^]|\\[a-z]))( [^$\n]{1,1000} |[^\s$][^$\n]{0,1000}(?<!\s))\$(?!\d)"),
    (
        "$",
        r"(?<![A-Za-z0-9])\$(?a:( \w |[\w(-][\w{}().,+*/<> -]{0,80}(?<=[\w})]))\$(?![\w{(]))",
    ),
    ("\\", r"(\\[dt]?frac\{[^{}]{1,80}\}\{[^{}]{1,80}\})"),  # Small models leave the marks out.
)
_BLOCKS = (
    ("$$", r"\$\$([^$]{1,5000})\$\$(?= *$)"),
    ("\\[", r"\\\[(?=\s)((?:(?!(?<!\\)\\[\[\]]).){1,5000})\\\](?= *$)"),
)
_MACRO = re.compile(r"\\(?:[gex]?def|(?:re)?new(?:command|environment)|DeclareMathOperator)(?![a-zA-Z])")
_REFERENCE = re.compile(r"&#x(0[0-9A-F]{4});|&#x(1D[0-9A-F]{3});", re.IGNORECASE)
_ATTRIBUTES = frozenset(
    ("accent", "columnalign", "display", "displaystyle", "fence", "form", "linethickness", "mathvariant")
) | {"movablelimits", "notation", "stretchy"}
_ARITY = {"mfrac": 2, "mroot": 2, "msub": 2, "msup": 2, "msubsup": 3}


def formulas_plugin(parser: MarkdownIt) -> None:
    for number, (mark, pattern) in enumerate(_INLINE):
        parser.inline.ruler.before("escape", f"math_{number}", make_inline_func(_rule(mark, pattern)))
    for number, (mark, pattern) in enumerate(_BLOCKS):
        rule = make_block_func({**_rule(mark, pattern), "post": dollar_post})
        parser.block.ruler.before("fence", f"math_{number}", rule, {"alt": ["paragraph"]})


def _rule(mark: str, pattern: str) -> RuleDictType:
    return {"name": "math", "tag": mark, "rex": re.compile(pattern, re.DOTALL | re.MULTILINE), "tmpl": ""}


@lru_cache(maxsize=512)  # A reply is drawn again and again as it streams.
def formula(latex: str, *, is_block: bool) -> Node:
    """A formula that cannot be drawn is shown as written."""
    if not _MACRO.search(latex):  # Macros can expand without bound.
        try:
            return _node(convert_to_element(_prepared(latex), display="block" if is_block else "inline"))
        except Exception:  # The converter's errors have no common class.
            pass
    return ("code", {}, [latex.strip()])


def _prepared(latex: str) -> str:
    latex = re.sub(r"(?<!\\)%", r"\\%", latex)  # A model means per cent, and no comment.
    latex = latex.replace("{aligned}", "{align*}")
    if "\\\\" in latex and "\\begin" not in latex:  # Browsers break lines only in a table.
        return rf"\begin{{matrix}}{latex}\end{{matrix}}"
    return latex


def _node(element: Element) -> Node:
    if len(element) != _ARITY.get(element.tag, len(element)):
        raise ValueError(f"{element.tag} lacks a part")
    attributes = {name: value for name, value in element.attrib.items() if name in _ATTRIBUTES}
    if element.tag == "mspace":
        attributes["width"] = "0.3em"
    text = _REFERENCE.sub(lambda match: chr(int(match[1] or match[2], 16)), element.text or "")
    children: list[Node] = [text] if text else []
    return (element.tag, attributes, children + [_node(child) for child in element])
