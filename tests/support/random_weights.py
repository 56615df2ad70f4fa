"""A GGUF file with Gemma 4's architecture, vocabulary and template, and random weights."""

from typing import NamedTuple

import gguf
import numpy as np

Kind = gguf.GGMLQuantizationType
_TOKENS = 262_144
_ROWS_DRAWN = 1024
"""A large matrix repeats so many rows, which costs the same to multiply and far less to make."""


class Size(NamedTuple):
    layers: int
    width: int
    hidden: int
    heads: int
    kv_heads: int
    head: int
    kind: Kind
    shared_layers: int = 0
    per_layer_input: int = 0

    @property
    def slides(self):
        return [layer % 6 != 5 for layer in range(self.layers)]


SIZES = {
    "tiny": Size(layers=6, width=32, hidden=64, heads=2, kv_heads=1, head=32, kind=Kind.Q8_0),
    "e4b": Size(42, 2560, 10_240, 8, 2, 256, Kind.Q4_0, shared_layers=18, per_layer_input=256),
}


def write_gemma(path, name, vocabulary, template):
    size, writer = SIZES[name], gguf.GGUFWriter(path, "gemma4")
    writer.add_name(f"gemma4-{name} (random weights)")
    _describe(writer, size)
    writer.add_chat_template(template)
    for field in gguf.GGUFReader(vocabulary).fields.values():
        if field.name.startswith("tokenizer.ggml."):
            writer.add_key_value(field.name, field.contents(), *field.types[:2])

    random, drawn = np.random.default_rng(0), {}
    for tensor, shape in _shapes(size).items():
        if len(shape) == 1:
            writer.add_tensor(f"{tensor}.weight", np.ones(shape, np.float32))
            continue
        if name == "tiny" or shape not in drawn:
            rows = shape[0] if name == "tiny" else min(shape[0], _ROWS_DRAWN)
            values = random.standard_normal((rows, shape[1]), np.float32) / shape[1] ** 0.5
            blocks = gguf.quantize(values.astype(np.float32), size.kind)
            drawn[shape] = np.resize(blocks, (shape[0], blocks.shape[1]))
        writer.add_tensor(f"{tensor}.weight", drawn[shape], raw_dtype=size.kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe(writer, size):
    writer.add_block_count(size.layers)
    writer.add_context_length(131_072)
    writer.add_embedding_length(size.width)
    writer.add_feed_forward_length(size.hidden)
    writer.add_head_count(size.heads)
    writer.add_head_count_kv(size.kv_heads)
    writer.add_sliding_window(512)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_final_logit_softcapping(30.0)
    writer.add_array("gemma4.attention.sliding_window_pattern", size.slides)
    for key in ("attention.key_length", "attention.value_length", "rope.dimension_count"):
        writer.add_uint32(f"gemma4.{key}", 2 * size.head)
        writer.add_uint32(f"gemma4.{key}_swa", size.head)
    writer.add_uint32("gemma4.attention.shared_kv_layers", size.shared_layers)
    writer.add_uint32("gemma4.embedding_length_per_layer_input", size.per_layer_input)
    writer.add_float32("gemma4.rope.freq_base", 1e6)
    writer.add_float32("gemma4.rope.freq_base_swa", 1e4)


def _shapes(size):
    width, extra = size.width, size.per_layer_input
    shapes = {"token_embd": (_TOKENS, width), "output_norm": (width,), "rope_freqs": (size.head,)}
    if extra:
        shapes["per_layer_token_embd"] = (_TOKENS, extra * size.layers)
        shapes |= {"per_layer_model_proj": (extra * size.layers, width), "per_layer_proj_norm": (extra,)}
    for layer, slides in enumerate(size.slides):
        head = size.head if slides else 2 * size.head
        block = {
            **dict.fromkeys(("attn_norm", "post_attention_norm", "ffn_norm", "post_ffw_norm"), (width,)),
            **dict.fromkeys(("attn_q_norm", "attn_k_norm"), (head,)),
            **dict.fromkeys(("attn_k", "attn_v"), (size.kv_heads * head, width)),
            **dict.fromkeys(("ffn_gate", "ffn_up"), (size.hidden, width)),
            "attn_q": (size.heads * head, width),
            "attn_output": (width, size.heads * head),
            "ffn_down": (width, size.hidden),
            **({"inp_gate": (extra, width), "proj": (width, extra), "post_norm": (width,)} if extra else {}),
        }
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in block.items()}
    return shapes
