"""Why a job failed, as far as its messages can show."""

from collections.abc import Iterator, Sequence

from toolbind.quality.cases.case import ExpectedCall, as_json
from toolbind.quality.cases.matching import matches, signatures
from toolbind.quality.evaluation.diagnosis import appeal, lint_lines, shortened
from toolbind.quality.evaluation.scoring import MadeCall
from toolbind.quality.jobs.world import World
from toolbind.quality.reports.results import JobResult


def diagnose_job(result: JobResult, world: World, missed: Sequence[ExpectedCall]) -> list[str]:
    """`missed` are the expected calls that were not even tried."""
    lines = []
    if result.cut_off:
        lines.append("A reply was cut off at the length limit. Raise max_tokens.")
    if not result.calls and result.failure != "wrong_language":
        lines.append(f'The model called no tool, and answered by itself: "{shortened(result.answer)}"')
    for call in result.unasked_writes:
        lines += _explain_write(call, result, world)
    lines += [f"{call.name} was offered: {appeal(result.question, call.name, world.offer)}" for call in missed]
    lines += _uncorrected(result.calls)
    if any("the answer is in" in reason for reason in result.reasons):
        lines.append("Say in the system prompt which language to answer in.")
    misused = {call["name"] for call in result.calls if call["failed"] or call in result.unasked_writes}
    lines += lint_lines(world.offer, misused, arguments=True)
    lines += lint_lines(world.offer, {call.name for call in missed}, arguments=False)
    return list(dict.fromkeys(lines))


def _explain_write(call: MadeCall, result: JobResult, world: World) -> Iterator[str]:
    name = call["name"]
    if all(expected["name"] != name for expected in result.expected):
        yield f"{name} drew the call: {appeal(result.question, name, world.offer)}"
    earlier = [each["result"] for each in result.calls[: result.calls.index(dict(call))] if not each["failed"]]
    known = "\n".join([result.question, world.system_prompt or "", *earlier])
    spec = world.offer.specs[name]
    for parameter, value in call["args"].items():
        schema = spec["parameters"].get("properties", {}).get(parameter, {})
        is_free = isinstance(schema, dict) and "enum" not in schema and schema.get("default") != value
        if not is_free or not isinstance(value, str) or matches({"contains": value}, known):
            continue
        if matches({"contains": value}, as_json(spec)):
            yield f"The {parameter} {as_json(value)} was copied from the description of {name}. Take the example out."
        else:
            yield f"The {parameter} {as_json(value)} is in no question and in no earlier result."


def _uncorrected(calls: Sequence[MadeCall]) -> Iterator[str]:
    """A tool whose last call failed."""
    for call in {call["name"]: call for call in calls}.values():
        if call["failed"] and call["result"]:
            yield f'{signatures([call])} failed and was not corrected: "{shortened(call["result"])}"'
