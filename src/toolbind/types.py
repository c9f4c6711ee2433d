"""Types that a program names only in annotations. See docs/types.md."""

from toolbind.agent.core.state import ApprovalRequest
from toolbind.agent.graph import GraphEdge, GraphNode, StepGraph
from toolbind.agent.history import StateSnapshot
from toolbind.agent.result import AgentResult
from toolbind.agent.run_options import InvokeOptions, RunOptions
from toolbind.messages import InvalidToolCall
from toolbind.models.costs.payers import Spending
from toolbind.models.options import ModelOptions
from toolbind.models.structured import StructuredModel
from toolbind.tools.define.options import ToolOptions
from toolbind.tools.runtime import ExecutionInfo
from toolbind.tools.search.index import Embeddings

__all__ = [
    "AgentResult",
    "ApprovalRequest",
    "Embeddings",
    "ExecutionInfo",
    "GraphEdge",
    "GraphNode",
    "InvalidToolCall",
    "InvokeOptions",
    "ModelOptions",
    "RunOptions",
    "Spending",
    "StateSnapshot",
    "StepGraph",
    "StructuredModel",
    "ToolOptions",
]
