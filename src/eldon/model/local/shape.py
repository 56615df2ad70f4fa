"""What a GGUF file says about the memory that its context needs."""

import os
import struct
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from eldon.core.errors import EldonError

_FORMATS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9
_F16 = 2


class Shape(NamedTuple):
    architecture: str
    weights: int
    trained_context: int
    global_bytes: int
    """KV cache per token, in the layers that see the whole context."""
    sliding_bytes: int
    window: int
    looked_up: int = 0
    """Of the weights, the per-layer embeddings. They stay on the CPU, which reads one row for each token."""


def read_shape(path: Path) -> Shape:
    try:
        with path.open("rb") as file:
            metadata, offsets = _header(file)
        architecture = metadata["general.architecture"]
    except (ValueError, KeyError, struct.error, OverflowError, MemoryError):
        raise EldonError(f"{path} is not a GGUF model, or it is damaged.") from None

    def field(name: str, default: Any, layer: int = 0) -> Any:
        value = metadata.get(f"{architecture}.{name}", default)
        return value[layer] if isinstance(value, list) else value

    per_token = {False: 0, True: 0}
    for layer in range(field("block_count", 0) - field("attention.shared_kv_layers", 0)):
        slides = field("attention.sliding_window_pattern", False, layer) is True
        heads = field("attention.head_count", 1, layer) or 1
        width = field("attention.key_length", field("embedding_length", 0) // heads)
        width = field("attention.key_length_swa", width) if slides else width
        per_token[slides] += 2 * _F16 * width * field("attention.head_count_kv", heads, layer)
    parts = path.parent.glob(path.name.replace("-00001-of-", "-?????-of-")) if "-00001-of-" in path.name else [path]
    size = sum(part.stat().st_size for part in parts)
    return Shape(
        architecture,
        size,
        field("context_length", 4096),
        per_token[False],
        per_token[True],
        field("attention.sliding_window", 0),
        _extent(offsets, "per_layer_token_embd.weight"),
    )


def _extent(offsets: dict[str, int], tensor: str) -> int:
    start = offsets.get(tensor)
    return 0 if start is None else min((other for other in offsets.values() if other > start), default=start) - start


def _header(file: BinaryIO) -> tuple[dict[str, Any], dict[str, int]]:
    """Its fields, and where each tensor starts. The gguf package takes many seconds over Gemma's vocabulary."""

    def number(code: str) -> Any:
        return struct.unpack(f"<{code}", file.read(struct.calcsize(code)))[0]

    def value(kind: int) -> Any:
        if kind == _STRING:
            return file.read(number("Q")).decode(errors="replace")
        if kind != _ARRAY:
            return number(_FORMATS[kind])
        item, length = number("I"), number("Q")
        if item != _STRING:
            return list(struct.unpack(layout := f"<{length}{_FORMATS[item]}", file.read(struct.calcsize(layout))))
        for _ in range(length):
            file.seek(number("Q"), os.SEEK_CUR)
        return None

    def offset() -> int:
        file.seek(8 * number("I") + 4, os.SEEK_CUR)  # Past its dimensions and type.
        return int(number("Q"))

    if file.read(8)[:4] != b"GGUF":
        raise ValueError
    tensors = number("Q")
    fields = {value(_STRING): value(number("I")) for _ in range(number("Q"))}
    return fields, {value(_STRING): offset() for _ in range(tensors)}
