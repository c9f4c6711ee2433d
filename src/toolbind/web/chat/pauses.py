"""What a paused thread asks of a person, and checking their answers before a run is started on them."""

from __future__ import annotations

from typing import Any

from toolbind.agent.core.pauses import pause_id, read_verdict
from toolbind.agent.core.state import ApprovalRequest, Pause, State
from toolbind.agent.core.stored_context import load_value
from toolbind.errors import ConfigurationError
from toolbind.tools.command import Command
from toolbind.web.chat.notes import Notes
from toolbind.web.failures import RequestError


def open_pauses(state: State) -> dict[str, Pause]:
    if state.run.phase != "paused":
        return {}
    return {pause_id(state.run, pause): pause for pause in state.run.pauses if not pause.get("is_breakpoint")}


def question_of(pause: Pause) -> Any:
    """What `interrupt()` was given."""
    return load_value(pause["value"])


def find_pause(state: State, wanted: str) -> Pause:
    """The id keeps a click in a stale tab from approving a later call, which its user has not seen."""
    if pause := open_pauses(state).get(wanted):
        return pause
    raise stale()


def stale() -> RequestError:
    return RequestError("That approval is no longer pending.", status=409, code="stale_approval")


def check_decision(request: ApprovalRequest, decision: Any) -> None:
    try:
        read_verdict(request, decision)
    except ConfigurationError as error:
        raise RequestError(str(error), param="decisions") from None
    match decision:  # Else any approval would let a user run any tool, even one that middleware withholds.
        case {"edited_action": {"name": name}} if name != request["name"]:
            raise RequestError("An edit may change a call's arguments, but not its tool.", param="decisions")


def noted_command(state: State, notes: Notes) -> Command | None:
    """The command that the noted answers add up to, once nothing is left to answer."""
    resume: dict[str, Any] = {}
    for key, pause in open_pauses(state).items():
        places = [(key, index) for index in range(len(pause.get("requests", ())) or 1)]
        if not all(place in notes.answers for place in places):
            return None
        answers = [notes.answers[place] for place in places]
        resume[key] = {"decisions": answers} if "requests" in pause else answers[0]
    return Command(resume=resume) if resume else None
