"""A llama-server that answers at once, so that what is timed is ELDON's own; and `eldon serve` in front of one."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import psutil

from eldon.core.messages import Call
from eldon.model.gemma4.tokens import SPELLING, Token
from tests.support.loopback import Seen, Site, loopback
from tests.support.script import native

_TIMINGS = {"prompt_n": 1, "cache_n": 0, "predicted_n": 1, "prompt_ms": 1, "predicted_ms": 1}
_MARKERS = {spelling: token for token, spelling in SPELLING.items()}
_ANY_WORD = 1000


def stand_in(choose: Callable[[bytes], Call | str]) -> AbstractContextManager[Site]:
    """`choose` gets a request's body, and gives the reply."""

    def respond(seen: Seen) -> Any:
        if seen.path != "/completion":
            props = {"total_slots": 2, "default_generation_settings": {"n_ctx": 131_072}}
            return {"/props": props, "/tokenize": {"tokens": list(SPELLING)}}.get(seen.path, {"prompt": ""})
        if b'"stream":false' in seen.body[-300:]:
            return {"tokens": [4242], "timings": _TIMINGS}
        reply = said if isinstance(said := choose(seen.body), str) else native(said)
        pieces = filter(None, re.split(f"({'|'.join(map(re.escape, _MARKERS))})", reply + SPELLING[Token.TURN_END]))
        events: list[dict[str, Any]] = [
            {
                "content": "" if piece in _MARKERS else piece,
                "tokens": [_MARKERS.get(piece, _ANY_WORD)],
                "tokens_predicted": count,
            }
            for count, piece in enumerate(pieces, 1)
        ]
        events.append({"stop": True, "stop_type": "eos", "timings": _TIMINGS})
        return "".join(f"data: {json.dumps(event)}\n\n" for event in events)

    return loopback(respond)


@contextmanager
def eldon_serve(backend: str, folder: Path) -> Iterator[tuple[str, psutil.Process]]:
    """Its workspace is `folder`, and its home lies beside that."""
    command = [sys.executable, "-m", "eldon", "serve", "--port", "0", "--backend", backend]
    environment = os.environ | {"ELDON_HOME": str(folder.parent / "home")}
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr is not None
            yield process.stderr.readline().split()[1].removesuffix("/v1"), psutil.Process(process.pid)
        finally:
            process.terminate()
