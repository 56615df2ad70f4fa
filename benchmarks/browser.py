"""The browser: how many tokens a page's view takes, and how long each call does.

    python -m benchmarks.browser

The pages are made here, in four common shapes, each inside the same menu and footer.
"""

import asyncio
import os
import tempfile
import time

from eldon.app import open_runtime
from eldon.core.say import say_nothing
from eldon.core.settings import Settings
from eldon.core.text import estimate_tokens
from tests.support.loopback import loopback

FIELDS = ["Name", "Email", "Phone", "Street", "Town", "Postcode", "Company", "Reference"]
BODIES = {
    "/login": "<label>User <input></label><label>Password <input type=password></label><button>Log in</button>",
    "/form": "".join(f"<p><label>{name} <input required></label>" for name in FIELDS)
    + f"<select name=Country>{''.join(f'<option>Country {n}' for n in range(200))}</select><button>Send</button>",
    "/results": "".join(f"<h3><a href=/{n}>Walking boots, model {n}</a></h3><p>In stock, {n}9.90" for n in range(20)),
    "/article": "<p>The tide turns twice a day, and the <a href=/f>ferry</a> keeps to it in all weathers." * 2000,
}


def page(path: str) -> str:
    menu, footer = ("".join(f"<li><a href=/{n}>{word} {n}</a>" for n in range(12)) for word in ("Section", "About"))
    return f"<title>{path}</title><nav>{menu}</nav><main>{BODIES.get(path, '')}</main><footer>{footer}</footer>"


async def measure(url: str) -> None:
    async with open_runtime(Settings.load(), say_nothing) as runtime:

        async def timed(label: str, tool: str, **arguments: str) -> str:
            began = time.perf_counter()
            ended = await runtime.call(tool, dict(arguments)).drive()
            assert ended.status == "done", ended.answer
            print(f"{label:<16}{time.perf_counter() - began:6.2f} s{estimate_tokens(ended.answer):6} tokens")
            return ended.answer

        session = (await timed("start", "browser_open", url=url)).split()[1]
        for path in BODIES:
            await timed(f"go to {path}", "browser_nav", session_id=session, url=path)
            if path == "/form":
                await timed("  type", "browser_act", session_id=session, action="type", target="Town", value="Graz")
        await timed("close", "browser_close", session_id=session)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, loopback(lambda request: page(request.path)) as site:
        os.environ["ELDON_HOME"] = home
        asyncio.run(measure(site.url))
