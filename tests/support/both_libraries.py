"""One program, run on toolbind and on LangChain. It gets the names that it would import, and returns what it saw."""

from importlib import import_module

import pytest

import toolbind
import toolbind.middleware
from toolbind.testing import ScriptedModel

LANGCHAIN = [
    *("langchain.agents", "langchain.agents.middleware", "langchain.agents.structured_output", "langchain.tools"),
    *("langchain_core.messages", "langchain_core.runnables", "langchain_core.callbacks", "langgraph.types"),
    *("langgraph.config", "langgraph.runtime", "langgraph.errors", "langgraph.graph", "langgraph.graph.message"),
    *("langgraph.checkpoint.memory", "langgraph.store.memory", "langgraph.prebuilt"),
]


class Library:
    def __init__(self, modules, model, deploy=lambda agent: agent):
        self._modules, self._model, self.deploy = modules, model, deploy

    def __getattr__(self, name):
        return next(getattr(module, name) for module in self._modules if hasattr(module, name))

    def model(self, *replies, **options):
        """Gives the reply for the number of replies since the last question: text, a call, or a list of calls."""

        def reply(messages):
            questions = [index for index, message in enumerate(messages) if message.type == "human"]
            earlier = sum(message.type == "ai" for message in messages[max(questions, default=0) :])
            chosen = replies[min(earlier, len(replies) - 1)]
            chosen = chosen(messages) if callable(chosen) else chosen
            if isinstance(chosen, str):
                return self.AIMessage(chosen)
            calls = chosen if isinstance(chosen, list) else [chosen]
            return self.AIMessage("", tool_calls=[{"id": f"c{len(messages)}{n}", **c} for n, c in enumerate(calls)])

        return self._model(reply, **options)

    def agent(self, *arguments, **options):
        """The outermost agent, on the driver under test."""
        return self.deploy(self.create_agent(*arguments, **options))


def langchain():
    from langchain_core.language_models import BaseChatModel
    from langchain_core.outputs import ChatGeneration, ChatResult

    def model(reply, **options):
        class Scripted(BaseChatModel):
            _llm_type = property(lambda self: "scripted")

            def _generate(self, messages, stop=None, run_manager=None, **kwargs):
                return ChatResult(generations=[ChatGeneration(message=reply(messages))])

            def bind_tools(self, tools, **kwargs):
                return self

        return Scripted(**options)

    return Library([import_module(name) for name in LANGCHAIN], model)


def ours(deploy=lambda agent: agent):
    return Library([toolbind, toolbind.middleware], ScriptedModel, deploy)


def plain(value):
    """What the libraries must agree on: everything but ids, times and the classes of messages."""
    if hasattr(value, "content"):
        return value.type.lower().removesuffix("messagechunk"), value.content
    if type(value).__name__ == "Interrupt":
        return "interrupt", value.value
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def on_both(drivers="deploy"):
    """Makes a test of a program. `drivers` names the fixture for those of ours that it runs on."""

    def decorate(program):
        expected = []

        def check(deploy):
            expected[:] = expected or [plain(program(langchain()))]
            assert expected[0]
            assert plain(program(ours(deploy))) == expected[0]

        if drivers == "deploy":
            return lambda deploy: check(deploy)
        return (lambda local: check(local)) if drivers == "local" else lambda: check(lambda agent: agent)

    return decorate


def ask(text="?", **values):
    return {"messages": [{"role": "user", "content": text}], **values}


def raised(kind, function, *arguments):
    with pytest.raises(kind):
        function(*arguments)
    return True
