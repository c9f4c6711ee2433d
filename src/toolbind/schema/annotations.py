"""What an annotation says to a model, read without Pydantic."""

from types import UnionType
from typing import Union, get_args, get_origin


def annotated_text(annotation: object) -> str | None:
    """The description in `Annotated[str, "text"]` or `Annotated[int, ..., "text"]`."""
    if get_origin(annotation) in (Union, UnionType):
        return next(filter(None, map(annotated_text, get_args(annotation))), None)
    notes = (getattr(note, "documentation", note) for note in reversed(getattr(annotation, "__metadata__", ())))
    return next((note for note in notes if isinstance(note, str)), None)
