"""Choosing llama-server's flags from the model and the memory that there is."""

from typing import NamedTuple

from eldon.model.local.devices import MIB, Device
from eldon.model.local.shape import Shape

CONTEXTS = (16_384, 12_288, 8192)
_WORKING_MEMORY = 700 * MIB
_MICRO_BATCH = 512
_MAX_PARKED = 2048 * MIB
NGRAM_SPECULATION = (
    *("--spec-type", "ngram-simple"),
    *("--spec-ngram-simple-size-n", "3", "--spec-ngram-simple-size-m", "3"),
)
"""Calls repeat paths and passages from the prompt, and three guesses are checked in one batch."""
_GEMMA_SAMPLING = ("--temp", "1.0", "--top-p", "0.95", "--top-k", "64", "--min-p", "0")


class Layout(NamedTuple):
    context: int
    slots: int
    """The second slot is for background work, which then leaves a conversation's cache alone."""
    swa_full: bool
    """Sliding layers keep every token, so a new task can reuse the prefix behind an old one."""

    def memory(self, shape: Shape) -> int:
        sliding = self.context if self.swa_full else min(self.context, shape.window + _MICRO_BATCH)
        cache = self.slots * (self.context * shape.global_bytes + sliding * shape.sliding_bytes)
        return shape.weights + cache + _WORKING_MEMORY


def layout_for(shape: Shape, available: int, context: int | None) -> Layout:
    """The best layout that fits, or else the smallest."""
    contexts = [context] if context else [min(size, shape.trained_context) for size in CONTEXTS]
    full = [True, False] if shape.sliding_bytes else [False]
    options = [Layout(size, 2, swa_full) for swa_full in full for size in contexts]
    return next((option for option in options if option.memory(shape) <= available), Layout(contexts[-1], 1, False))


def launch_flags(shape: Shape, device: Device | None, free_memory: int, context: int | None) -> list[str]:
    layout = layout_for(shape, device.free + shape.looked_up if device else free_memory, context)
    # An integrated GPU takes its memory from the same pool, so count the model against it either way.
    parked = min(max(free_memory - layout.memory(shape), 0) // 4, _MAX_PARKED)
    return [
        *("--ctx-size", str(layout.context * layout.slots), "--parallel", str(layout.slots)),
        *("--cache-ram", str(parked // MIB)),
        # With a device and no layer count, llama-server itself fits as many layers as there is room for.
        *(("--device", device.id) if device else ("--device", "none", "--gpu-layers", "0")),
        # Progress is reported, and a stop is noticed, only between batches.
        *(() if device else ("--batch-size", str(_MICRO_BATCH))),
        *(("--swa-full",) if layout.swa_full else ()),
        # Else a lone slot counts as a match for any prompt with the prefix, and its conversation is lost, not parked.
        *(("--slot-prompt-similarity", "0") if layout.slots == 1 else ()),
        *(_GEMMA_SAMPLING if shape.architecture == "gemma4" else ()),
    ]
