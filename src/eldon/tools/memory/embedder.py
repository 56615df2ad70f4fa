"""Turning text into a vector of its meaning, with MiniLM on ONNX Runtime."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
FILES = ["onnx/model.onnx", "tokenizer.json"]
MAX_TOKENS = 256
_PROVIDERS = ["CPUExecutionProvider"]

Vector = NDArray[np.float32]


class Embedder:
    def __init__(self, model: Path, tokenizer: Path) -> None:
        self._session = _load(model)
        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()

    def embed(self, text: str) -> Vector:
        """Of length 1, so that a dot product is a cosine."""
        ids = np.array([self._tokenizer.encode(text, padding=None, truncation=Truncation(MAX_TOKENS)).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: Vector = self._session.run(None, inputs)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)


def _load(model: Path) -> Any:
    """From a copy that is optimised once and then mapped into memory, which loads in a fraction of the time."""
    # ONNX Runtime reports its use to Microsoft, unless this is set before it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort  # type: ignore[import-untyped]

    prepared = model.with_name(f"prepared-{ort.__version__}")
    if not prepared.exists():
        with tempfile.TemporaryDirectory(dir=model.parent) as draft:
            options = ort.SessionOptions()
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED  # Fits any processor.
            options.optimized_model_filepath = os.path.join(draft, model.name)
            options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
            ort.InferenceSession(model, options, providers=_PROVIDERS)
            with suppress(OSError):  # Another process was first.
                os.rename(draft, prepared)
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.disable_prepacking", "1")
    # One thread is enough for a sentence, and a pool would spin on the cores that llama-server needs.
    options.intra_op_num_threads = 1
    return ort.InferenceSession(prepared / model.name, options, providers=_PROVIDERS)
