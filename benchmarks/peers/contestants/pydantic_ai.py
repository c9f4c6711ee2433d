from pydantic_ai import Agent, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks.peers.script import KEY, MAX_STEPS, MODEL, SYSTEM_PROMPT, Functions

LIMITS = UsageLimits(request_limit=MAX_STEPS)


class Contestant:
    def __init__(self, url: str, functions: Functions) -> None:
        model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=url, api_key=KEY))
        self.agent = Agent(model, tools=functions, instructions=SYSTEM_PROMPT)

    def run(self, question: str) -> str:
        return self.agent.run_sync(question, usage_limits=LIMITS).output

    async def arun(self, question: str) -> str:
        return (await self.agent.run(question, usage_limits=LIMITS)).output

    async def stream(self, question: str) -> list[str]:
        async with self.agent.run_stream(question) as result:
            return [piece async for piece in result.stream_text(delta=True, debounce_by=None)]
