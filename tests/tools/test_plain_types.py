"""The quick path for everyday types must agree with Pydantic, and must not load it."""

import subprocess
import sys
from typing import Any, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from toolbind.tools.define.plain_types import NotExact, plain_type

TYPES = [
    *(str, int, float, bool, Any, list, dict, Literal["a", "b"], Literal[1], list[int], list[list[float]]),
    *(dict[str, str | int], str | None, float | None, int | float, list[str] | None, bool | int | None),
]
ADAPTERS = {annotation: TypeAdapter(annotation) for annotation in TYPES}
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 2**60 + 1, 1.0, 2.5, "", "a", "1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["a", 1]), inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.parametrize("annotation", TYPES, ids=str)
def test_the_schema_is_pydantics(annotation):
    assert plain_type(annotation).schema == ADAPTERS[annotation].json_schema()


@given(VALUES)
def test_what_passes_is_what_pydantic_would_give(value):
    for annotation, adapter in ADAPTERS.items():
        try:
            checked = plain_type(annotation).check(value)
        except NotExact:
            continue
        assert repr(checked) == repr(adapter.validate_python(value))


PROGRAM = '''
import sys
from typing import Annotated, Literal, Optional
from toolbind import BaseTool, Tool, ToolRuntime, convert_to_openai_tool, tool

@tool
def find(q: Annotated[str, "Words"], run: ToolRuntime[dict], by: Literal["a"] = "a", n: Optional[list[float]] = None):
    """Find.

    Args:
        n: Weights.
    """
    return {"q": q}

class Own(BaseTool):
    name: str = "own"
    description: str = "Own."
    def _run(self, q: str):
        return q

assert find.args and convert_to_openai_tool(find)
assert find.invoke({"name": "find", "args": {"q": "a", "n": [1]}, "id": "1", "type": "tool_call"}).content
assert Own(retries=2).invoke("a") == Tool("t", lambda q: q, "T.").invoke("a")
print(*sys.modules)
'''


def test_plainly_typed_tools_load_nothing_heavy():
    loaded = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pydantic", "pydantic_core", "jsonschema_rs", "asyncio", "httpx2"} & set(loaded)
