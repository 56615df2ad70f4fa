from contextlib import AsyncExitStack

import pytest

from tests.server.served import served


@pytest.fixture
async def serve(eldon):
    """`await serve(steps)` is the API on a scripted model; `await serve(backend=url)`, on a server."""
    async with AsyncExitStack() as stack:
        yield lambda *args, **options: stack.enter_async_context(served(eldon, *args, **options))
