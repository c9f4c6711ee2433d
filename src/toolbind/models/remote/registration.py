"""A user's own row in the table of providers."""

from __future__ import annotations

import re
from typing import Any, get_args

from toolbind.errors import ConfigurationError
from toolbind.models.remote.endpoint import read_url
from toolbind.models.remote.providers import COMPATIBLE, PROVIDERS, USER_FIELDS, Provider, Wire, get_provider
from toolbind.schema.dialects import Dialect


def register_provider(name: str, base_url: str, *, like: str | None = None, **fields: Any) -> None:
    """Add a provider, or replace one, for `init_chat_model("name:model")` and for recognition by `base_url`.

    `like` names a provider whose rules to start from. The fields are listed in docs/models.md; the usual one is
    `key_variables=["NAME_API_KEY"]`.
    """
    read_url(base_url)
    if not re.fullmatch(r"[a-z][a-z0-9_.-]*", name) or name == "local":
        raise ConfigurationError(f"{name!r} cannot name a provider. Use lower-case letters, digits, '.', '_' and '-'.")
    if unknown := fields.keys() - set(USER_FIELDS):
        raise ConfigurationError(
            f"A provider has no field {', '.join(map(repr, sorted(unknown)))}. "
            f"Its fields are: {', '.join(USER_FIELDS)}."
        )
    for field, allowed in (("wire", get_args(Wire)), ("schemas", get_args(Dialect))):
        if fields.get(field, allowed[0]) not in allowed:
            raise ConfigurationError(f"{field}={fields[field]!r} is unknown. Give one of {', '.join(allowed)}.")
    for field, value in fields.items():
        if isinstance(value, str) and isinstance(Provider._field_defaults[field], tuple):
            fields[field] = (value,)
    # Another provider's keys and addresses are never inherited.
    own = {"key_variables": (), "aliases": (), "hosts": (), "url_variables": ()}
    fields.setdefault("needs_key", bool(fields.get("key_variables")))
    start = get_provider(like) if like else COMPATIBLE
    row = start._replace(name=name, base_url=base_url, **{**own, **fields})
    PROVIDERS.pop(name, None)
    PROVIDERS[name] = row
