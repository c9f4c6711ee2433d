"""Working out what a person must be asked before calls run."""

from __future__ import annotations

from toolbind._internal.threads import in_thread
from toolbind.agent.core.pauses import default_request
from toolbind.agent.core.steps import Outcome, ReviewStep
from toolbind.agent.definition import Definition
from toolbind.agent.execute.handle import Scope, Work
from toolbind.agent.protocol import Runtime
from toolbind.errors import ToolException
from toolbind.tools import error_message, log_call


class ReviewWork(Work):
    def __init__(self, definition: Definition, scope: Scope, step: ReviewStep) -> None:
        super().__init__(definition, scope)
        self._calls = step.calls

    def run(self) -> Outcome:
        outcome: Outcome = {"requests": [], "verdicts": {}}
        state, runtime = self.definition.view(self.scope.state), Runtime(self.context, self.scope.config)
        for call in self._calls:
            try:
                self.definition.tools[call["name"]].checked_kwargs(call["args"])
            except Exception as error:  # Nobody is asked about a call that could not run anyway.
                if not isinstance(error, ToolException):  # A validator of the user's tripped over the arguments.
                    log_call(call, None, error, 0)
                outcome["verdicts"][call["id"]] = {"refusal": error_message(call, error).text}
                continue
            reviewer = self.definition.reviewers.get(call["name"])
            request = reviewer.approval_request(call, state, runtime) if reviewer else default_request(call)
            outcome["requests"].append(request)
        return self.with_context(outcome)

    async def arun(self) -> Outcome:
        return await in_thread(self.run)
