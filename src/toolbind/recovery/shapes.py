"""What a JSON Schema says about a value's type, and the conversions that follow from it.

This is no validator: where a schema is unclear, a value is left as it is, for the tool to judge.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

from toolbind.recovery.calls import MAX_DEPTH, CallRefused, TooDeep
from toolbind.schema.nodes import Schema, choices_of, options_of

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
    "array": (list,),
    "object": (dict,),
}
_NULL_WORDS = ("null", "None")
_ANY = frozenset(cls for classes in _TYPES.values() for cls in classes)


class Shape:
    """One node of a schema. Its children are built on first use, so a schema may refer to itself."""

    def __init__(self, schema: Any, root: Any = None) -> None:
        self._root = schema if root is None else root
        self._branches = options_of(schema, self._root)
        self.types = frozenset(cls for branch in self._branches for cls in _types(branch))
        self._object = self._only_branch(dict)
        self._array = self._only_branch(list)
        required = self._object.get("required")
        self.required = frozenset(required if isinstance(required, list) else ())
        self.is_open = bool(
            self._object.get("additionalProperties", "properties" not in self._object)
            or self._object.get("patternProperties")
        )

    @cached_property
    def properties(self) -> dict[str, Shape]:
        return {key: Shape(schema, self._root) for key, schema in (self._object.get("properties") or {}).items()}

    def member(self, key: str) -> Shape:
        return self.properties.get(key) or self._other_members

    def fits(self, value: Any) -> bool:
        """Whether types, choices and keys are right."""
        if type(value) is dict and dict in self.types:
            return self.has_keys_for(value) and all(self.member(key).fits(item) for key, item in value.items())
        if type(value) is list and list in self.types:
            return all(self.item(index).fits(item) for index, item in enumerate(value))
        return self._allows(value)

    def has_keys_for(self, value: dict[str, Any]) -> bool:
        return self.required <= value.keys() and (self.is_open or value.keys() <= self.properties.keys())

    def convert(self, value: Any, depth: int = 0) -> Any:
        """Decode strings that stand where no string may. With nothing to change, returns the same object."""
        if depth > MAX_DEPTH:
            raise TooDeep
        if type(value) is str and not self._allows(value):
            value = self._decode(value)
        if type(value) is dict and self._object:
            return self._convert_members(value, depth)
        if type(value) is list and self._array:
            items = [self.item(index).convert(item, depth + 1) for index, item in enumerate(value)]
            return value if all(new is old for new, old in zip(items, value, strict=True)) else items
        return value

    def read_untyped(self, text: str) -> Any:
        """The value of an XML element, in which `4` may be a number or a string."""
        if self.types == _ANY or (type(None) in self.types and text in _NULL_WORDS):
            return self._decode(text)
        return text

    def _convert_members(self, value: dict[str, Any], depth: int) -> dict[str, Any]:
        result = value
        for key, old in value.items():
            shape = self.properties.get(key) or self._other_members
            if type(old) in shape._settled:
                continue
            new = shape.convert(old, depth + 1)
            is_null = new is None or (new in _NULL_WORDS and str not in shape.types)
            means_default = is_null and key in self.properties and key not in self.required and not shape._allows(None)
            if means_default or new is not old:
                result = dict(value) if result is value else result
                result[key] = new
                if means_default:
                    del result[key]
        return result

    def _decode(self, text: str) -> Any:
        from toolbind.recovery.loose_json import read_whole

        try:
            value = read_whole(text)
            if type(value) is str and str not in self.types:
                value = read_whole(value)
        except CallRefused:
            return text
        return value if type(value) is not str and self._allows(value) else text

    def _allows(self, value: Any) -> bool:
        cls = type(value)
        if isinstance(value, float):
            cls = int if value.is_integer() and float not in self.types else float
        return cls in self._settled or any(
            cls in _types(branch) and value in (choices_of(branch) or (value,)) for branch in self._branches
        )

    @cached_property
    def _settled(self) -> frozenset[type]:
        """The scalar types of which any value will do."""
        free = (branch for branch in self._branches if not choices_of(branch))
        return frozenset(cls for branch in free for cls in _types(branch)) - {dict, list}

    @cached_property
    def _other_members(self) -> Shape:
        schema = None if self._object.get("patternProperties") else self._object.get("additionalProperties")
        return Shape(schema, self._root)

    @cached_property
    def _items(self) -> list[Shape]:
        schemas = [*(self._array.get("prefixItems") or ()), self._array.get("items")]
        return [Shape(schema, self._root) for schema in schemas]

    def item(self, index: int) -> Shape:
        return self._items[min(index, len(self._items) - 1)]

    def _only_branch(self, cls: type) -> Schema:
        """With two object or array alternatives, nothing shows which was meant."""
        branches = [branch for branch in self._branches if cls in _types(branch)]
        return branches[0] if len(branches) == 1 else {}


def _types(branch: Schema) -> frozenset[type]:
    named = branch.get("type")
    if not named:
        return frozenset(map(type, choices_of(branch))) or _ANY
    names = [*(named if isinstance(named, list) else [named]), *(["null"] if branch.get("nullable") else [])]
    return frozenset(cls for name in names for cls in _TYPES.get(str(name), _ANY))
