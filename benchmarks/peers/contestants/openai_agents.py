from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
from openai import AsyncOpenAI

from benchmarks.peers.script import KEY, MAX_STEPS, MODEL, SYSTEM_PROMPT, Functions


class Contestant:
    def __init__(self, url: str, functions: Functions) -> None:
        model = OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=url, api_key=KEY))
        tools = [function_tool(function) for function in functions]
        self.agent = Agent(name="agent", model=model, tools=tools, instructions=SYSTEM_PROMPT)

    def run(self, question: str) -> str:
        return Runner.run_sync(self.agent, question, max_turns=MAX_STEPS).final_output

    async def arun(self, question: str) -> str:
        return (await Runner.run(self.agent, question, max_turns=MAX_STEPS)).final_output

    async def stream(self, question: str) -> list[str]:
        return [
            event.data.delta
            async for event in Runner.run_streamed(self.agent, question).stream_events()
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta"
        ]
