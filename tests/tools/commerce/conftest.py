from tests.tools.web.offline import lookups, serve  # noqa: F401
