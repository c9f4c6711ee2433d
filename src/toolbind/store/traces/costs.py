"""Costs are worked out when a trace is read, at the prices of the run's own day. Recording then loads no price list."""

from __future__ import annotations

import json
import sqlite3
from typing import Any

from toolbind.models.costs.prices import cost_of, total_cost

_REPLIES = """
    SELECT name, started, json_extract(output, '$.message.response_metadata', '$.message.usage_metadata')
    FROM toolbind_spans WHERE run = ? AND kind = 'model' AND NOT failed AND json_valid(output)
"""


def run_cost(connection: sqlite3.Connection, run: str) -> float | None:
    replies = [(*json.loads(facts), name, started) for name, started, facts in connection.execute(_REPLIES, (run,))]
    return total_cost(cost_of(metadata or {}, usage, name, started) for metadata, usage, name, started in replies)


def add_costs(spans: list[dict[str, Any]]) -> float | None:
    """Give each model call and inner run its `cost`, and return that of all."""
    costs = []
    for span in spans:
        cost = add_costs(span["spans"])
        if reply := span.get("message"):
            cost = cost_of(
                reply.get("response_metadata", {}), reply.get("usage_metadata"), span["name"], span["started"]
            )
        if span["kind"] != "tool":
            span["cost"] = cost
        costs.append(cost)
    return total_cost(costs)
