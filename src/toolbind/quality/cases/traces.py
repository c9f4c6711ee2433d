"""A recorded run as a case: its question should again cause the calls that worked."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from toolbind.errors import ConfigurationError
from toolbind.messages import BaseMessage, HumanMessage, SystemMessage
from toolbind.quality.cases.case import Case, ExpectedCall

PREFIX = "trace:"
_MOST_RUNS = 1000
_FINISHED = ("answer", "return_direct", "tool_calls")


def is_trace(entry: Any) -> bool:
    return isinstance(entry, Mapping) and "spans" in entry and "question" in entry


def recorded_runs(selection: str, path: Path | None = None) -> list[dict[str, Any]]:
    """`selection` is "last", "all" (the newest runs that went well) or ids with commas between them."""
    from toolbind.store.traces import TraceStore

    store = TraceStore(path)
    if selection != "all":
        ids = [run_id.strip() for run_id in selection.split(",")]
        return [store.get(None if run_id in ("", "last") else run_id, requests=False) for run_id in ids]
    runs = reversed(store.runs(failed=False, limit=_MOST_RUNS))
    usable = (run for run in runs if run["question"] and run["model_calls"] and run["reason"] in _FINISHED)
    return [store.get(run["id"], requests=False) for run in usable]


def trace_case(run: Mapping[str, Any]) -> Case:
    try:
        replies = [span for span in run["spans"] if span["kind"] == "model" and span["message"]]
        outcomes = {span["call_id"]: span for span in run["spans"] if span["kind"] == "tool"}
        calls = [
            ExpectedCall(call["name"], call["args"], outcome.get("result"))
            for reply in replies
            for call in reply["message"].get("tool_calls", ())
            if not (outcome := outcomes.get(call["id"], {})).get("failed")
        ]
        tools = {spec["name"]: spec for reply in replies for spec in reply["tools"]}
        is_usable = run["question"] and replies and (calls or not outcomes)
    except (AttributeError, KeyError, TypeError) as error:
        raise ConfigurationError("this is not a run as `toolbind trace show --json` prints it.") from error
    if not is_usable:
        raise ConfigurationError(f"the run {run.get('id')} has no question with a good reply to expect again.")
    messages: list[BaseMessage] = [SystemMessage(replies[0]["system"])] if replies[0].get("system") else []
    return Case(str(run.get("id")), [*messages, HumanMessage(run["question"])], calls, tools=list(tools.values()))
