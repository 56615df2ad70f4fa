"""Memory beside ChromaDB, with the same embedder: what is recalled, and how soon.

    python -m venv /tmp/chroma && /tmp/chroma/bin/pip install chromadb
    python -m benchmarks.memory /tmp/chroma/bin/python

Without the argument only ELDON is measured. The facts, the queries and which answers which are model-labelled.
Recall is scored on 2,000 memories that were really embedded. The rest of the 100,000 serve only for timing, and
their vectors are those 2,000 with noise added. Most facts follow one pattern, which is hard on ChromaDB's
approximate index, so "exact cosine alone" shows what a perfect index would give it.
"""

import asyncio
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from eldon.core import hub
from eldon.core.say import say_nothing
from eldon.core.settings import Settings
from eldon.store.database import Database
from eldon.store.memories import DIMENSIONS, Memories
from eldon.tools.memory import embedder
from eldon.tools.memory.index import Index

REAL, LARGE, STARTS = 2_000, 100_000, 5

PARAPHRASES = {
    "what food could make me ill": "The user is allergic to shellfish.",
    "when is the vehicle's next service": "The car needs an oil change in March.",
    "which day do we ship to production": "Deploys go out every Tuesday after the stand-up.",
    "what instrument is the child learning": "Marta's daughter takes cello lessons.",
    "where do I live": "The user's flat is in the old town of Graz.",
    "how do I like my coffee": "Espresso, no sugar, is the user's usual order.",
    "who fixes my teeth": "Dr Okafor is the family dentist.",
    "what is the pet called": "The dog's name is Biscuit.",
    "preferred code indentation": "Always use four spaces and never tabs in Python files.",
    "how are copies of my pictures kept safe": "Photos are backed up nightly to the NAS in the cellar.",
    "wedding anniversary date": "They got married on the ninth of June.",
    "airplane seating preference": "Book an aisle seat on flights.",
    "how much do I pay for housing": "The rent is 950 euros a month.",
    "who is my boss": "The user reports to Ingrid, the head of logistics.",
    "do I eat meat": "The user has been a vegetarian since university.",
    "where is the extra way to open the door": "A spare key is with the neighbour on the second floor.",
    "what medicine do I take": "One blood pressure tablet each morning with breakfast.",
    "which exercise do I do": "The user swims laps on Monday and Thursday evenings.",
    "when does my travel document run out": "The passport expires next October.",
    "when is trash picked up": "The bins are collected on Friday mornings.",
    "which tongue am I studying": "The user is learning Portuguese.",
    "best time to schedule calls": "No meetings before ten; afternoons are fine.",
    "why did the site go down": "The outage was caused by an expired TLS certificate.",
    "how should replies be written": "Keep answers short and skip the pleasantries.",
    "present idea for mum": "The user's mother would love a set of watercolour paints.",
    "how often do the flowers need a drink": "Water the orchids once a week.",
    "who does our taxes": "The accountant is Farid at the firm by the station.",
    "what footwear fits me": "The user's shoe size is 43.",
    "which novel am I in the middle of": "Currently reading Middlemarch, about halfway.",
    "what do we use to store data": "The backend runs on PostgreSQL with one read replica.",
}
NAMES = ["Ana", "Ben", "Chen", "Dara", "Eli", "Femi", "Gus", "Hana", "Ivo", "Jun", "Kai", "Lena"]
THINGS = ["printer", "router", "billing service", "warehouse", "newsletter", "garden shed", "mobile app", "boiler"]
STATES = ["is overdue", "was approved", "needs a second look", "was cancelled", "is waiting for parts"]
KINDS = {"Invoice": "INV-{:06}", "Ticket": "OPS-{}", "Order": "{:08}", "Commit": "{:06x}7", "Setting": "LIMIT_{}_MS"}

# Run by ChromaDB's own Python. It gets ELDON's embedder, which starts sooner than the one that it comes with.
CHROMA = """
import json, pathlib, runpy, sys
import chromadb, numpy
folder, job, *rest = sys.argv[1:]
client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
memories = client.get_or_create_collection("memories", embedding_function=None, metadata={"hnsw:space": "cosine"})
if job == "add":
    texts, vectors = json.load(sys.stdin), numpy.load(rest[0])
    for start in range(memories.count(), len(texts), 5000):
        part = slice(start, min(start + 5000, len(texts)))
        memories.add(list(map(str, range(len(texts))[part])), vectors[part], documents=texts[part])
else:
    embedder = runpy.run_path(rest[0])["Embedder"](*map(pathlib.Path, rest[1:]))
    found = [memories.query([embedder.embed(query)], n_results=5) for query in json.load(sys.stdin)]
    print(json.dumps([each["documents"][0] for each in found]))
"""


