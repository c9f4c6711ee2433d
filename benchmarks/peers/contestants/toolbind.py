from benchmarks.peers.script import KEY, MAX_STEPS, MODEL, SYSTEM_PROMPT, Functions
from toolbind import ChatOpenAI, create_agent, tool


class Contestant:
    def __init__(self, url: str, functions: Functions) -> None:
        model = ChatOpenAI(model=MODEL, base_url=url, api_key=KEY)
        self.agent = create_agent(model, map(tool, functions), system_prompt=SYSTEM_PROMPT, max_steps=MAX_STEPS)

    def run(self, question: str) -> str:
        return self.agent.invoke(question)["messages"][-1].content

    async def arun(self, question: str) -> str:
        return (await self.agent.ainvoke(question))["messages"][-1].content

    def stream(self, question: str) -> list[str]:
        return [chunk.content for chunk, _ in self.agent.stream(question, stream_mode="messages")]
