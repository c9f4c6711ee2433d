"""Turn a checkpoint (safetensors) of a known family into a quantised GGUF file, without torch."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that checkpoints use)
import numpy as np
from safetensors import safe_open
from tqdm import tqdm  # type: ignore[import-untyped]

from toolbind.errors import ConfigurationError
from toolbind.models.local.families import FAMILIES, Conversion


def conversion_of(checkpoint: Path, name: str) -> Conversion:
    """Refuses, from config.json and tokenizer.json alone, a model that would convert into nonsense."""
    config = _read_json(checkpoint / "config.json")
    splitter = _read_json(checkpoint / "tokenizer.json").get("pre_tokenizer") or {}
    steps = tuple(step.get("type") for step in splitter.get("pretokenizers", [splitter]))
    known = {family.name: family.conversion for family in FAMILIES if family.conversion}
    for conversion in known.values():
        is_same_kind = (conversion.model_type, conversion.splitter) == (config.get("model_type"), steps)
        if is_same_kind and not config.get("rope_scaling"):
            return conversion
    raise ConfigurationError(
        f"{name} has no GGUF file, and toolbind converts only these families: {', '.join(known)}. "
        "Name a GGUF build of it instead; such repositories usually end in -GGUF."
    )


def convert(checkpoint: Path, conversion: Conversion, target: Path) -> None:
    """Write the model in the folder `checkpoint` to `target`."""
    config = _read_json(checkpoint / "config.json")
    writer = gguf.GGUFWriter(target, conversion.model_type)
    try:
        _describe_network(writer, config)
        for key, config_name in conversion.scales.items():
            writer.add_float32(f"{conversion.model_type}.{key}", config[config_name])
        _describe_tokenizer(writer, checkpoint, config["vocab_size"], conversion.pre_tokenizer)
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
        for name, weights in _tensors(checkpoint):
            if name.endswith("q_proj.weight"):
                weights = _interleave_halves(weights, config["num_attention_heads"])
            elif name.endswith("k_proj.weight"):
                weights = _interleave_halves(weights, config["num_key_value_heads"])
            if gguf_name := names.get_name(name, try_suffixes=(".weight",)):
                precision = _precision(gguf_name, weights)
                writer.add_tensor(gguf_name, gguf.quantize(weights, precision), raw_dtype=precision)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _tensors(checkpoint: Path) -> Iterator[tuple[str, Any]]:
    index = checkpoint / "model.safetensors.index.json"
    shards = set(_read_json(index)["weight_map"].values()) if index.exists() else {"model.safetensors"}
    for shard in sorted(shards):
        with safe_open(checkpoint / shard, framework="numpy") as tensors:
            for name in tqdm(tensors.keys(), desc="Converting to GGUF", unit="tensor", leave=False, disable=None):
                yield name, tensors.get_tensor(name).astype(np.float32)


def _precision(name: str, weights: Any) -> gguf.GGMLQuantizationType:
    if weights.ndim == 1:
        return gguf.GGMLQuantizationType.F32
    is_shared_attention = name.endswith(("attn_k.weight", "attn_v.weight")) and weights.shape[0] < weights.shape[1]
    if is_shared_attention or name in ("token_embd.weight", "output.weight"):  # Rounding these costs the most.
        return gguf.GGMLQuantizationType.Q8_0
    return gguf.GGMLQuantizationType.Q4_0


def _interleave_halves(weights: Any, heads: int) -> Any:
    """Transformers rotates the two halves of a head against each other; llama.cpp rotates neighbours."""
    rows, columns = weights.shape
    return weights.reshape(heads, 2, rows // heads // 2, columns).swapaxes(1, 2).reshape(rows, columns)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, size: int, pre_tokenizer: str) -> None:
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    tokens = [f"[PAD{number}]" for number in range(size)]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number], kinds[number] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    vocabulary = gguf.SpecialVocab(checkpoint, load_merges=True)
    vocabulary.add_special_token["bos"] = False
    vocabulary.add_to_gguf(writer)
