import asyncio
import json
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eldon.cli.invoke import open_database
from eldon.core.events import ApprovalAsked
from eldon.core.settings import Settings
from eldon.core.text import estimate_tokens
from eldon.store.memories import BLOCK, DIMENSIONS, Memories
from eldon.tools.memory import MAX_CHARACTERS, TOOLSET
from eldon.tools.memory.index import Index
from eldon.tools.memory.words import word_scores
from tests.support.harness import COMMAND
from tests.support.loopback import Answer, loopback
from tests.support.script import call

FACTS = [
    "The user is allergic to peanuts.",
    "The car is due for an oil change in March.",
    "Deploys go out on Tuesdays after the stand-up.",
    "Marta's daughter plays the cello.",
]


@pytest.fixture
def memories(eldon):
    with open_database(Settings.load()) as database:
        yield Memories(database)


def fill(memories, facts):
    return [memories.add(fact)[0] for fact in facts]


async def test_a_later_run_recalls_by_paraphrase_with_nothing_asked(eldon):
    first = await eldon.run([*(call("memory_store", content=fact, category="notes") for fact in FACTS), "Stored."])
    questions = ["which foods are dangerous for them", "vehicle maintenance", "when do we release software"]
    later = await eldon.run([*(call("memory_recall", query=query, n_results=1) for query in questions), "Recalled."])
    assert (first.status, later.status) == ("done", "done")
    assert [result.text.partition(", notes): ")[2] for result in later.results] == FACTS[:3]


async def test_an_identifier_beats_what_only_sounds_alike(eldon, memories):
    fill(memories, [f"The payment status of invoice INV-2026-{number:04} is overdue." for number in range(40)])
    fill(memories, ["Ask Omar about INV-2026-0777 before he leaves on holiday.", "Set RETRY_MAX_MS to 900 there."])
    expected = {
        "INV-2026-0031": "INV-2026-0031",
        "what is the payment status of invoice inv-2026-0777?": "Omar",
        "retry_max_ms": "900",
    }
    outcome = await eldon.run([*(call("memory_recall", query=query, n_results=1) for query in expected), "Done."])
    assert all(word in result.text for word, result in zip(expected.values(), outcome.results, strict=True))


async def test_a_duplicate_is_skipped(eldon):
    steps = [call("memory_store", content=text) for text in ("The café opens at 9.", " The cafe\u0301  opens at 9\n")]
    outcome = await eldon.run([*steps, "Done."])
    assert [result.text for result in outcome.results] == ["Stored as memory 1.", "Already stored, as memory 1."]


@pytest.mark.parametrize(
    "facts",
    [
        ("The port is 8080", "The port is 8081"),
        ("The password is Sunshine", "The password is sunshine"),
        ("Ana owes Ben 5", "Ben owes Ana 5"),
        ("The offset is -3", "The offset is 3"),
        ("Stage with git add .", "Stage with git add"),
    ],
)
def test_a_different_fact_is_never_a_duplicate(memories, facts):
    assert fill(memories, facts) == [1, 2]


def test_neighbours_are_exact_and_follow_another_connection(eldon, memories):
    vectors = np.random.default_rng(0).standard_normal((BLOCK + 50, DIMENSIONS), np.float32)
    ids, index = fill(memories, map(str, range(len(vectors)))), Index(Settings.load())
    memories.set_vectors(dict(zip(ids, map(np.ndarray.tobytes, vectors), strict=True)))
    assert np.allclose(index.cosines(memories, vectors[7])[ids], vectors @ vectors[7], atol=1e-3)
    with open_database(Settings.load()) as other:
        Memories(other).forget(ids[7])
    memories.set_vectors({ids[7]: vectors[7].tobytes()})  # As a process that was still embedding it would.
    assert index.cosines(memories, vectors[7])[ids[7]] == 0


async def test_a_forgotten_memory_leaves_no_trace_in_any_file(eldon, memories):
    [secret] = fill(memories, ["The safe opens with zqxwvjk."])
    fill(memories, [f"Filler {number} for the word index to merge." for number in range(60)])
    assert "zqxwvjk" in eldon.cli("memory", "search", "how to unlock the vault", "--limit", 1).stdout
    vector = memories.block(0)[secret * DIMENSIONS * 4 :][:64]

    def traces():
        everything = b"".join(path.read_bytes() for path in eldon.home.rglob("*") if path.is_file())
        return [b"qxwvjk" in everything, vector in everything]

    assert traces() == [True, True]
    assert eldon.cli("memory", "forget", secret).stdout == "Erased 1 memory.\n"
    assert traces() == [False, False]
    assert "safe" not in await eldon.call("memory_recall", query="The safe opens with zqxwvjk.")
    assert fill(memories, ["The safe opens with zqxwvjk."]) == [62]


