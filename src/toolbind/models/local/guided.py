"""Calling for a small model with no tool template: decide whether to call, write the calls, or else answer."""

from __future__ import annotations

import json

from toolbind.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from toolbind.models.local.grammar import arguments_grammar, name_grammar
from toolbind.models.local.session import Session
from toolbind.models.prompted import neutralise, paragraphs, prompted_messages, system_text
from toolbind.models.request import Reply, Request
from toolbind.recovery import RawCall

_INSTRUCTIONS = """\
You are an expert in calling functions. You get a question and a set of functions, and you make the function calls, \
one or more, that the question needs.
If none of the functions fits the question, or the question lacks a required parameter, say so and make no call.
Your output MUST have this format and no other text, with an empty list '[]' if no call is needed:
<tool_call>[{"name": "func_name", "arguments": {"argument": "value"}}, ...]</tool_call>

You have access to the following tools:
<tools>%s</tools>"""


def guided_reply(session: Session, request: Request) -> Reply:
    choice, messages = request.tool_choice, request.messages
    if request.tools and choice != "none" and (choice or not isinstance(messages[-1], ToolMessage)):
        listing = neutralise(json.dumps(request.tools, ensure_ascii=False))
        prompt = session.prompt(prompted_messages([*messages, SystemMessage(_INSTRUCTIONS % listing)], []))
        if choice or session.next_tokens(prompt).get("<", 0) > 0.88:
            tools = {tool["name"]: tool for tool in request.tools if choice in (None, "required", tool["name"])}
            calls: list[RawCall] = []
            prompt += "<tool_call>["
            while True:
                prompt += '{"name": "'
                name = session.complete(prompt, name_grammar(tools))
                if name.cut_off:
                    return Reply("", calls, "length")
                tool = tools[json.loads('"' + name.text[:-1])]
                prompt += name.text + ' "arguments":'
                arguments = session.complete(prompt, arguments_grammar(tool["parameters"]))
                if arguments.cut_off:
                    return Reply("", [*calls, RawCall(tool["name"], arguments.text)], "length")
                call = RawCall(tool["name"], arguments.text[1:-2])
                if call in calls:
                    break
                calls.append(call)
                prompt += arguments.text + " "
                if arguments.text.endswith("]") or choice in tools:
                    break
            return Reply("", calls, "tool_calls")
    return session.chat(_for_answer(messages))


def _for_answer(messages: list[BaseMessage]) -> list[BaseMessage]:
    turns: list[BaseMessage] = [SystemMessage(system_text(messages))]
    for message in messages:
        if isinstance(message, ToolMessage):
            turns.append(HumanMessage(paragraphs(f"Result of {message.name}: {message.text}")))
        elif isinstance(message, HumanMessage) or (isinstance(message, AIMessage) and message.text):
            turns.append(type(message)(message.text))
    return prompted_messages(turns, [])
