"""Recall by meaning and by exact words. A query is compared with every memory, so none is missed."""

import asyncio
import threading

import numpy as np

from eldon.core import hub
from eldon.core.errors import EldonError
from eldon.core.say import Say
from eldon.core.settings import Settings
from eldon.core.threads import in_thread
from eldon.store.memories import BLOCK, DIMENSIONS, Memories, Memory
from eldon.tools.memory.embedder import FILES, REPOSITORY, Embedder, Vector
from eldon.tools.memory.words import word_scores

UNRELATED = 0.1
"""A memory with a lower cosine, and none of the query's words, is not worth its tokens."""


class Index:
    """The embedder, and a copy of the vectors that follows what any process stores or forgets."""

    def __init__(self, settings: Settings) -> None:
        self.problem = ""
        """Why there is no embedder. Words still work, and new memories get their vectors later."""
        self._cache = settings.home.cache
        self._embedder: Embedder | None = None
        self._blocks: dict[int, Vector] = {}
        self._revisions: dict[int, int] = {}
        self._lock = threading.Lock()

    async def embed_new(self, memories: Memories, say: Say) -> None:
        """Give a vector to each memory that has none."""
        if self._embedder is None:
            try:
                self._embedder = await in_thread(Embedder, *await hub.fetch(self._cache, REPOSITORY, FILES, say))
            except EldonError as error:
                self.problem = f"Only exact words are matched until the embedder has downloaded. {error}"
                return
            self.problem = ""
        while batch := memories.without_vectors(BLOCK):
            await in_thread(_embed_all, self._embedder, memories, batch)

    async def recall(self, memories: Memories, query: str, limit: int, say: Say) -> list[Memory]:
        """The best matches first and, among equals, the newest."""
        if not memories.newest(1):
            return []
        await asyncio.gather(self.embed_new(memories, say), in_thread(self._current_blocks, memories))
        ids = await in_thread(self._best, memories, query, limit)
        return [memory for number in ids if (memory := memories.get(number))]

    def cosines(self, memories: Memories, vector: Vector) -> Vector:
        """By id."""
        blocks = self._current_blocks(memories)
        cosines = np.zeros((max(blocks, default=0) + 1, BLOCK), np.float32)
        for number, block in blocks.items():
            cosines[number] = np.vecdot(block, vector)  # `@` would wake a pool of threads for each block.
        return cosines.ravel()

    def _current_blocks(self, memories: Memories) -> dict[int, Vector]:
        with self._lock:
            revisions = memories.revisions()
            for number, revision in revisions.items():
                if self._revisions.get(number) != revision:
                    self._blocks[number] = np.frombuffer(memories.block(number), np.float32).reshape(BLOCK, DIMENSIONS)
            self._revisions = revisions
            return dict(self._blocks)

    def _best(self, memories: Memories, query: str, limit: int) -> list[int]:
        scores = word_scores(memories, query)
        if self._embedder:
            cosines = self.cosines(memories, self._embedder.embed(query))
            least = np.sort(cosines)[-limit:][0]
            nearest = np.flatnonzero(cosines >= max(least, UNRELATED))
            for number in {*scores, *nearest.tolist()}:
                # Another process may have stored it a moment ago, and not yet its vector.
                scores[number] = scores.get(number, 0) + (float(cosines[number]) if number < len(cosines) else 0)
        return sorted(scores, key=lambda number: (scores[number], number), reverse=True)[:limit]


def _embed_all(embedder: Embedder, memories: Memories, batch: list[Memory]) -> None:
    memories.set_vectors({memory.id: embedder.embed(memory.content).tobytes() for memory in batch})
