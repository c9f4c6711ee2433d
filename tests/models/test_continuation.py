"""A conversation that goes on is encoded in part. The bytes must be those of encoding it afresh."""

import copy
import gc
import weakref

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolbind import AIMessage, HumanMessage, SystemMessage, ToolMessage, create_agent
from toolbind.models.remote.wire.chat import ChatFormat

CALL = {"name": "f", "args": {"x": [1]}}
SPEC = {"name": "f", "parameters": {"type": "object", "properties": {"x": {}}}}


class Incomparable:
    def __eq__(self, other):
        raise ValueError("As an array does.")


EDITS = {
    "nothing": lambda messages: None,
    "text": lambda messages: setattr(messages[0], "content", "other"),
    "a block": lambda messages: messages[1].content[0].update(text="other"),
    "deep in arguments": lambda messages: messages[2].tool_calls[0]["args"]["x"].append(2),
    "reasoning": lambda messages: messages[2].additional_kwargs.clear(),
    "a result's limit": lambda messages: messages[3].response_metadata.update(max_chars=2),
    "an artifact": lambda messages: setattr(messages[3], "artifact", Incomparable()),
    "a role": lambda messages: messages.__setitem__(0, HumanMessage("s")),
    "trimming": lambda messages: messages.__delitem__(slice(2, 4)),
    "a late result": lambda messages: messages.append(ToolMessage("late", tool_call_id=messages[3].tool_call_id)),
    "an id used again": lambda messages: messages[-2].tool_calls[0].update(id=messages[3].tool_call_id),
    "an emptied reply": lambda messages: (
        messages.pop(),
        messages[-1].tool_calls.clear(),
        messages.append(HumanMessage("?")),
    ),
    "a late system message": lambda messages: messages.append(SystemMessage("late")),
}


@pytest.mark.parametrize("name", ["deepseek:m", "anthropic:m", "openai:gpt-6-luna"])
def test_any_edit_between_steps_is_sent(serve, name):
    model, server = serve(lambda body: CALL, name)
    model = model.bind_tools([SPEC])

    def check(labels):
        messages = [SystemMessage("s"), HumanMessage([{"type": "text", "text": "q"}])]
        for label in labels:
            for _ in range(3):
                messages.append(model.invoke(messages))
                messages.append(ToolMessage("result", tool_call_id=messages[-1].tool_calls[0]["id"]))
            EDITS[label](messages)
            model.invoke(messages)
            model.invoke(copy.deepcopy(messages))
            assert server.requests[-2].raw == server.requests[-1].raw, labels

    for label in EDITS:
        check([label])
    settings(max_examples=8)(given(st.lists(st.sampled_from(list(EDITS)), min_size=2, max_size=3))(check))()


def test_an_agent_encodes_each_reply_once_and_keeps_nothing_afterwards(serve, monkeypatch):
    def f(x: int) -> int:
        """Double."""
        return 2 * x

    encoded, encode = [], ChatFormat._assistant
    monkeypatch.setattr(ChatFormat, "_assistant", lambda self, reply: encoded.append(reply.id) or encode(self, reply))
    model, _ = serve([*({"name": "f", "args": {"x": x}} for x in range(10)), "done"])
    messages = create_agent(model, [f], system_prompt="s").invoke("q")["messages"]
    assert encoded == [message.id for message in messages[:-1] if isinstance(message, AIMessage)]
    question = weakref.ref(messages[0])
    del messages
    gc.collect()
    assert question() is None
