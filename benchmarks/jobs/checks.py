"""Turning groups of guidance's checks off, to see what each is worth. The prompt and the steps stay as they are."""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from toolbind.models.guided import answers, claims, critic, grounding, guide, planning
from toolbind.models.guided.reading.plan import up_to_the_plan


def _no_objection(*arguments):
    return None


CHECKS = {
    "plan": [(guide, "review", lambda evidence, tools, decision: planning.Review(up_to_the_plan(decision.thought)))],
    "consent": [(critic.Critic, "against_tool", _no_objection)],
    "values": [
        (grounding.Grounding, "lacks", lambda *arguments: iter(())),
        (critic, "translated_value", _no_objection),
    ],
    "choice": [(critic.Critic, "_against_the_choice", _no_objection)],
    "answer": [
        (answers.AnswerCritic, "against_answering", _no_objection),
        (answers.AnswerCritic, "against", _no_objection),
        (claims.Gate, "_let_through", lambda gate, sentence: gate._on_text(sentence)),
    ],
}


@contextmanager
def without(groups):
    with ExitStack() as stack:
        for group in groups:
            for owner, name, replacement in CHECKS[group]:
                stack.enter_context(patch.object(owner, name, replacement))
        yield
