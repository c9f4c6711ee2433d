"""Tools written one to a line, as `signature = docstring`, under the rule that must fire. `&&` joins a set's tools."""

import re
import warnings
from typing import Literal

from toolbind import tool
from toolbind.quality import lint


def read_corpus(path):
    _, *sections = re.split(r"^\[(.+)\]$", path.read_text("utf-8"), flags=re.M)
    return {rule: lines.strip().splitlines() for rule, lines in zip(sections[::2], sections[1::2], strict=True)}


def make(line):
    signature, _, docstring = f"{line} ".partition(") = ")
    namespace = {"Literal": Literal}
    exec(f"def {signature}): ...", namespace)
    function = namespace[signature.partition("(")[0]]
    function.__doc__ = docstring.replace("\\n", "\n").strip()
    with warnings.catch_warnings(action="ignore"):
        return tool(function)


def rules_of(line):
    return [finding.rule for finding in lint([make(part) for part in line.split(" && ")])]
