"""An agent's steps as a graph, to look at. Nothing runs on it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, NoReturn

from toolbind.agent.core.points import START
from toolbind.agent.definition import Definition
from toolbind.errors import ConfigurationError
from toolbind.tools.command import END


class GraphNode(NamedTuple):
    id: str
    name: str


class GraphEdge(NamedTuple):
    source: str
    target: str
    conditional: bool = False


@dataclass(frozen=True)
class StepGraph:
    nodes: dict[str, GraphNode]
    edges: list[GraphEdge]

    def draw_mermaid(self, **style: object) -> str:
        """As a Mermaid flowchart, in which conditional edges are dotted."""
        ids = {name: name if name.isidentifier() and name.isascii() else f"n{at}" for at, name in enumerate(self.nodes)}
        lines = ["graph TD;"]
        for name in self.nodes:
            label = "".join(char if char.isalnum() or char == "." else f"#{ord(char)};" for char in name)
            lines.append(f'\t{ids[name]}(["{label}"])' if name in (START, END) else f'\t{ids[name]}("{label}")')
        lines += [f"\t{ids[a]} {'-.->' if conditional else '-->'} {ids[b]};" for a, b, conditional in self.edges]
        return "\n".join(lines) + "\n"

    def draw_ascii(self) -> str:
        """Each step, with the steps that may follow it."""
        width = max(map(len, self.nodes))
        lines = []
        for name in self.nodes:
            onward = [edge for edge in self.edges if edge.source == name]
            arrow = "..>" if any(edge.conditional for edge in onward) else "-->"
            lines.append(f"{name:<{width}} {arrow} {' | '.join(edge.target for edge in onward)}" if onward else name)
        return "\n".join(lines)

    def print_ascii(self) -> None:
        print(self.draw_ascii())

    def draw_mermaid_png(self, **options: object) -> NoReturn:
        raise ConfigurationError(
            "draw_mermaid_png is not offered, since it sends the graph to a web service. Put draw_mermaid() in a "
            "```mermaid block, which Jupyter and GitHub draw, or use draw_ascii()."
        )


def graph_of(definition: Definition) -> StepGraph:
    plan = definition.plan
    hooks = {phase: [hook.label for hook in hooks] for phase, hooks in definition.hooks.items()}
    opening = [START, *hooks["before_agent"]]
    asking = [*hooks["before_model"], plan.model_node, *hooks["after_model"]]
    closing = [*hooks["after_agent"], END]
    tools = ["tools"] if definition.tools else []
    onward: dict[str, list[str]] = {name: [] for name in (*opening, *asking, *tools, *closing)}
    for source, target in (*pairwise([*opening, *asking, closing[0]]), *pairwise(closing)):
        onward[source].append(target)
    onward[asking[-1]] += tools
    if plan.structured or (tools and hooks["after_model"]):
        onward[asking[-1]].append(asking[0])
    if tools:
        onward["tools"] = [asking[0], *closing[:1] * bool(plan.return_direct or plan.structured)]
    jumps = {"end": closing[:1], "model": asking[:1], "tools": tools}
    for hook in (hook for hooks in definition.hooks.values() for hook in hooks):
        onward[hook.label] += [target for jump in hook.declared_jumps() for target in jumps.get(jump, ())]
    edges = [
        GraphEdge(source, target, source == "tools" or len(set(targets)) > 1)
        for source, targets in onward.items()
        for target in dict.fromkeys(targets)
    ]
    return StepGraph({name: GraphNode(name, name) for name in onward}, edges)
