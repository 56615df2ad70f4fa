"""Telling whether a file has changed, without reading it where that can be avoided."""

import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

import msgspec

from eldon.safety.sandbox.survey import SETTLING_NS
from eldon.safety.undo.versions import stamp_of
from eldon.tools.documents.document import contents, digest_of

# On Windows, an edit that keeps the size and puts the time back leaves no trace.
_CHANGES_ARE_STAMPED = sys.platform != "win32"


class Sighting(NamedTuple):
    digest: str
    stamp: bytes
    """Any later change to the file changes it. Empty where that isn't sure."""


def sighted(file: Path, last: Sighting | None = None) -> Sighting:
    status = stamp_of(os.stat(file))
    # A second write within one tick of the file system's clock could leave the same stamp.
    is_settled = _CHANGES_ARE_STAMPED and status.changed < time.time_ns() - SETTLING_NS
    stamp = msgspec.json.encode(status) if is_settled else b""
    return last if last and stamp and stamp == last.stamp else Sighting(digest_of(file, contents(file)), stamp)
