"""Which n-gram speculation suits an agent's transcripts: python -m benchmarks.speculation MODEL.gguf EVAL_FOLDER

The folder holds attempts that `eldon eval` made with that model. First every setting is played against all their
replies, at the cost that batches of each size are measured to have. Then ELDON's own setting and none are run for real,
on every sixth run and on prose.
"""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path

import httpx2

from eldon.agent.replay import prompts_of
from eldon.cli.printing import table
from eldon.core.events import Replied
from eldon.model.completion import flattened
from eldon.model.local.flags import NGRAM_SPECULATION
from eldon.store.database import Database
from eldon.store.journal import Journal
from tests.support import lab

MATCHES, DRAFTS = (2, 3, 4, 6), (3, 4, 7, 11, 15)
PROSE = "Explain, in two paragraphs, why bread goes stale and how to slow that down."

Step = tuple[list[int], list[int]]
"""A prompt, and its reply."""


def post(url: str, path: str, **body: object) -> dict:
    return httpx2.post(url + path, json=body, timeout=900, verify=False).json()


def runs_in(folder: Path, url: str) -> Iterator[list[Step]]:
    def tokens(content: list) -> list[int]:
        return post(url, "/tokenize", content=content)["tokens"]

    for path in sorted(folder.glob("*/home/eldon.db")):
        with closing(Database(path)) as database:
            journal = Journal(database)
            for run in journal.runs(origin="run"):
                replies = [event.reply for event in journal.events(run.id) if isinstance(event, Replied)]
                steps = zip(prompts_of(journal, run.id), replies, strict=False)
                yield [(tokens(flattened(prompt)), tokens(list(reply.tokens))) for prompt, reply in steps]


def batches(step: Step, match: int, draft: int) -> Iterator[int]:
    """The size of each batch, when a draft is what followed the last `match` tokens the time before."""
    history, end = step[0] + step[1], len(step[0]) + 1
    while end <= len(history):
        key = history[end - match : end]
        found = next((at for at in range(end - 2, match, -1) if history[at - match : at] == key), end)
        guess = history[found : min(found + draft, end - 1)]
        guess = guess if len(guess) >= match else []
        yield 1 + len(guess)
        end += 1 + next((n for n, token in enumerate(guess) if history[end + n : end + n + 1] != [token]), len(guess))


def batch_costs(url: str, prompt: list[int]) -> dict[int, float]:
    def cost(size: int, token: int) -> float:
        return post(url, "/completion", prompt=prompt + [token] * size, n_predict=1)["timings"]["prompt_ms"]

    return {size: min(cost(size, 300 + 3 * size + turn) for turn in range(3)) for size in range(1, max(DRAFTS) + 2)}


def speed(url: str, steps: list[tuple[list[int] | str, int]]) -> float:
    timings = [post(url, "/completion", prompt=text, n_predict=most, temperature=0)["timings"] for text, most in steps]
    return 1000 * sum(each["predicted_n"] for each in timings) / sum(each["predicted_ms"] for each in timings)


def main(model: str, folder: str) -> None:
    with tempfile.TemporaryDirectory() as kept:
        flags = ("--threads", "-1", "--ctx-size", "8192", "--parallel", "1", "--slot-save-path", kept)
        real = [("SPECULATION", "AGENT, TOKENS/S", "PROSE, TOKENS/S")]
        for speculation in ((), NGRAM_SPECULATION):
            with lab.serving(lab.llama_server(), model, *flags, *speculation) as url:
                if not speculation:
                    runs = list(runs_in(Path(folder), url))
                    show_grid([step for run in runs for step in run], batch_costs(url, runs[0][0][0]))
                post(url, f"/slots/0?action={'restore' if speculation else 'save'}", filename="prefix")
                agent = speed(url, [(prompt, len(reply) + 1) for run in runs[::6] for prompt, reply in run])
                question = post(url, "/apply-template", messages=[{"role": "user", "content": PROSE}])["prompt"]
                real.append((" ".join(speculation) or "none", f"{agent:.1f}", f"{speed(url, [(question, 200)]):.1f}"))
    table(real)


def show_grid(steps: list[Step], costs: dict[int, float]) -> None:
    plain = costs[1] * sum(len(reply) for _, reply in steps)
    gains = {
        (match, draft): plain / sum(costs[size] for step in steps for size in batches(step, match, draft))
        for match, draft in product(MATCHES, DRAFTS)
    }
    print(f"Times as fast as without, over {len(steps)} replies:")
    rows = [(str(match), *(f"{gains[match, draft]:.2f}" for draft in DRAFTS)) for match in MATCHES]
    table([("MATCH \\ DRAFT", *map(str, DRAFTS)), *rows])


if __name__ == "__main__":
    main(*sys.argv[1:])
