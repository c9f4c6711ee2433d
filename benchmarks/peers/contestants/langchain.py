from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from benchmarks.peers.script import KEY, MAX_STEPS, MODEL, SYSTEM_PROMPT, Functions

CONFIG = {"recursion_limit": 2 * MAX_STEPS}


class Contestant:
    def __init__(self, url: str, functions: Functions) -> None:
        model = ChatOpenAI(model=MODEL, base_url=url, api_key=KEY)
        tools = [tool(function, parse_docstring=True) for function in functions]
        self.agent = create_agent(model, tools, system_prompt=SYSTEM_PROMPT)

    def run(self, question: str) -> str:
        return self.agent.invoke({"messages": [question]}, CONFIG)["messages"][-1].content

    async def arun(self, question: str) -> str:
        return (await self.agent.ainvoke({"messages": [question]}, CONFIG))["messages"][-1].content

    def stream(self, question: str) -> list[str]:
        return [chunk.content for chunk, _ in self.agent.stream({"messages": [question]}, stream_mode="messages")]
