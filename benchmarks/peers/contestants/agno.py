from agno.agent import Agent
from agno.models.openai import OpenAIChat

from benchmarks.peers.script import KEY, MODEL, SYSTEM_PROMPT, Functions


class Contestant:
    def __init__(self, url: str, functions: Functions) -> None:
        model = OpenAIChat(id=MODEL, base_url=url, api_key=KEY)
        self.agent = Agent(model=model, tools=functions, system_message=SYSTEM_PROMPT, telemetry=False)

    def run(self, question: str) -> str:
        return self.agent.run(question).content

    async def arun(self, question: str) -> str:
        return (await self.agent.arun(question)).content

    def stream(self, question: str) -> list[str]:
        return [event.content for event in self.agent.run(question, stream=True)]
