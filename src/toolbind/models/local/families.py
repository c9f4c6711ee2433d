"""The families of embedded models, one row each: how a checkpoint converts, and how a conversation is written."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from toolbind.models.transcript import Notation


class Conversion(NamedTuple):
    """How a checkpoint with Llama's tensors becomes a GGUF file."""

    model_type: str
    """As in config.json, and also the GGUF architecture."""
    splitter: tuple[str, ...]
    """The steps of tokenizer.json's pre-tokenizer."""
    pre_tokenizer: str
    """llama.cpp's name for those steps."""
    scales: Mapping[str, str] = {}
    """GGUF's name for each of the network's own constants, and its name in config.json."""


class Thinking(NamedTuple):
    """What differs when the model thinks before it replies."""

    system: str
    opening: str


_CHATML = "<|im_start|>{role}\n{text}<|im_end|>\n"
_SMOLLM3_SYSTEM = "## Metadata\n\nReasoning Mode: /%s\n\n## Custom Instructions\n\n{text}"


class Family(NamedTuple):
    name: str
    signs: tuple[str, ...] = ()
    """Texts that the GGUF file's chat template holds, all of them."""
    turn: str | None = None
    """A turn, from its {role} and {text}. None leaves that to the file's own template."""
    system: str = "{text}"
    opening: str = ""
    """What each reply begins with. In a model that thinks by default, this is what stops it."""
    notation: Notation = Notation()
    thinking: Thinking | None = None
    conversion: Conversion | None = None


FAMILIES = (
    Family(
        "SmolLM3",
        signs=("Reasoning Mode: ", "named SmolLM"),
        turn=_CHATML,
        system=_SMOLLM3_SYSTEM % "no_think",
        opening="<think>\n\n</think>\n",
        thinking=Thinking(_SMOLLM3_SYSTEM % "think", "<think>\n"),
        conversion=Conversion("smollm3", ("Split", "ByteLevel"), "smaug-bpe"),
    ),
    Family(
        "SmolLM2",
        signs=("named SmolLM",),
        turn=_CHATML,
        notation=Notation("<tool_call>[", ", ", "]</tool_call>"),
        conversion=Conversion("llama", ("Digits", "ByteLevel"), "smollm"),
    ),
    Family(
        "granite 3.3",
        signs=("<|start_of_role|>available_tools", "<|tool_call|>"),
        turn="<|start_of_role|>{role}<|end_of_role|>{text}<|end_of_text|>\n",
        notation=Notation("<|tool_call|>[", ", ", "]", result="{text}", result_role="tool"),
        thinking=Thinking("{text}\n\nThink between <think> and </think> before you reply.", "<think>"),
        conversion=Conversion(
            "granite",
            ("ByteLevel",),
            "refact",
            scales={
                "attention.scale": "attention_multiplier",
                "embedding_scale": "embedding_multiplier",
                "residual_scale": "residual_multiplier",
                "logit_scale": "logits_scaling",
            },
        ),
    ),
    Family(
        "Qwen3",
        signs=("<|im_start|>", "<args-json-object>", "enable_thinking"),
        turn=_CHATML,
        opening="<think>\n\n</think>\n\n",
        thinking=Thinking("{text}", "<think>\n"),
    ),
    Family("Qwen3 Instruct", signs=("<|im_start|>", "<args-json-object>"), turn=_CHATML),
)
GENERAL = Family("general")
"""Calls and results are text in plain turns, so no template can drop them."""


def family_of(chat_template: str) -> Family:
    return next((family for family in FAMILIES if all(sign in chat_template for sign in family.signs)), GENERAL)
