"""Where requests go, whose rules they follow, and which key they may carry. A key goes only to its own provider."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from urllib.parse import SplitResult, parse_qsl, urlsplit

from toolbind.errors import AuthenticationError, ConfigurationError
from toolbind.models.remote.providers import COMPATIBLE, OPENAI_REASONING_MODELS, PROVIDERS, Provider, get_provider

_SECRET_NAME = re.compile("auth|key|token|secret|cookie|sig", re.IGNORECASE)


class Endpoint:
    """`named` is the provider that the user chose. None stands for `ChatOpenAI`, which means any compatible server."""

    def __init__(self, named: str | None, model: str, base_url: object, api_key: object) -> None:
        chosen = get_provider(named or "openai")
        configured = _configured_url(chosen)
        if not (address := base_url or configured or chosen.base_url):
            raise ConfigurationError(
                f"{chosen.name} needs an address. Set {chosen.url_variables[0]}, or pass base_url=."
            )
        self._url = read_url(str(address))
        owner = _owner(self._url)
        self.provider = _rules(chosen, owner, model, bool(named)).applied_to(model, self._url.path)
        if not self._url.path and self.provider.wire != "anthropic":
            self._url = self._url._replace(path=_default_path(chosen, owner))
        self.host = self._url.netloc.rpartition("@")[2]
        hosted = owner is not None and owner.needs_key
        name = owner.name if owner and hosted else self.provider.name
        self.origin = self.host if name == COMPATIBLE.name else name
        """Whom a reply's reasoning and signatures may go back to."""

        if hosted or chosen.name == "openai":
            variables = list(owner.key_variables) if owner else []
            # An address and a key that were set side by side in the environment belong together.
            paired = bool(configured) and _address(read_url(configured)) == _address(self._url)
            relayed = named and not hosted and (self.provider.name == "openai" or is_loopback(self._url.hostname))
            if paired or relayed:
                variables += chosen.key_variables
        else:
            variables = list(chosen.key_variables)
        self.key_variables: Sequence[str] = list(dict.fromkeys(variables))
        self._key = read_key(api_key) or read_key(_first_set(variables))
        if not self._key and (hosted or (chosen.needs_key and chosen.name != "openai")):
            raise AuthenticationError(f"No API key for {name}. {self.key_advice()}", provider=name)

    def key_advice(self) -> str:
        if self.key_variables:
            return f"Set {' or '.join(self.key_variables)}, or pass api_key=."
        return f"Pass api_key=: no key is taken from the environment for {self.host}, which is not a known provider."

    def url(self, path: str) -> str:
        """The address of an API path. It holds no password, but may hold a query."""
        base = self._url.path.removesuffix("/v1") if path.startswith("/v1/") else self._url.path
        return self._url._replace(netloc=self.host, path=base + path).geturl()

    def authorization(self) -> dict[str, str]:
        if self._url.username and not self._key:
            from base64 import b64encode
            from urllib.parse import unquote

            credentials = unquote(f"{self._url.username}:{self._url.password or ''}")
            return {"Authorization": "Basic " + b64encode(credentials.encode()).decode()}
        if not self._key:
            return {}
        header = self.provider.key_header
        return {header: f"Bearer {self._key}" if header == "Authorization" else self._key}

    def secrets(self, headers: Mapping[str, str]) -> list[str]:
        """What must be struck from errors and events, longest first. A short placeholder such as "EMPTY" is not."""
        named = [*headers.items(), *parse_qsl(self._url.query)]
        found = [value.rpartition(" ")[2] for name, value in named if _SECRET_NAME.search(name)]
        found += [self._key, self._url.password or ""]
        return sorted({s for s in found if len(s) >= 8 or s.startswith("sk-")}, key=len, reverse=True)

    def __repr__(self) -> str:
        return f"Endpoint({self.provider.name!r}, {self.host!r})"


def is_loopback(host: str | None) -> bool:
    return bool(re.fullmatch(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0", host or ""))


def _default_path(chosen: Provider, owner: Provider | None) -> str:
    if owner is None:
        return chosen.default_path
    return owner.default_path or urlsplit(owner.base_url).path


def _rules(chosen: Provider, owner: Provider | None, model: str, named: bool) -> Provider:
    if chosen.name != "openai":
        if owner and owner.needs_key and owner.wire == chosen.wire and owner.name != chosen.name:
            return owner
        return chosen
    if owner and owner.needs_key:
        return owner if owner.wire != "anthropic" else COMPATIBLE
    # A gateway passes on the refusals of the model behind it.
    if re.search(OPENAI_REASONING_MODELS, model) or (named and re.match(r"(chat)?gpt-\d", model)):
        return chosen
    return owner or COMPATIBLE


def _owner(url: SplitResult) -> Provider | None:
    address = _address(url)
    for row in reversed(PROVIDERS.values()):
        if address == _address(urlsplit(row.base_url)) or any(fnmatchcase(address, host) for host in row.hosts):
            return row
    return None


def _address(url: SplitResult) -> str:
    """`host:port`, with no port for the scheme's default."""
    host = (url.hostname or "").rstrip(".")
    if url.port in (None, 80, 443):
        return f"{host}:"
    return f"{host}:{url.port}"


def _configured_url(provider: Provider) -> str:
    prefixes = [name.removesuffix("_API_KEY") for name in provider.key_variables]
    prefixes.append(re.sub(r"\W", "_", provider.name.upper()))
    usual = [f"{prefix}_{suffix}" for prefix in prefixes for suffix in ("BASE_URL", "API_BASE")]
    return _first_set([*provider.url_variables, *usual])


def _first_set(variables: Iterable[str]) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in variables)), "")


def read_url(text: str) -> SplitResult:
    try:
        url = urlsplit(text.strip())
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0 and " " not in url.netloc
    except ValueError:
        usable = False
    if not usable:
        shown = text.rpartition("@")[2].partition("?")[0]
        shown = "That" if shown.startswith("sk-") else repr(shown)  # A key, given in the wrong place.
        raise ConfigurationError(f'{shown} is not a base_url. Give an address such as "https://api.deepseek.com/v1".')
    return url._replace(path=re.sub(r"(/chat/completions|/responses|/messages)?/*$", "", url.path), fragment="")


def read_key(value: object) -> str:
    if hasattr(value, "get_secret_value"):
        value = value.get_secret_value()
    if value is not None and not isinstance(value, str):
        raise ConfigurationError(f"api_key is text or a SecretStr, not a {type(value).__name__}.")
    key = (value or "").strip()
    if not re.fullmatch(r"[ -~]*", key):
        raise AuthenticationError(
            "The API key holds a line break or a character outside ASCII. Is it a placeholder, or badly copied?"
        )
    return key
