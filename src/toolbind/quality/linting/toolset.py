"""Rules about the tools together."""

import re
from collections.abc import Iterator, Sequence

from toolbind.quality.linting.definition import Flaw, LintedTool
from toolbind.quality.linting.reading import is_chinese, terms
from toolbind.tools.search.words import stem, synonym, tokens

MAX_TOOLSET_TOKENS = 5000
MAX_TOOLS = 128

_SEVERAL = re.compile(r"\b(multiple|several|batch|bulk)\b|批量|多[个条份张]", re.IGNORECASE)


class _Profile:
    def __init__(self, tool: LintedTool) -> None:
        self.tool = tool
        self.name_order = [idea for idea in terms(tool.name) if not idea.isdigit()]
        self.name = set(self.name_order)
        self.order = terms(tool.description)
        self.said = set(self.order)
        self.takes = set(terms(" ".join(tool.parameters)))
        named, described = ({synonym(stem(word)) for word in tokens(text)} for text in (tool.name, tool.description))
        self.wording = named | described
        self.stressed = named & described
        takes_a_list = any(tool.declares(name, "type") == "array" for name in tool.parameters)
        self.is_for_several = takes_a_list or bool(_SEVERAL.search(" ".join([*tokens(tool.name), tool.description])))


def check_toolset(tools: Sequence[LintedTool]) -> Iterator[tuple[LintedTool, Flaw]]:
    profiles = [_Profile(tool) for tool in tools]
    names: set[str] = set()
    for position, profile in enumerate(profiles):
        tool = profile.tool
        if tool.name in names:
            yield tool, Flaw("duplicate-name", "An earlier tool has the same name.", "Rename or remove one of them.")
        elif twin := next((other.tool for other in profiles[:position] if _alike(profile, other)), None):
            fix = f'Merge them, or say in each when to use the other: "For ..., use {twin.name}."'
            yield tool, Flaw("similar-tools", f"{tool.name} and {twin.name} are hard to tell apart.", fix)
        names.add(tool.name)

    total = sum(tool.tokens for tool in tools)
    if total > MAX_TOOLSET_TOKENS or len(tools) > MAX_TOOLS:
        largest = max(tools, key=lambda tool: tool.tokens)
        limit = f"OpenAI takes {MAX_TOOLS} tools" if len(tools) > MAX_TOOLS else f"the limit is {MAX_TOOLSET_TOKENS:,}"
        message = f"The {len(tools)} tools take about {total:,} tokens of every request; {limit}."
        fix = f"Offer only the best few with ToolSearchMiddleware, or shorten them: {largest.name} is the largest."
        yield largest, Flaw("large-toolset", message, fix)


def _alike(one: _Profile, other: _Profile) -> bool:
    if not one.said and not other.said:  # Only the names are left to go by.
        return one.name == other.name and bool(one.tool.description and other.tool.description)
    shared = len(one.said & other.said)
    overlap = shared / (len(one.said) + len(other.said) - shared)
    if overlap < 0.4 or one.tool.name in other.tool.description or other.tool.name in one.tool.description:
        return False
    if one.is_for_several != other.is_for_several:
        return False
    if one.stressed - other.wording and other.stressed - one.wording:
        return False  # Each has a word of its own in both its name and its description.
    if one.name == other.name and one.name_order != other.name_order and one.order != other.order:
        return False  # Opposites, such as celsius_to_fahrenheit and fahrenheit_to_celsius.
    if one.said == other.said:
        return one.order == other.order or one.takes == other.takes
    if one.name and one.name == other.name and one.takes == other.takes:
        return True
    # One only adds a little to the other, and its name does not point that out.
    shorter, longer = sorted((one, other), key=lambda profile: len(profile.said))
    added = longer.said - shorter.said
    if longer.name - shorter.name and is_chinese("".join(added)):
        return False  # The added Chinese may be what the English name adds.
    return shorter.said < longer.said and overlap >= 0.75 and added.isdisjoint(longer.name | longer.takes)
