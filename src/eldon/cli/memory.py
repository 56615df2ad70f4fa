"""`eldon memory`: seeing, searching, exporting and erasing what ELDON remembers."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from datetime import UTC, datetime

from eldon.cli.invoke import Action, open_database, positive
from eldon.cli.main import add_shared_options
from eldon.cli.printing import output
from eldon.cli.terminal import Terminal
from eldon.core.errors import EldonError
from eldon.core.settings import Settings
from eldon.core.text import count, well_formed
from eldon.store.memories import Memories, Memory
from eldon.tools.memory import described


def memory(parser: ArgumentParser) -> Action:
    parser.set_defaults(verb=_list, limit=None, json=False)
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND")
    listing = verbs.add_parser("list", help="show the memories, newest first")
    listing.add_argument("--limit", type=positive, metavar="N", help="how many (default: all)")
    search = verbs.add_parser("search", help="find memories by meaning and exact words")
    search.add_argument("query", metavar="QUERY", nargs="+")
    search.add_argument("--limit", type=positive, default=10, metavar="N", help="how many (default: 10)")
    search.set_defaults(verb=_search)
    for verb in (listing, search):
        verb.add_argument("--json", action="store_true", help="print them as JSON")
    forget = verbs.add_parser("forget", help="erase memories for good")
    forget.add_argument("ids", metavar="ID", type=positive, nargs="+")
    forget.set_defaults(verb=_forget)
    verbs.add_parser("export", help="print every memory as JSON").set_defaults(json=True)
    for verb in verbs.choices.values():
        add_shared_options(verb)
    return _memory


async def _memory(arguments: Namespace, settings: Settings) -> int:
    with open_database(settings) as database:
        await arguments.verb(arguments, settings, Memories(database))
    return 0


async def _list(arguments: Namespace, settings: Settings, memories: Memories) -> None:
    _print(arguments, memories.newest(arguments.limit or -1), "Nothing is remembered yet.")


async def _search(arguments: Namespace, settings: Settings, memories: Memories) -> None:
    from eldon.tools.memory.index import Index

    index, terminal = Index(settings), Terminal()
    found = await index.recall(memories, well_formed(" ".join(arguments.query)), arguments.limit, terminal.say)
    if index.problem:
        terminal.say(index.problem)
    _print(arguments, found, "No memory matches.")


async def _forget(arguments: Namespace, settings: Settings, memories: Memories) -> None:
    ids = set(arguments.ids)
    if unknown := [number for number in ids if not memories.get(number)]:
        raise EldonError(f"There is no memory {min(unknown)}, so none was erased. `eldon memory list` gives their ids.")
    memories.forget(*ids)
    print(f"Erased {count(len(ids), 'memory', 'memories')}.")


def _print(arguments: Namespace, found: Sequence[Memory], if_none: str) -> None:
    if arguments.json:
        records = [
            memory._asdict() | {"created": datetime.fromtimestamp(memory.created, UTC).isoformat(timespec="seconds")}
            for memory in found
        ]
        output(json.dumps(records, indent=1, ensure_ascii=False))
    else:
        output("\n".join(map(described, found)) or if_none)
