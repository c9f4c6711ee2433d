"""Markdown and formulas, as the tree that the page draws."""

import pytest

from toolbind.web.markdown import MAX_CHARACTERS, render


def shown(nodes):
    """Tags without attributes, and without MathML's rows and leaves."""
    return "".join(node if isinstance(node, str) else _element(*node) for node in nodes)


def _element(tag, attributes, children):
    if tag in ("mrow", "mi", "mn", "mo", "mtext"):
        return shown(children)
    return "<br>" if tag == "br" else f"<{tag}>{shown(children)}</{tag}>"


UNCHANGED = [
    "单价*数量*折扣",
    "2**3 + 4**2, 2*3*4, (a+b)*c*(d), 5%*3*2, a_b_c, __init__.py, *.py and *.md",
    "$5 or $6, US$5-$10，$5，另一个$6",
    "**half [written",
    "<b>x</b> [click](javascript:alert(1))",
]
CASES = {
    "a *b* **c** ~~e~~ `f*g*`": "<p>a <em>b</em> <strong>c</strong> <s>e</s> <code>f*g*</code></p>",
    "温度是**21°C**，**注意：**带伞，是**“晴”**天": "<p>温度是<strong>21°C</strong>，<strong>注意：</strong>带伞，是"
    "<strong>“晴”</strong>天</p>",
    "# T\none\ntwo<br/>three\n\n---\n> q": "<h2>T</h2><p>one<br>two<br>three</p>"
    "<hr></hr><blockquote><p>q</p></blockquote>",
    "- [x] a\n  - b": "<ul><li>☑ a<ul><li>b</li></ul></li></ul>",
    "见 https://a.example/x_(y)。![t](https://b.example)": "<p>见 <a>https://a.example/x_(y)</a>。<a>t</a></p>",
    "[1]: https://a.example": "<p>[1]: <a>https://a.example</a></p>",
    "```py\nif a < b:\n  **c**": "<pre>if a < b:\n  **c**</pre>",
    r"\(2\frac{1}{2}\)，$ 3 \times 4 $，$x$，\[1\]": "<p><math>2<mfrac>12</mfrac></math>，"
    "<math>3×4</math>，<math>x</math>，[1]</p>",
    "即\n\\[\na\n=\n20% + b\n\\]\n完": "<p>即</p><math>a=20%+b</math><p>完</p>",
    "$$a^2$$ 所以": "<p><math><msup>a2</msup></math> 所以</p>",
    "> $$\n> a\n> $$": "<blockquote><p><math>a</math></p></blockquote>",
    r"$\frac{1}$ \(\def\a{x}\a\)": r"<p><code>\frac{1}</code> <code>\def\a{x}\a</code></p>",
    r"带分数 2\frac{1}{2} 等于": "<p>带分数 2<math><mfrac>12</mfrac></math> 等于</p>",
}


@pytest.mark.parametrize(("source", "expected"), [*CASES.items(), *((text, f"<p>{text}</p>") for text in UNCHANGED)])
def test_what_is_drawn(source, expected):
    assert shown(render(source)) == expected


def test_a_formula_brings_no_link_style_or_colour():
    tree = repr(render(r"\(\href{https://a.example}{x} \style{position:fixed}{y} \color{white}{z}\)"))
    assert ("math" in tree, "example" in tree, "fixed" in tree, "white" in tree) == (True, False, False, False)


@pytest.mark.parametrize("unit", ["> ", "- ", "**a ", "[a](", "a`", "|\n", "$a=", "\\(", "\\[=", "*a **b "])
def test_no_text_is_lost_however_it_is_nested(unit):
    assert shown(render(unit * 600 + "end" + " b** a*" * 600)).count("end") == 1


def test_a_very_long_text_stays_as_written():
    text = "*a* " * (MAX_CHARACTERS // 4 + 1)
    assert shown(render(text)) == f"<p>{text}</p>"
