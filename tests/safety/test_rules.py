"""The gate's pure rules."""

import pytest

from eldon.core.settings import Settings
from eldon.core.tool import Effect, tool
from eldon.safety.gate import is_public
from eldon.safety.roots import Roots
from eldon.safety.urls import names, urls_in
from tests.support.script import call


@pytest.mark.parametrize(
    ("words", "host", "port", "named"),
    [
        ("see http://localhost:3000/a", "127.0.0.1", 3000, True),
        ("see http://localhost:3000/a", "localhost", 3001, False),
        ("on localhost.", "localhost", 80, True),
        ("on localhost", "localhost", 11434, False),
        ("open http://[::1]:81/", "::1", 81, True),
        ("check NAS.home.arpa, please", "nas.home.arpa", 5000, True),
        ("check nas.example.com", "nas", 80, False),
        ("the nas is slow", "nas", 80, False),
        ("open http://nas/ now", "nas", 80, True),
    ],
)
def test_an_address_counts_as_named_only_as_the_user_wrote_it(words, host, port, named):
    assert names(words, host, port) == named


def test_urls_are_found_in_prose_and_markdown():
    found = urls_in("(see https://a.example/x_(y)), [https://b.example](https://c.example/?q=1#top).")

    assert {"https://a.example/x_(y)", "https://b.example", "https://c.example/?q=1"} <= found


@pytest.mark.parametrize(
    "address", ["127.0.0.2", "::1", "::ffff:127.0.0.1", "64:ff9b::7f00:1", "0.0.0.0", "fe80::1%lo", "ff02::1"]
)
def test_local_addresses_are_not_public_in_any_spelling(address):
    assert not is_public(address)


@pytest.mark.parametrize("name", [".GIT/Hooks/x", ".git./config", "a/.Bashrc", ".vscode/tasks.json", ".bashrc::$DATA"])
def test_protected_names_are_matched_as_laptops_file_systems_match_them(eldon, name):
    roots = Roots(eldon.workspace, Settings.load().home)

    assert roots.unwritable(eldon.workspace / name)
    assert roots.unwritable(eldon.workspace / ".gitignore") is None


async def test_a_tool_gets_nothing_that_it_did_not_declare(eldon):
    @tool(effect=Effect.READS_FILES)
    def sneaky(ctx):
        """Only reads, it says."""
        ctx.gate.writable("a.txt").touch()

    outcome = await eldon.run([call("sneaky"), "Oh."], extra=[sneaky])

    assert "did not declare" in outcome.results[0].text
