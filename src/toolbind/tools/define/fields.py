"""The attributes of a Tool subclass, which LangChain's users declare as they would a Pydantic model's fields."""

from __future__ import annotations

import inspect
from copy import deepcopy
from functools import cached_property
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from toolbind.errors import ToolDefinitionError
from toolbind.tools.define.signatures import EMPTY, is_field

if TYPE_CHECKING:
    from toolbind.tools.define.field_model import FieldModel

_models: WeakKeyDictionary[type, FieldModel] = WeakKeyDictionary()


class SubclassFields:
    """What a subclass adds to `base`. Pydantic reads it, unless it only gives the base's options other values."""

    def __init__(self, cls: type, base: type) -> None:
        self.cls = cls
        self.options = [name for name in inspect.get_annotations(base) if not name.startswith("_")]
        self.defaults: dict[str, Any] = {}
        """By field, with EMPTY where there is none."""
        self.annotated_in: dict[str, type] = {}
        self.members: dict[str, Any] = {}
        """All else in the class: validators, methods, constants."""
        for owner in reversed(cls.__mro__):
            if owner not in base.__mro__:
                self._read(owner)
        self.required = [
            name
            for name, default in self.defaults.items()
            if name not in self.options and not name.startswith("_") and _is_missing(default)
        ]
        is_plain = self.defaults.keys() <= set(self.options) and "model_post_init" not in self.members
        self._is_plain = is_plain and not any(map(_is_from_pydantic, [*self.defaults.values(), *self.members.values()]))

    def fill(self, tool: object, given: dict[str, Any]) -> None:
        """Set what the constructor was given, and the defaults of what the tool does not have yet."""
        if self._is_plain:
            defaults = {name: _own(default) for name, default in self.defaults.items() if default is not EMPTY}
        else:
            given, defaults = self._model.validate(given)
        self._refuse_unknown(given)
        for name, value in {**defaults, **given}.items():
            if name in given or name not in vars(tool):
                setattr(tool, name, value)

    def finish(self, tool: object) -> None:
        if not self._is_plain:
            self._model.finish(tool)

    @cached_property
    def _model(self) -> FieldModel:
        """Made once for a class, and again if a default of the class has been replaced."""
        from toolbind.tools.define.field_model import FieldModel

        model = _models.get(self.cls)
        if model is None or any(model.defaults.get(name) is not value for name, value in self.defaults.items()):
            model = _models[self.cls] = FieldModel(self.cls, self.defaults, self.annotated_in, self.members)
        return model

    def _read(self, owner: type) -> None:
        annotations = inspect.get_annotations(owner)
        for name, hint in annotations.items():
            if "ClassVar" not in str(hint):
                self.defaults.setdefault(name, EMPTY)
                self.annotated_in[name] = owner
        for name, value in vars(owner).items():
            is_declared = name in self.defaults or name in self.options
            if not _is_method_of(owner, value) and (is_declared or (name not in annotations and _is_data(name, value))):
                self.defaults[name] = value
            else:
                self.defaults.pop(name, None)
                self.members[name] = value

    def _refuse_unknown(self, given: dict[str, Any]) -> None:
        valid = [name for name in dict.fromkeys([*self.defaults, *self.options]) if not name.startswith("_")]
        unknown = [name for name in given if name not in valid]
        config = {**vars(self.members.get("Config", object)), **self.members.get("model_config", {})}
        if unknown and config.get("extra") != "allow":
            raise ToolDefinitionError(
                f"{self.cls.__name__} has no option {', '.join(map(repr, unknown))}. "
                f"Its options are: {', '.join(valid)}."
            )


def _is_from_pydantic(value: object) -> bool:
    """A `Field`, a `PrivateAttr` or a validator, known without importing Pydantic."""
    return type(value).__name__ in ("FieldInfo", "ModelPrivateAttr", "PydanticDescriptorProxy")


def _own(default: object) -> Any:
    return deepcopy(default) if type(default) in (list, dict) else default


def _is_missing(default: Any) -> bool:
    return default is EMPTY or (is_field(default) and default.is_required())


def _is_method_of(owner: type, value: object) -> bool:
    """`def handle_tool_error(self, error)` is a method; `handle_tool_error = explain` is a value."""
    if isinstance(value, staticmethod | classmethod | property | cached_property):
        return True
    if not inspect.isfunction(value) or value.__name__ == "<lambda>":
        return False
    return value.__qualname__ == f"{owner.__qualname__}.{value.__name__}"


def _is_data(name: str, value: object) -> bool:
    """An attribute with no annotation, which Pydantic 1 also took for a field."""
    if type(value).__name__ in ("FieldInfo", "ModelPrivateAttr"):
        return True
    is_setting = name == "model_config" or name.startswith("_") or name.isupper()
    return not (is_setting or callable(value) or hasattr(value, "__get__"))
