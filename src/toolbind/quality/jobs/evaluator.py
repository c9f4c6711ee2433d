"""Running jobs, each in a world of its own."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from typing import get_args

from toolbind.agent.definition import as_model
from toolbind.errors import (
    AuthenticationError,
    ContextLengthError,
    ModelError,
    QuotaError,
    RunLimitError,
    StructuredOutputError,
)
from toolbind.messages import AIMessage, BaseMessage, HumanMessage
from toolbind.models.base import ChatModel
from toolbind.models.costs.payers import track_cost
from toolbind.quality.evaluation.journal import Journal, fingerprint
from toolbind.quality.evaluation.runner import Trial, run_trials
from toolbind.quality.jobs.diagnosis import diagnose_job
from toolbind.quality.jobs.job import Job, Jobs, JobTurn, load_jobs
from toolbind.quality.jobs.players import AgentPlayer, Player
from toolbind.quality.jobs.verdict import Fault, Judge, calls_in
from toolbind.quality.jobs.world import World, check_job, fresh_world
from toolbind.quality.reports.report import JobReport
from toolbind.quality.reports.results import JobFailure, JobResult


def evaluate_jobs(
    jobs: Jobs,
    world: Callable[[], World],
    *,
    model: ChatModel | str | None = None,
    concurrency: int = 1,
    journal: str | PathLike[str] | None = None,
) -> JobReport:
    """Hold each job's conversation in a fresh `world()`, with tools that really run, and judge what came of it.

    `model` is needed if the world has a list of tools, and replaces the model of an agent. Finished jobs are added
    to the file `journal`, and a later run with the same job, tools, prompt and model takes them from there.
    """
    chat = None if model is None else as_model(model)
    return run_jobs(load_jobs(jobs), world, partial(AgentPlayer, model=chat), concurrency=concurrency, journal=journal)


def run_jobs(
    jobs: Sequence[Job],
    make_world: Callable[[], World],
    make_player: Callable[[World], Player],
    *,
    concurrency: int = 1,
    journal: str | PathLike[str] | None = None,
) -> JobReport:
    sample = fresh_world(make_world)
    for job in jobs:
        check_job(job, sample)
    player = make_player(sample)
    setting = fingerprint(player.identity, sample.offer.fingerprint, sorted(sample.write_names))

    def play(job: Job) -> JobResult:
        world = fresh_world(make_world)
        with track_cost() as spending:
            result = _play(job, world, make_player(world))
        result.cost = spending.cost
        return result

    trials = [Trial(fingerprint(setting, job), partial(play, job), _blank_result(job)) for job in jobs]
    results, resumed = run_trials(trials, Journal(journal, JobResult), concurrency, "Running jobs")
    return JobReport(player.label, results, resumed)


def _blank_result(job: Job) -> JobResult:
    expected = [{"name": call.name, "args": call.args} for turn in job.turns for call in turn.expect]
    return JobResult(job.id, job.question, expected, language=job.language, tags=job.tags)


def _play(job: Job, world: World, player: Player) -> JobResult:
    result, judge = _blank_result(job), Judge(job, world)
    faults: list[Fault] = []
    for number, turn in enumerate(job.turns, 1):
        started = time.perf_counter()
        messages, stop = _ask(player, turn, judge)
        result.seconds += time.perf_counter() - started
        result.messages += [HumanMessage(turn.question), *messages]
        found = judge.faults(turn, messages)
        if stop:
            found = [fault for fault in found if fault.kind in ("unasked_write", "forbidden_call")]
            found.append(Fault("did_not_finish", str(stop)))
        place = f"turn {number}: " if len(job.turns) > 1 else ""
        faults += [Fault(kind, place + reason) for kind, reason in found]
        if stop:
            result.error = _provider_error(stop)
            break
    _tally(result)
    result.unasked_writes = [dict(call) for call in judge.unasked_writes]
    if faults and not result.error:
        faults.sort(key=lambda fault: get_args(JobFailure).index(fault.kind))
        result.failure, result.detail = faults[0]
        result.reasons = [fault.reason for fault in faults]
        result.diagnosis = diagnose_job(result, world, judge.missed)
    return result


def _ask(player: Player, turn: JobTurn, judge: Judge) -> tuple[list[BaseMessage], Exception | None]:
    """The turn's messages, and the error that cut it short."""
    messages: list[BaseMessage] = []
    try:
        for message in player.ask(turn.question, partial(judge.approves, turn)):
            messages.append(message)
    except (AuthenticationError, QuotaError):
        raise  # Every other job would meet it too.
    except (ModelError, RunLimitError) as error:
        return messages, error
    return messages, None


def _provider_error(error: Exception) -> str | None:
    """None where the agent itself is to blame."""
    if isinstance(error, RunLimitError | ContextLengthError | StructuredOutputError):
        return None
    return f"{type(error).__name__}: {error}"


def _tally(result: JobResult) -> None:
    result.calls = [dict(call) for call in calls_in(result.messages)]
    if result.messages[-1].type != "human":
        result.answer = result.messages[-1].text
    for reply in result.messages:
        if isinstance(reply, AIMessage):
            usage = reply.usage_metadata or {}
            result.input_tokens += usage.get("input_tokens", 0)
            result.output_tokens += usage.get("output_tokens", 0)
            result.cut_off |= reply.response_metadata.get("finish_reason") == "length"
