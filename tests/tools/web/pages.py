"""Pages for the tests to serve."""

from tests.support.loopback import Answer

_FILLER = "The keepers wrote down the wind, the tide and every ship that passed, each night for a century."


def article(title, *paragraphs):
    body = "".join(f"<p>{text}</p>" for text in (*paragraphs, *(f"{_FILLER} ({n})" for n in range(6))))
    return (
        f"<!doctype html><html><head><title>{title} | Coast News</title><script>track()</script></head><body>"
        '<nav><a href="/">Front page</a> <a href="/shop">Shop</a></nav>'
        f"<article><h1>{title}</h1>{body}</article><footer>All rights reserved</footer></body></html>"
    )


def redirect(url, status=302, **headers):
    return Answer(status=status, headers={"Location": url, **headers})


def named(site, host):
    return site.url.replace("127.0.0.1", host)