def corpus() -> tuple[list[str], dict[str, str]]:
    """The facts, and some queries by identifier with the fact that answers each."""
    chance, facts = random.Random(0), list(PARAPHRASES.values())
    queries: dict[str, str] = {}
    for number in chance.sample(range(1000, 900_000), LARGE - len(facts)):
        kind, pattern = chance.choice(list(KINDS.items()))
        name, thing, state = map(chance.choice, (NAMES, THINGS, STATES))
        facts.append(f"{kind} {pattern.format(number)}, from {name} about the {thing}, {state}.")
        if len(queries) < 60:
            asking = chance.choice(["{1}", "what happened to {0} {1}?"])
            queries[asking.format(kind.lower(), pattern.format(number))] = facts[-1]
    return facts, queries


def run(command: Sequence[object], given: object = None) -> str:
    words = list(map(str, command))
    return subprocess.run(words, input=json.dumps(given), stdout=subprocess.PIPE, text=True, check=True).stdout


def scored(found: Sequence[Sequence[str]], labels: dict[str, str]) -> str:
    pairs = list(zip(found, labels.values(), strict=True))
    first, among = (sum(right in texts[:depth] for texts, right in pairs) for depth in (1, 5))
    return f"first {first}/{len(pairs)}, in the top five {among}/{len(pairs)}"


def time_starts(commands: dict[str, list[object]], query: str) -> None:
    """In turns, so that a busy moment falls on both."""
    seconds: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
    for name in list(commands) * STARTS:
        began, used = time.perf_counter(), sum(os.times()[2:4])
        run(commands[name], [query])
        seconds[name].append((time.perf_counter() - began, sum(os.times()[2:4]) - used))
    for name, taken in seconds.items():
        wall, processor = np.median(taken, axis=0)
        print(f"  {name}, a whole process with one recall: median {wall:.2f} s ({processor:.2f} s of CPU)")


async def measure(folder: Path, memories: Memories, settings: Settings, chroma_python: str | None) -> None:
    files = await hub.fetch(settings.home.cache, embedder.REPOSITORY, embedder.FILES, say_nothing)
    facts, identifiers = corpus()
    embed = embedder.Embedder(*files).embed
    real = np.array(list(map(embed, facts[:REAL])))
    noise = np.random.default_rng(0).standard_normal((LARGE - REAL, DIMENSIONS), np.float32) / 50
    vectors = np.concatenate([real, np.resize(real, noise.shape) + noise])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    np.save(folder / "vectors.npy", vectors)

    query, index = next(iter(PARAPHRASES)), Index(settings)
    chroma = [chroma_python, "-c", CHROMA, folder / "chroma"]
    commands: dict[str, list[object]] = {
        "eldon memory search": [sys.executable, "-m", "eldon", "memory", "search", query],
        "eldon call": [sys.executable, "-m", "eldon", "call", "memory_recall", json.dumps({"query": query})],
    }
    if chroma_python:
        commands["ChromaDB"] = [*chroma, "query", embedder.__file__, *files]

    for size in (REAL, LARGE):
        print(f"{size:,} memories")
        memories.set_vectors({memories.add(facts[n])[0]: vectors[n].tobytes() for n in range(memories.count(), size)})
        if chroma_python:
            run([*chroma, "add", folder / "vectors.npy"], facts[:size])
        await index.recall(memories, query, 5, say_nothing)
        for kind, labels in {"paraphrase": PARAPHRASES, "identifier": identifiers}.items():
            found, taken = [], []
            for asked in labels:
                began = time.perf_counter()
                found.append([memory.content for memory in await index.recall(memories, asked, 5, say_nothing)])
                taken.append(1000 * (time.perf_counter() - began))
            print(f"  ELDON, a recall by {kind}: median {statistics.median(taken):.1f} ms, worst {max(taken):.1f} ms")
            if size == REAL:
                print(f"    ELDON: {scored(found, labels)}")
                nearest = [np.argsort(real @ -embed(asked))[:5] for asked in labels]
                print(f"    Exact cosine alone: {scored([[facts[n] for n in ids] for ids in nearest], labels)}")
                if chroma_python:
                    print(f"    ChromaDB: {scored(json.loads(run(commands['ChromaDB'], list(labels))), labels)}")
        time_starts(commands, query)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"ELDON_HOME": folder, "ANONYMIZED_TELEMETRY": "False"}
        settings = Settings.load()
        with closing(Database(settings.home.database)) as database:
            asyncio.run(measure(Path(folder), Memories(database), settings, next(iter(sys.argv[1:]), None)))


if __name__ == "__main__":
    main()