async def test_the_model_erases_only_after_a_yes(eldon, memories):
    fill(memories, FACTS)
    parked = await eldon.attempt("memory_forget", id=2)
    assert parked.of(ApprovalAsked)[0].question.detail == FACTS[1]
    assert memories.get(2)
    await eldon.call("memory_forget", id=2, yes=True)
    assert "no memory 2" in await eldon.error("memory_forget", id=2)
    assert "no memory" in await eldon.error("memory_forget", id=1 << 63)


async def test_several_processes_lose_and_double_nothing(eldon, memories):
    texts = ["Everyone stores this.", "Everyone stores this.", *FACTS[:2]]
    commands = [[*COMMAND, "call", "memory_store", json.dumps({"content": text})] for text in texts]
    processes = [await asyncio.create_subprocess_exec(*command, stdout=subprocess.DEVNULL) for command in commands]
    assert [await process.wait() for process in processes] == [0] * len(texts)
    assert sorted(memory.content for memory in memories.newest()) == sorted(set(texts))
    assert not memories.without_vectors(1)


async def test_without_the_embedder_words_work_and_meaning_catches_up_offline(eldon, monkeypatch, tmp_path):
    await eldon.call("memory_store", content=FACTS[0])
    with loopback(lambda request: Answer(status=503)) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        with monkeypatch.context() as empty:
            empty.setenv("ELDON_CACHE", str(tmp_path / "cache"))
            await eldon.call("memory_store", content=FACTS[1])
            found = await eldon.call("memory_recall", query="oil changes")
            assert FACTS[1] in found and "Only exact words" in found
        hub.seen.clear()
        assert (await eldon.call("memory_recall", query="vehicle maintenance", n_results=1)).endswith(FACTS[1])
        assert not hub.seen


async def test_a_listing_fits_and_says_how_many_there_are(eldon, memories):
    assert await eldon.call("memory_list") == "Nothing is remembered yet."
    assert await eldon.call("memory_recall", query="anything") == "No memory matches."
    fill(memories, [f"Fact {number}: " + "word " * 50 for number in range(300)])
    outcome = await eldon.run([call("memory_list", limit=10**30), call("memory_list", limit=0), "Done."])
    for result in outcome.results:
        assert result.text.startswith("300 (") and "of 300 memories" in result.text
        assert estimate_tokens(result.text) <= 8192 // 6


async def test_bad_input_says_what_to_do(eldon):
    assert "empty" in await eldon.error("memory_store", content=" \n")
    assert "20,000" in await eldon.error("memory_store", content="x" * (MAX_CHARACTERS + 1))
    assert "memory_list" in await eldon.error("memory_recall", query="")


def test_a_query_is_never_read_as_search_syntax(memories):
    fill(memories, ["needle"])

    @settings(max_examples=100)
    @given(st.lists(st.sampled_from(['"', "*", "NOT", "NEAR(", "content:", "^", "-", "_", "\0"]) | st.text(max_size=3)))
    def check(pieces):
        assert word_scores(memories, " ".join(["needle", *pieces]))[1] > 0

    check()


def test_the_command_lists_exports_and_refuses_a_wrong_id(eldon, memories):
    memories.add("Zoë prefers tea", "drinks")
    fill(memories, FACTS)
    assert eldon.cli("memory", "list", "--limit", 1).stdout.endswith(f"{FACTS[-1]}\n")
    refused = eldon.cli("memory", "forget", 1, 99)
    assert refused.returncode == 1 and "no memory 99" in refused.stderr
    exported = eldon.cli_json("memory", "export")
    assert [(record["content"], record["category"]) for record in exported][-1] == ("Zoë prefers tea", "drinks")
    assert len(exported) == 5


def test_cues_are_precise():
    assert TOOLSET.called_for("Remember that I live in Graz")
    assert not TOOLSET.called_for("Fix the memory leak, and remember to run the tests")
