"""Package attributes that are imported on first use, so that a program pays only for what it names."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_exports(
    package: str, homes: dict[str, str], not_offered: dict[str, str] | None = None
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a package's `__getattr__` and `__dir__`. `homes` maps a submodule to its names, space-separated.

    `not_offered` maps names that people will look for here, space-separated, to what they should use instead.
    """
    advice = {name: text for names, text in (not_offered or {}).items() for name in names.split()}
    home_of = {name: module for module, names in homes.items() for name in names.split()}

    def get(name: str) -> Any:
        if name in advice:
            # `from ... import` would replace an AttributeError's message, and `hasattr` lets any other error through.
            is_import = sys._getframe(1).f_code.co_name == "_handle_fromlist"
            raise (ImportError if is_import else AttributeError)(f"{package} does not offer {name}. {advice[name]}")
        if name not in home_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(import_module(f"{package}.{home_of[name]}"), name)
        setattr(sys.modules[package], name, value)
        return value

    return get, lambda: sorted({*vars(sys.modules[package]), *home_of})
