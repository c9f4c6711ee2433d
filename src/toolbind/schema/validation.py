"""Checking values against a JSON Schema, and a schema against the standard. No `$ref` is ever fetched."""

from __future__ import annotations

from typing import Any

import jsonschema_rs

from toolbind.schema.nodes import Schema
from toolbind.schema.refusals import Refusal


class SchemaValidator:
    def __init__(self, schema: Schema) -> None:
        """Raises `ValueError` if the schema is invalid, or refers to something outside itself."""
        try:
            self._validator = jsonschema_rs.validator_for(schema, offline=True)
        except jsonschema_rs.ReferencingError as error:
            raise ValueError(str(error)) from error

    def check(self, args: dict[str, Any], refusal: Refusal) -> None:
        try:
            if not self._validator.is_valid(args):
                refusal.add_json_schema(self._validator.iter_errors(args))
        except ValueError as error:
            reason = str(error).partition("\n")[0]
            refusal.wrong((), f"they are not JSON data ({reason})", args)


def standard_fault(schema: Schema) -> tuple[str, str] | None:
    """Where a schema breaks the standard, and how."""
    try:
        # Without "$schema" the check uses the built-in draft, and so has nothing to fetch.
        jsonschema_rs.meta.validate({key: value for key, value in schema.items() if key != "$schema"})
    except ValueError as error:
        place = "/".join(map(str, getattr(error, "instance_path", ()))) or "the top"
        return place, str(error).partition("\n")[0]
    return None
