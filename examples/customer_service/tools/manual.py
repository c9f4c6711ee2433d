"""Product knowledge."""

from pathlib import Path

from toolbind.toolkit import KnowledgeBase


def open_manual(embedding_model):
    manual = KnowledgeBase(Path(__file__).parents[1] / "manual", embedding_model=embedding_model)
    manual.index()  # After the first start, this only looks for changes.
    return manual


def manual_tool(manual, model):
    description = (
        "Use for any question about the robot vacuum: use, care, faults, warranty. Returns the manual's answer."
    )
    return manual.summarize_tool(model, k=3, description=description)
