"""A Llama checkpoint with random weights. It writes nonsense, so whatever holds with it is the engine's doing."""

import json

import numpy as np
from safetensors.numpy import save_file

CHATML = """\
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content }}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""

# SmolLM2's own template has no tools. This is about the least that lets llama.cpp parse calls.
WITH_TOOLS = """\
{%- if tools %}<|im_start|>system
Tools: {% for tool in tools %}{{ tool.function | tojson }}{% endfor %}
Call one as <tool_call>
{"name": ..., "arguments": ...}
</tool_call><|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ "user" if message.role == "tool" else message.role }}
{% if message.content is string %}{{ message.content }}
{%- else %}{% for part in message.content or [] %}{{ part.text }}{% endfor %}{% endif %}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""

_WIDTH = 64


def write_checkpoint(folder, template=CHATML):
    folder.mkdir(parents=True, exist_ok=True)
    specials = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    tokens = [*specials, *_byte_tokens(), "th"]
    files = {
        "config.json": {
            "model_type": "llama",
            "num_hidden_layers": 1,
            "max_position_embeddings": 8192,
            "hidden_size": _WIDTH,
            "intermediate_size": _WIDTH,
            "num_attention_heads": 1,
            "num_key_value_heads": 1,
            "rope_theta": 10000.0,
            "rms_norm_eps": 1e-5,
            "vocab_size": len(tokens),
            "bos_token_id": 1,
            "eos_token_id": 2,
        },
        "tokenizer.json": {
            "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
            "model": {"vocab": {token: number for number, token in enumerate(tokens)}, "merges": ["t h"]},
            "added_tokens": [{"id": number, "content": text, "special": True} for number, text in enumerate(specials)],
        },
        "tokenizer_config.json": {"chat_template": template},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
    squares = [f"self_attn.{part}_proj" for part in "qkvo"] + [f"mlp.{part}_proj" for part in ("gate", "up", "down")]
    shapes = {"embed_tokens": (len(tokens), _WIDTH), "norm": (_WIDTH,)}
    shapes |= {f"layers.0.{part}_layernorm": (_WIDTH,) for part in ("input", "post_attention")}
    shapes |= {f"layers.0.{name}": (_WIDTH, _WIDTH) for name in squares}
    random = np.random.default_rng(0)
    weights = {f"model.{name}.weight": random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    return folder


def _byte_tokens():
    """Byte-level vocabularies move the 68 unprintable bytes to U+0100 and on."""
    return [chr(code) for code in (*range(33, 127), *range(161, 173), *range(174, 256 + 68))]
