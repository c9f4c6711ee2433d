"""The Pydantic model of a Tool subclass's fields. Import this module only when a subclass has some."""

from __future__ import annotations

import inspect
import sys
import warnings
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model, field_validator

from toolbind.errors import ToolDefinitionError
from toolbind.tools.define.signatures import EMPTY, is_field, resolved

_CONFIG = ConfigDict(arbitrary_types_allowed=True, extra="allow", validate_by_name=True, protected_namespaces=())
_CONTAINERS = (list, dict, set)


class FieldModel:
    """A tool is no Pydantic model, so a stand-in is validated, and the hooks for a finished model get the tool."""

    def __init__(
        self, cls: type, defaults: dict[str, Any], annotated_in: dict[str, type], members: dict[str, Any]
    ) -> None:
        self.defaults = defaults
        validators = {name: value for name, value in members.items() if hasattr(value, "decorator_info")}
        self._last_validators = [validators.pop(name).wrapped for name in list(validators) if _is_last(members[name])]
        helpers = {name: value for name, value in members.items() if name.isupper() or isinstance(value, classmethod)}
        hints: dict[str, Any] = {}
        namespace = {
            "__module__": cls.__module__,
            "__annotations__": hints,
            "model_config": {**members.get("model_config", {}), **_CONFIG},
            "_as_given": field_validator("*", mode="wrap", check_fields=False)(_as_given),
            **validators,
        }
        for name, default in defaults.items():
            hints[name] = _hint(annotated_in.get(name), name)
            if is_field(default) and default.is_required():
                hints[name], default = Annotated[hints[name], default], EMPTY
            namespace[name] = _shared(default) if _is_shared(name, default) else default
        with warnings.catch_warnings(action="ignore"):  # Of a field called "schema" or "json": only BaseModel has one.
            self._model: Any = type(cls.__name__, (BaseModel, type("Helpers", (), helpers)), namespace)

    def validate(self, given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """What was given, converted and under its fields' names, and the defaults of the other fields."""
        try:
            checked = self._model.model_validate(given)
        except ValidationError as error:
            problems = [": ".join([*map(str, problem["loc"][:1]), problem["msg"]]) for problem in error.errors()]
            raise ToolDefinitionError(f"Invalid options for {self._model.__name__}: {'; '.join(problems)}.") from None
        values = {**dict(checked), **(checked.__pydantic_private__ or {})}
        given = {name: value for name, value in values.items() if name in checked.model_fields_set}
        return given, {name: value for name, value in values.items() if value is not EMPTY}

    def finish(self, tool: object) -> None:
        if hasattr(tool, "model_post_init"):
            tool.model_post_init(None)
        for validator in self._last_validators:
            validator(tool)


def _is_last(validator: Any) -> bool:
    info = validator.decorator_info
    return type(info).__name__ == "ModelValidatorDecoratorInfo" and info.mode == "after"


def _hint(owner: type | None, name: str) -> Any:
    """The field's type, or Any for one that cannot be checked, such as a Protocol or a name under TYPE_CHECKING."""
    if owner is None:
        return Any
    try:
        hint = resolved(inspect.get_annotations(owner)[name], vars(sys.modules[owner.__module__]), {})
        create_model("Trial", __config__=_CONFIG, value=hint).model_rebuild()
    except Exception:
        return Any
    return hint


def _is_shared(name: str, default: object) -> bool:
    """Each tool gets its own list or dict. Any other default, such as a store, is not to be copied."""
    return not (name.startswith("_") or is_field(default) or type(default) in _CONTAINERS)


def _shared(default: object) -> Any:
    return Field(default_factory=lambda: default)


def _as_given(value: Any, validate: Any) -> Any:
    """A list or dict that needs no converting stays the caller's own, and a client may be any stand-in."""
    try:
        checked = validate(value)
    except ValidationError as error:
        if value is None or all(problem["type"] == "is_instance_of" for problem in error.errors()):
            return value
        raise
    return value if type(value) in _CONTAINERS and checked == value else checked
