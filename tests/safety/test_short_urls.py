import pytest

from eldon.safety.urls import completed

PAGE = "https://a.test/x/y"


@pytest.mark.parametrize("base", ["", PAGE])
@pytest.mark.parametrize(
    ("written", "scheme"),
    [
        *((host, "https://") for host in ("bbc.co.uk", "heise.de/news", "example.com?q=1", "docs.rs#top")),
        *((host, "http://") for host in ("localhost:8000?x=1", "192.168.1.5/admin", "[::1]:80", "nas:5000")),
        *((url, "") for url in ("http://b.test", "about:blank", "file:///a.html")),
    ],
)
def test_a_host_is_never_joined_to_the_current_page(written, scheme, base):
    assert completed(written, base) == scheme + written


@pytest.mark.parametrize(
    "written", ["next", "next.html", "index.php/a?b=c.de", "v1.2/notes", "42", "a/b.com", "setup.py", "a.yaml"]
)
def test_anything_else_is_relative_to_the_page(written):
    assert completed(written, PAGE) == f"https://a.test/x/{written}"
