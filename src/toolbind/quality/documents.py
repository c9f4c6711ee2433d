"""Users' files as text, JSON values or YAML, with errors that name the file and the line."""

import json
import re
from pathlib import Path
from typing import Any

from toolbind.errors import ConfigurationError, needs_extra
from toolbind.events import logger

MAX_FILE_BYTES = 50_000_000
_MAX_YAML_VALUES = 2_000_000
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]  # What editors and Excel write, in China and in the West.
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_JSON_SCALARS = {
    "null": r"(?:null|Null|NULL|~|)$",
    "bool": r"(?:true|True|TRUE|false|False|FALSE)$",
    "int": r"-?(?:0|[1-9][0-9]*)$",
    "float": r"-?(?:0|[1-9][0-9]*)\.[0-9]*[1-9]$",
    "merge": r"<<$",
}


def read_text(path: Path) -> str:
    with needs_extra("quality"):
        from charset_normalizer import from_bytes

    text = from_bytes(_read_bytes(path), cp_isolation=_ENCODINGS).best()
    if text is None:
        raise ConfigurationError(f"{path} is not a text file. Save it as UTF-8 (in Excel: CSV UTF-8).")
    if text.encoding in ("gb18030", "cp1252"):  # In a short file, one can pass for the other.
        logger.warning("%s is not UTF-8 and was read as %s. If it looks wrong, save it as UTF-8.", path, text.encoding)
    return str(text)


def read_json_text(path: Path) -> str:
    data = _read_bytes(path)
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise ConfigurationError(f"{path} is not UTF-8 text, which JSON must be. Save it as UTF-8.") from error


def json_values(path: Path, text: str) -> list[tuple[int, Any]]:
    """The values of a JSON or JSON Lines file, each with the line that it starts on."""
    decoder, values = json.JSONDecoder(), []
    line, start, end = 1, 0, 0
    while (following := _BETWEEN_VALUES.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, following), following
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise ConfigurationError(f"{path}, line {error.lineno}: this is not valid JSON ({error.msg}).") from error
        except (RecursionError, ValueError) as error:
            raise ConfigurationError(f"{path}, line {line}: a value is nested too deeply or is too long.") from error
        values.append((line, value))
    return values


def yaml_values(path: Path) -> list[Any]:
    """The documents of a YAML file. 2026-03-01, 09:30, 000001, 3.10 and `no` stay the text that was typed."""
    with needs_extra("quality"):
        import yaml

    class Loader(yaml.SafeLoader):
        yaml_implicit_resolvers = {}  # noqa: RUF012

        def construct_document(self, node: yaml.Node) -> Any:
            pending = [node]
            for _ in range(_MAX_YAML_VALUES):  # Aliases can make a short file enormous, or endless.
                if not pending:
                    return super().construct_document(node)
                if isinstance(current := pending.pop(), yaml.MappingNode):
                    _refuse_repeated_keys(path, [key for key, _ in current.value])
                    pending += [value for _, value in current.value]
                elif isinstance(current, yaml.SequenceNode):
                    pending += current.value
                if len(pending) > _MAX_YAML_VALUES:
                    break
            raise ConfigurationError(f"{path} holds more than {_MAX_YAML_VALUES:,} values. Split it.")

    for tag, pattern in _JSON_SCALARS.items():
        Loader.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(pattern), None)
    try:
        return [document for document in yaml.load_all(read_text(path), Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigurationError(
            f"{path}{line}: this is not valid YAML ({error.problem}). Indent with spaces, follow each key with an "
            'ASCII colon and a space, and quote a text that holds ": ".'
        ) from error
    except (yaml.YAMLError, RecursionError) as error:
        raise ConfigurationError(f"{path} is not valid YAML: {error!s:.160}") from error


def _refuse_repeated_keys(path: Path, keys: list[Any]) -> None:
    """YAML keeps the last of them, so a forgotten "-" would lose a case."""
    seen = set()
    for key in keys:
        if (name := str(key.value)) in seen:
            raise ConfigurationError(
                f'{path}, line {key.start_mark.line + 1}: "{name:.40}" appears twice. Start each case with "- ".'
            )
        seen.add(name)


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigurationError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise ConfigurationError(f"{path} is larger than {MAX_FILE_BYTES // 1_000_000} MB. Split it.")
    return data
