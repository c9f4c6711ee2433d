import re

import pytest

from toolbind import ModelError, ToolIndex, tool
from toolbind.quality import tune
from toolbind.quality.cases.files import load_cases
from toolbind.quality.tuning.tuner import split
from toolbind.testing import ScriptedModel

PLACES = ["Oslo", "Rome", "Lima", "Kyiv", "Bern", "Riga", "Doha", "Baku"]
CASES = [
    {"question": f"{subject} in {place}", "expect": name}
    for name, subject in (("first", "weather"), ("second", "hotels"))
    for place in PLACES
]
GOOD = {"first": "Returns the weather.", "second": "Returns hotels."}


class Reader(ScriptedModel):
    """Calls the tool whose description fits the question best."""

    def _next(self, request):
        self.requests.append(request)
        found = ToolIndex(request.tools).search(request.messages[-1].text, 1)
        return {"name": found[0]["name"]} if found else "I cannot."


def tools(first="一个工具", second="一个工具"):
    return [tool(name, description=text)(lambda: "") for name, text in (("first", first), ("second", second))]


def writing(descriptions):
    return ScriptedModel(lambda messages: descriptions[re.search(r"Tool: (\w+)", messages[-1].text)[1]])


def test_better_descriptions_are_kept_and_the_tools_stay_as_they_are():
    given = tools()
    tuning = tune(CASES, given, model=Reader(), rewriter=writing({**GOOD, "first": '描述："Returns the weather."'}))
    assert (tuning.outcome, tuning.descriptions) == ("improved", GOOD)
    assert tuning.summary == "From 0 to 8 of 8 held-out cases (p = 0.0078)."
    assert tuning.rewrites[0].file == __file__
    assert given[0].description == "一个工具"


def test_the_rewriting_never_sees_the_cases_that_judge_it():
    writer = writing(GOOD)
    tuning = tune(CASES, tools(), model=Reader(), rewriter=writer)
    shown = "".join(request.messages[-1].text for request in writer.requests)
    assert sum(case["question"] in shown for case in CASES) == 8
    assert not any(new.question in shown for _, new in tuning.held_out.pairs)


def test_a_rewrite_that_only_learns_its_examples_is_dropped():
    cases = [{"question": place, "expect": "first"} for place in PLACES]
    parrot = ScriptedModel(lambda messages: " ".join(place for place in PLACES if place in messages[-1].text))
    tuning = tune(cases, tools(), model=Reader(), rewriter=parrot)
    assert (tuning.outcome, tuning.descriptions) == ("no_gain", {})
    assert tuning.summary.startswith("No gain")


@pytest.mark.parametrize(("text", "kept"), [("Nothing", True), ("Nothing that helps with anything", False)])
def test_the_shorter_wins_a_tie(text, kept):
    tuning = tune(CASES, tools(second="A rather poor tool"), model=Reader(), rewriter=writing({**GOOD, "second": text}))
    assert [rewrite.kept for rewrite in tuning.rewrites] == [True, kept]


def test_too_few_cases_cost_no_request():
    tuning = tune(CASES[:6], tools(), model=ScriptedModel())
    assert tuning.outcome == "too_few_cases"


def test_nothing_to_learn_from():
    assert tune(CASES, tools(**GOOD), model=Reader(), rewriter=ScriptedModel()).outcome == "no_failures"


def test_an_unusable_rewrite_is_not_tested():
    model = Reader()
    tuning = tune(CASES, tools(), model=model, rewriter=writing({"first": "", "second": "words " * 900}))
    assert (tuning.outcome, len(model.requests)) == ("no_gain", 8)


def test_a_provider_error_decides_nothing():
    with pytest.raises(ModelError, match="Tuning stopped"):
        tune(CASES, tools(), model=ScriptedModel(lambda messages: ModelError("503")))


def test_twins_stay_on_one_side_whatever_the_order():
    twins = [{**case, "question": case["question"].upper() + "?"} for case in CASES]
    halves = [split(load_cases(cases)) for cases in (CASES + twins, (CASES + twins)[::-1])]
    sides = [[{case.question.lower().rstrip("?") for case in half} for half in pair] for pair in halves]
    assert sides[0] == sides[1]
    assert sides[0][0].isdisjoint(sides[0][1])
