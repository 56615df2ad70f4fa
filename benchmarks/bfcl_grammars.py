"""Whether llama-server loads the grammar for every tool schema in the Berkeley Function Calling Leaderboard.

Each schema goes through the API's own request parsing, in both grammars. The data is fetched as the
bfcl-eval wheel, which is not installed. ELDON_LLAMA_EXE picks the llama-server.
Run it from the project's root: python -m benchmarks.bfcl_grammars
"""

import asyncio
import json
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.bfcl_data import wheel, with_json_types
from eldon.core.messages import Dialect, Profile, ToolSpec
from eldon.model.client import Address, Client
from eldon.model.completion import CompletionModel
from eldon.model.gemma4.tokens import Token
from eldon.model.protocol import BackendError, Request
from eldon.server.request import parse
from eldon.server.tasks import task_for
from tests.support import lab

BATCH = 32


def functions(path: Path) -> Iterator[dict[str, Any]]:
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            lines = archive.read(name).splitlines() if "/data/" in name and name.endswith(".json") else []
            if lines and lines[0].rstrip().endswith(b"}"):  # The others are indexes, not JSON Lines.
                for record in map(json.loads, filter(bytes.strip, lines)):
                    listed = [record] if "parameters" in record else record.get("function") or []
                    yield from [listed] if isinstance(listed, dict) else listed


def spec_of(number: int, function: dict[str, Any]) -> ToolSpec:
    # Many share a name, and a request can't.
    tool = {"type": "function", "function": function | {"name": f"{function['name']}_{number}"}}
    task = task_for(parse({"messages": [{"role": "user", "content": "Hi"}], "tools": [tool]}), 1)
    assert task.client_tools is not None
    return task.client_tools.specs[0]


async def failures(url: str, dialect: Dialect, specs: list[ToolSpec]) -> list[str]:
    model = CompletionModel(Client(Address(url)), Profile(dialect, "tiny", 2048), 1)
    found = []
    for start in range(0, len(specs), BATCH):
        batch = tuple(specs[start : start + BATCH])
        try:
            await model.prove_grammar(Request([[Token.BOS.value, Token.TURN.value]], 1, batch, own_tools=False))
        except BackendError as error:
            found.append(str(error))
    await model.close()
    return found


def main() -> None:
    path = wheel()
    written = list({json.dumps([it["name"], it["parameters"]]): it for it in functions(path)}.values())
    print(f"{path.name}: {len(written):,} distinct tools")
    failed = False
    with lab.serving(lab.llama_server(), lab.tiny_gemma(), "--ctx-size", "2048", "--parallel", "1") as url:
        for form, tools in (("as written", written), ("with JSON's types", map(with_json_types, written))):
            specs = [spec_of(number, function) for number, function in enumerate(tools)]
            for dialect in ("gemma4", "tagged"):
                found = asyncio.run(failures(url, dialect, specs))
                print(f"  {dialect}, {form}:", "\n    ".join(found) or "all load", flush=True)
                failed |= bool(found)
    sys.exit(failed)


if __name__ == "__main__":
    main()
