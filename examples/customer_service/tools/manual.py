"""Product knowledge."""

from pathlib import Path

from toolbind.toolkit import KnowledgeBase


def open_manual(embedding_model):
    manual = KnowledgeBase(Path(__file__).parents[1] / "manual", embedding_model=embedding_model)
    manual.index()  # After the first start, this only looks for changes.
    return manual


def manual_tool(manual, model):
    description = (
        "Search for the answer to any question: how, what, why, how often, how long. "
        "Returns it from the robot vacuum's manual (滤网, 主刷, 电池, 故障, 保修)."
    )
    return manual.summarize_tool(model, k=3, description=description)
