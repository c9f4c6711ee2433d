"""Cases in a YAML file, read so that nothing typed is changed or lost."""

import re
from pathlib import Path
from typing import Any

from toolbind._internal.user_files import read_text
from toolbind.errors import ConfigurationError, needs_extra

_MAX_YAML_VALUES = 2_000_000
_NUMBER_SIGN = re.compile(r"[ \t]+#\d")
_JSON_SCALARS = {
    "null": r"(?:null|Null|NULL|~|)$",
    "bool": r"(?:true|True|TRUE|false|False|FALSE)$",
    "int": r"-?(?:0|[1-9][0-9]*)$",
    "float": r"-?(?:0|[1-9][0-9]*)\.[0-9]*[1-9]$",
    "merge": r"<<$",
}


def yaml_values(path: Path) -> list[Any]:
    """The documents of a YAML file. 2026-03-01, 09:30, 000001, 3.10 and `no` stay the text that was typed."""
    with needs_extra("quality"):
        import yaml

    text = read_text(path)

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
                elif not current.style and _NUMBER_SIGN.match(text, current.end_mark.index):  # type: ignore[attr-defined]
                    raise ConfigurationError(  # As in: Where is order #123?
                        f'{path}, line {current.end_mark.line + 1}: YAML drops what follows " #". Quote the text.'
                    )
                if len(pending) > _MAX_YAML_VALUES:
                    break
            raise ConfigurationError(f"{path} holds more than {_MAX_YAML_VALUES:,} values. Split it.")

    for tag, pattern in _JSON_SCALARS.items():
        Loader.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(pattern), None)
    try:
        return [document for document in yaml.load_all(text, Loader) if document is not None]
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
