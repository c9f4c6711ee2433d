import pytest
from pydantic import BaseModel, Field

from toolbind import Tool, toolkit
from toolbind.errors import ConfigurationError


def test_an_unknown_option_is_refused_with_the_tools_own():
    with pytest.raises(ConfigurationError, match=r"no option 'root'\. Its options: base_path, root_dir, encoding"):
        toolkit.ReadFileTool(root="a")


@pytest.mark.parametrize("timeout", [0, -1, "10", None, float("nan")])
@pytest.mark.parametrize("make", ["WeatherTool", "PythonREPLTool", "WikipediaAPIWrapper", "TavilySearchResults"])
def test_a_bad_timeout_fails_at_definition(make, timeout):
    with pytest.raises(ConfigurationError, match="timeout must be"):
        getattr(toolkit, make)(timeout=timeout)


def test_a_ready_tool_can_be_dressed_up_as_the_tutorials_do(services):
    class WikiInputs(BaseModel):
        """Inputs to the wikipedia tool."""

        query: str = Field(description="3 words or fewer")

    wrapper = toolkit.WikipediaAPIWrapper(top_k_results=1, doc_content_chars_max=100, wiki_client=None)
    tool = toolkit.WikipediaQueryRun(
        name="wiki-tool", description="查百科", args_schema=WikiInputs, api_wrapper=wrapper, return_direct=True
    )
    assert (tool.name, tool.description, tool.return_direct) == ("wiki-tool", "查百科", True)
    assert tool.args["query"]["description"] == "3 words or fewer"
    wrapped = [Tool(name="wiki", func=run, description="Look up") for run in (wrapper.run, tool.run)]
    assert {each.run("Turing")[:17] for each in (tool, *wrapped)} == {"Page: Alan Turing"}


def test_a_subclass_may_add_fields(tmp_path):
    class Signing(toolkit.WriteFileTool):
        author: str

        def _run(self, file_path: str, text: str) -> str:
            return super()._run(file_path, f"{text} ({self.author})")

    Signing(root_dir=tmp_path, author="me").invoke({"file_path": "a", "text": "hi"})
    assert (tmp_path / "a").read_bytes() == b"hi (me)"


def test_only_tools_that_change_nothing_are_safe_to_repeat():
    tools = [toolkit.ReadFileTool(), toolkit.get_weather, toolkit.WriteFileTool(), toolkit.PythonREPLTool()]
    assert [tool.idempotent for tool in tools] == [True, True, False, False]


def test_a_write_can_be_made_to_need_approval(tmp_path, refusal):
    write = toolkit.WriteFileTool(root_dir=tmp_path, needs_approval=True)
    assert "approval" in refusal(write, file_path="a", content="x")
    assert not list(tmp_path.iterdir())
