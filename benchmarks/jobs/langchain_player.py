"""The same functions and prompt in LangChain's `create_agent`, on a server such as `llama-server`."""

from collections.abc import Iterator

import openai
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError

from toolbind import ContextLengthError, ModelError, RunLimitError, ToolException
from toolbind.messages import BaseMessage, as_message
from toolbind.quality import World
from toolbind.quality.jobs.players import MAX_STEPS, Approves

_CONFIG = {"configurable": {"thread_id": "job"}, "recursion_limit": 2 * MAX_STEPS}


@wrap_tool_call
def _tell_errors(request, handler):
    """Without this, a tool's exception would end LangChain's run, and the model could not correct the call."""
    try:
        return handler(request)
    except ToolException as error:
        return ToolMessage(f"Error: {error}", tool_call_id=request.tool_call["id"], status="error")


class LangChainPlayer:
    def __init__(self, world: World, *, model: str, base_url: str, max_tokens: int) -> None:
        chat = ChatOpenAI(model=model, base_url=base_url, api_key="none", temperature=0, max_tokens=max_tokens)
        functions = [each.func for each in world.offer.given]
        tools = [tool(function, parse_docstring="Args:" in function.__doc__) for function in functions]
        self._agent = create_agent(
            chat, tools, system_prompt=world.system_prompt, middleware=[_tell_errors], checkpointer=InMemorySaver()
        )
        self.label = f"langchain:{model}"
        self.identity = (self.label, base_url, max_tokens, world.system_prompt)

    def ask(self, question: str, approves: Approves) -> Iterator[BaseMessage]:
        try:
            for update in self._agent.stream({"messages": [("user", question)]}, _CONFIG, stream_mode="updates"):
                for step in update.values():
                    yield from map(as_message, step["messages"])
        except GraphRecursionError as error:
            raise RunLimitError(f"The run took {MAX_STEPS} steps without an answer.") from error
        except openai.OpenAIError as error:
            kind = ContextLengthError if "context size" in str(error) else ModelError
            raise kind(str(error)) from error
