import ddgs.engines
import pytest

from tests.tools.web.offline import lookups, serve  # noqa: F401


@pytest.fixture(autouse=True)
def _no_search_engines(monkeypatch):
    """ddgs has a native HTTP client, which `lookups` can't hold back."""
    for category in ddgs.engines.ENGINES:
        monkeypatch.setitem(ddgs.engines.ENGINES, category, None)
