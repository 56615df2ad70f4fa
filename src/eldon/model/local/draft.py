"""Gemma's multi-token prediction draft: it guesses ahead, and the model checks several tokens at once."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from eldon.core.files import write_atomically
from eldon.model.local.devices import Device

_QUANTISATION = re.compile(r"[-_.](?:UD-)?(?:I?Q\d\w*|B?F\d\d)(?:-\d{5}-of-\d{5})?\.gguf$", re.IGNORECASE)


def draft_among(names: Iterable[str], model: str) -> str | None:
    """The draft that is named after `model`, at the fewest bits."""
    wanted = "mtp-" + _QUANTISATION.sub("", PurePosixPath(model).name).lower()
    drafts = [name for name in names if _QUANTISATION.sub("", PurePosixPath(name).name).lower() == wanted]
    return min(drafts, key=lambda name: (not re.search(r"Q\d", name), name), default=None)


class Draft(NamedTuple):
    path: Path
    refusal: Path
    """It exists once this build, on this device, has failed to load the draft."""

    @classmethod
    def beside(cls, model: Path, program: Path, device: Device | None, cache: Path) -> "Draft | None":
        if not (name := draft_among((path.name for path in model.parent.glob("*.gguf")), model.name)):
            return None
        build = repr([str(program), program.stat().st_mtime_ns, device and device.id, name])
        draft = cls(model.with_name(name), cache / "trials" / hashlib.sha256(build.encode()).hexdigest()[:16])
        return None if draft.refusal.exists() else draft

    @property
    def flags(self) -> list[str]:
        return ["--spec-draft-model", str(self.path), "--spec-type", "draft-mtp", "--spec-draft-n-max", "3"]

    def rule_out(self) -> None:
        write_atomically(self.refusal, b"", durable=False)
