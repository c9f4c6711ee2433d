"""The points of a thread's history: one for each input and each finished step. They are read off its records."""

from __future__ import annotations

from dataclasses import dataclass

from toolbind.agent.core.state import Record
from toolbind.errors import ConfigurationError

START = "__start__"


@dataclass(slots=True)
class Point:
    id: str
    source: str
    step: int
    at: float | None
    position: int
    """How many records there were when it was reached. A fork goes on from here."""
    end: int
    """And when the next step ended, or the thread moved away. The records up to here tell what came of it."""
    parent: Point | None
    following: Record | None = None
    """The record that made its first child."""


def points_of(log: list[Record]) -> list[Point]:
    points: list[Point] = []
    current: Point | None = None
    run_id = ""

    def reach(source: str, position: int, record: Record) -> Point:
        step = current.step + 1 if current else -(source == "input")
        point = Point(f"{len(points):08d}-{run_id}", source, step, record.get("at"), position, position, current)
        if current and current.following is None and source == "loop":
            current.following = record
        points.append(point)
        return point

    for index, record in enumerate(log):
        if "fork" in record:
            current = _reached_at(points, record["fork"])
        run_id = record.get("begin") or record.get("run", {}).get("id", run_id)
        if "source" in record:
            current = reach(record["source"], index + 1, record)
        elif "begin" in record or "node" in record:
            if "begin" in record:
                current = reach("input", index, record)
            current = reach("loop", index + 1, record)
        elif current and current.end == index:
            current.end += 1
    return points


def find_point(points: list[Point], checkpoint_id: object) -> Point:
    for point in reversed(points):
        if point.id == checkpoint_id:
            return point
    raise ConfigurationError(
        f"This thread has no checkpoint_id {checkpoint_id!r:.80}. Take one from get_state_history, or leave it out."
    )


def _reached_at(points: list[Point], position: int) -> Point | None:
    """The point with this state. A question's own point stands for the state before it, so it is that of its parent."""
    for point in reversed(points):
        if point.position == position:
            return point.parent if point.source == "input" else point
    return None
