"""SmolLM2-1.7B-Instruct, the smallest model that can call tools. Its makers' weights are converted on first use."""

import json
import shutil
from pathlib import Path
from typing import Any

from eldon.core import hub
from eldon.core.locks import exclusive
from eldon.core.say import Say
from eldon.core.threads import in_thread

PRESET = "smollm2"
REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


def converted(cache: Path) -> Path:
    return cache / "models" / "SmolLM2-1.7B-Instruct-Q8_0.gguf"


async def obtain(cache: Path, say: Say) -> Path:
    target = converted(cache)
    async with exclusive(target):
        if not target.exists():
            source = (await hub.fetch(cache, REPOSITORY, _FILES, say))[0].parent
            draft = target.with_suffix(".part")
            try:
                await in_thread(convert, source, draft, say)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
            shutil.rmtree(source, ignore_errors=True)
    return target


def convert(source: Path, target: Path, say: Say) -> None:
    """Write the Llama-architecture checkpoint in `source` as a Q8_0 GGUF."""
    import gguf
    from gguf.utility import SafetensorsLocal

    config = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "llama")
    _describe(writer, config)
    _add_vocabulary(writer, source)
    gguf_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj.weight": config["num_attention_heads"], "k_proj.weight": config["num_key_value_heads"]}
    with SafetensorsLocal(source / "model.safetensors") as tensors:
        for number, (name, tensor) in enumerate(tensors.items()):
            say(f"Converting SmolLM2: {100 * number // len(tensors)}%", passing=True)
            values = gguf.dequantize(
                tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1), gguf.GGMLQuantizationType.BF16
            )
            if heads := rotated.get(name.rpartition("self_attn.")[2]):
                # Transformers keeps a head's rotary halves apart, and llama.cpp wants them in pairs.
                values = values.reshape(heads, 2, -1, values.shape[-1]).transpose(0, 2, 1, 3).reshape(values.shape)
            kind = gguf.GGMLQuantizationType.Q8_0 if values.ndim > 1 else gguf.GGMLQuantizationType.F32
            writer.add_tensor(
                f"{gguf_names[name.removesuffix('.weight')]}.weight", gguf.quantize(values, kind), raw_dtype=kind
            )
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _describe(writer: Any, config: dict[str, Any]) -> None:
    writer.add_name(REPOSITORY.partition("/")[2])
    for field, key in {
        "block_count": "num_hidden_layers",
        "context_length": "max_position_embeddings",
        "embedding_length": "hidden_size",
        "feed_forward_length": "intermediate_size",
        "head_count": "num_attention_heads",
        "head_count_kv": "num_key_value_heads",
        "rope_freq_base": "rope_theta",
        "layer_norm_rms_eps": "rms_norm_eps",
    }.items():
        getattr(writer, f"add_{field}")(config[key])


def _add_vocabulary(writer: Any, source: Path) -> None:
    import gguf

    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    markers = {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_bos_token(False)
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if n in markers else gguf.TokenType.NORMAL for n in range(len(by_id))]
    )
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)
