"""String literals: JSON's, Python's, those in full-width quotes, and those whose backslashes were never escaped."""

import json
import re

from toolbind.recovery.calls import CallRefused, Incomplete

QUOTES = {'"': '"', "'": "'", "＂": "＂", "“": "”", "”": "”", "‘": "’"}

_BODIES = {
    quote: re.compile(rf"[^{quote}{closer}\\]*+(?:\\.[^{quote}{closer}\\]*+)*+", re.DOTALL)
    for quote, closer in QUOTES.items()
}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_ROOTED_PATH = re.compile(r"(?:[A-Za-z]:|\.\.?|~|%\w+%)\\[^:*?\"<>|\n，。]{0,260}")
_RELATIVE_PATH = re.compile(r"[\w\\.-]{1,260}\.[A-Za-z]\w{0,4}")
_decode = json.JSONDecoder(strict=False).decode


class StringReader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._saw_bare_path = self._saw_doubtful_path = self._paths_are_bare = False

    def read(self, start: int) -> tuple[str, int]:
        """The string that opens at `start`, and where it ends. Python's `u` or `r` may stand before it."""
        is_raw = self._text[start] in "rR"
        start += self._text[start] not in QUOTES
        quote = self._text[start]
        width = 3 if quote in "\"'" and self._text.startswith(quote * 3, start) else 1
        end = self._find_end(start + width, quote, width)
        body = self._text[start + width : end]
        return self._unescape(body, quote, end + width) if "\\" in body and not is_raw else body, end + width

    def reconsider_paths(self) -> bool:
        r"""True, once, if the value must be read again: beside `C:\Users`, the valid `D:\temp` holds no tab."""
        if self._saw_bare_path and self._saw_doubtful_path and not self._paths_are_bare:
            self._paths_are_bare = True
            return True
        return False

    def _find_end(self, position: int, quote: str, width: int) -> int:
        closer, nested = QUOTES[quote] * width, 0
        while True:
            position = _BODIES[quote].match(self._text, position).end()  # type: ignore[union-attr]
            if position >= len(self._text) or self._text[position] == "\\":
                raise Incomplete(len(self._text))
            if self._text.startswith(closer, position):
                if not nested:
                    return position
                nested -= 1
            elif width == 1:
                nested += 1
            position += 1

    def _unescape(self, body: str, quote: str, end: int) -> str:
        is_rooted = _ROOTED_PATH.fullmatch(body)
        if is_rooted and "\\\\" not in body:
            if self._paths_are_bare:
                return body
        elif quote == '"':
            try:
                return str(_decode(f'"{body}"'))
            except ValueError:
                pass
        meanings = {code: _meaning(code, quote) for code in set(_ESCAPE.findall(body))}
        if None not in meanings.values():
            self._saw_doubtful_path |= bool(is_rooted)
        elif is_rooted or _RELATIVE_PATH.fullmatch(body):
            self._saw_bare_path = True
            return body[0] + body[1:].replace("\\\\", "\\")  # A network path opens with two.
        elif any(code in _CONTROLS or code == "\\" for code in meanings):
            # In `\frac{\pi}{2}`, nothing shows whether `\f` is a form feed.
            raise CallRefused("a string in it escapes some backslashes and not others; write each as \\\\", end)
        text = _ESCAPE.sub(lambda escape: meanings[escape[1]] or escape[0], body)
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")  # Joins surrogate pairs.


def _meaning(code: str, quote: str) -> str | None:
    if len(code) > 1:
        return chr(int(code[1:], 16)) if code[0] == "u" or quote == "'" else None
    return code if code in "\\/\"'" or code in (quote, QUOTES[quote]) else _CONTROLS.get(code)
