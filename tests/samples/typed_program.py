"""A user's program, for mypy only. Each line with `type: ignore` is a mistake that must be found."""

from dataclasses import dataclass
from typing import assert_type

from pydantic import BaseModel, SecretStr

from toolbind import (
    Agent,
    AIMessage,
    BaseMessage,
    BaseTool,
    ChatModel,
    ChatOpenAI,
    Checkpointer,
    InMemorySaver,
    Interrupt,
    Tool,
    ToolRuntime,
    ToolStrategy,
    create_agent,
    init_chat_model,
    tool,
)


@dataclass
class Customer:
    name: str


class Forecast(BaseModel):
    degrees: float


@tool
def weather(city: str, days: int = 1) -> float:
    """Forecast."""
    return 18.0


@tool("greet", timeout=5, needs_approval=True, parse_docstring=True)
async def greeting(runtime: ToolRuntime[Customer]) -> str:
    """Greet."""
    runtime.context.surname  # type: ignore[attr-defined]  # noqa: B018
    return runtime.context.name


class Shop:
    held: Tool

    @tool
    def price(self, article: str) -> int:
        """Price."""
        return 1


class Echo(BaseTool):
    name: str = "echo"
    description: str = "Echo."
    suffix: str = ""

    def _run(self, text: str) -> str:
        return text + self.suffix


assert_type(weather("北京", days=2), float)
assert_type(Shop().price("tea"), int)
weather(7)  # type: ignore[arg-type]
weather("北京", day=2)  # type: ignore[call-arg]
tool(need_approval=True)  # type: ignore[call-overload]
tool("name", retries="3")  # type: ignore[call-overload]

tools = [weather, greeting, Shop().price, Echo(suffix="!")]
by_name: dict[str, Tool] = {each.name: each for each in tools}
functions = [weather, greeting]
names = [each.name for each in functions]
by_name["weather"]("北京")
Shop().held("anything")
by_name["weather"].invoke({"city": "北京"})

model: ChatModel = ChatOpenAI(model="m", temperature=0, openai_api_key=SecretStr("k"), max_completion_tokens=9)
ChatOpenAI(model="m", temprature=0)  # type: ignore[call-arg]
assert_type(model.bind_tools(tools).invoke("?"), AIMessage)
assert_type(model.with_structured_output(Forecast).invoke("?"), Forecast)
model.with_structured_output(Forecast, include_raw=True).invoke("?")["raw"]

saver: Checkpointer = InMemorySaver()
agent = create_agent(model, tools, context_schema=Customer, response_format=Forecast, checkpointer=saver)
assert_type(agent, Agent[Customer, Forecast])
result = agent.invoke("?", context=Customer("李"))
assert_type(result["structured_response"], Forecast)
assert_type(result["messages"][-1], BaseMessage)
assert_type(result["__interrupt__"][0], Interrupt)
result["a_key_of_the_state"].anything()
agent.invoke("?", context={"name": "李"})
agent.invoke("?", context=Forecast(degrees=1))  # type: ignore[call-overload]
agent.stream("?", context=7)  # type: ignore[arg-type]
create_agent(model, tools, max_step=3)  # type: ignore[call-arg]

wrapped = create_agent(model, response_format=ToolStrategy(Forecast))
assert_type(wrapped.invoke("?")["structured_response"], Forecast)
plain: Agent = create_agent(init_chat_model("local"), response_format={"type": "object"})
plain.invoke("?", context=object())


async def main() -> None:
    assert_type((await agent.ainvoke("?"))["structured_response"], Forecast)
    assert_type(await greeting(ToolRuntime(context=Customer("李"))), str)
