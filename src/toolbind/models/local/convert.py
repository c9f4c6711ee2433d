"""Turn a Llama-architecture checkpoint (safetensors) into a quantised GGUF file, without torch."""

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


def check_convertible(checkpoint: Path, name: str) -> None:
    """Refuse, from config.json and tokenizer.json alone, a model that would convert into nonsense."""
    config = _read_json(checkpoint / "config.json")
    splitter = _read_json(checkpoint / "tokenizer.json").get("pre_tokenizer") or {}
    steps = [step["type"] for step in splitter.get("pretokenizers", [])]
    if config.get("model_type") != "llama" or config.get("rope_scaling") or steps != ["Digits", "ByteLevel"]:
        raise ConfigurationError(
            f"{name} has no GGUF file, and toolbind converts only models of the SmolLM2 family. "
            "Name a GGUF build of it instead; such repositories usually end in -GGUF."
        )


def convert(checkpoint: Path, target: Path) -> None:
    """Write the model in the folder `checkpoint` to `target`."""
    config = _read_json(checkpoint / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    try:
        _describe_network(writer, config)
        _describe_tokenizer(writer, checkpoint, config)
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
    if name in ("token_embd.weight", "output.weight"):  # These give the probabilities that decide whether to call.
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


def _describe_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    tokens = [f"[PAD{number}]" for number in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number], kinds[number] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer)
