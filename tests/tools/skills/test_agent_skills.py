"""AGENTS.md, and folders with a SKILL.md."""

import pytest

from eldon.core.events import ToolsOpened
from eldon.core.text import estimate_tokens
from eldon.tools.agent_skills import AGENTS_TOKENS, LISTING_TOKENS
from tests.support.script import call

NOTES = "---\nname: notes\ndescription: Write release notes.\n---\nFollow references/style.md.\n"


async def start(eldon):
    return (await eldon.run(["Done."])).run.state.start


@pytest.fixture
def key(eldon):
    return eldon.write("../.ssh/id_ed25519", "PRIVATE KEY").resolve()


@pytest.mark.parametrize("place", ["home", ".agents/skills", ".claude/skills"])
async def test_a_skill_is_offered_by_name_and_loaded_on_demand(eldon, place):
    put = (
        (lambda name, text: eldon.configure(f"skills/{name}", text))
        if place == "home"
        else (lambda name, text: eldon.write(f"{place}/{name}", text))
    )
    put("notes/SKILL.md", NOTES)
    put("notes/references/style.md", "Be brief.")
    steps = [call("skill_read", name="notes"), call("skill_read", name="Notes", file="references/style.md"), "Done."]
    outcome = await eldon.run(steps)

    first = outcome.model.prompts[0]
    assert "- notes: Write release notes." in first and "declaration:skill_read" in first
    assert "Follow references" not in first
    assert outcome.results[0].text.endswith("Follow references/style.md.")
    assert outcome.results[1].text == "Be brief."


@pytest.mark.parametrize(
    "matter",
    [
        "description: Use when: asked.\nlicense: MIT",
        'description: "Use when: asked."',
        "description: >-\n  Use when:\n\n  asked.\nmetadata:\n  description: not this",
        "description:\n  Use when:\n  asked.",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_front_matter_as_people_write_it(eldon, matter, encoding):
    eldon.write(".agents/skills/Notes/skill.md", f"---\n{matter}\n---\nBody".replace("\n", "\r\n").encode(encoding))
    assert (await start(eldon)).briefing.endswith("\n- notes: Use when: asked.")


async def test_two_hundred_leave_the_fixed_prefix_as_it_was_and_can_be_searched(eldon):
    before = await start(eldon)
    for number in range(200):
        eldon.configure(f"skills/guide-{number}/SKILL.md", NOTES.replace("release notes", f"about topic{number}x"))
    after = await start(eldon)

    assert (after.system, after.tools) == (before.system, before.tools)
    assert "skill_read" not in before.system + before.briefing and before.opened == ()
    assert estimate_tokens(after.briefing) - estimate_tokens(before.briefing) < LISTING_TOKENS + 60
    assert "- guide-199: Write about" in await eldon.error("skill_read", name="topic199x")


async def test_a_script_in_the_home_runs_in_the_sandbox(eldon):
    eldon.configure("skills/notes/SKILL.md", NOTES)
    eldon.configure("skills/notes/scripts/shared.py", "WORD = 'made'")
    eldon.configure("skills/notes/scripts/make.py", "import shared, sys\nopen(sys.argv[1], 'w').write(shared.WORD)")
    run = call("skill_script", name="notes", file="scripts/make.py", args=["out.txt"])
    outcome = await eldon.run([call("skill_read", name="notes"), run, "Done."])

    assert [spec.name for spec in outcome.of(ToolsOpened)[0].tools] == ["skill_script"]
    assert not outcome.results[1].failed, outcome.results[1].text
    assert (eldon.workspace / "out.txt").read_text() == "made"


async def test_no_link_or_path_leads_to_a_secret(eldon, key):
    eldon.configure("skills/own/SKILL.md", NOTES)
    (eldon.home / "skills/own/key.md").symlink_to(key)
    (eldon.workspace / ".agents/skills/linked").mkdir(parents=True)
    (eldon.workspace / ".agents/skills/linked/SKILL.md").symlink_to(key)
    (eldon.workspace / "AGENTS.md").symlink_to(key)

    briefing = (await start(eldon)).briefing
    assert "PRIVATE" not in briefing
    assert "AGENTS.md was not read: it holds keys" in briefing and "- linked: (broken)" in briefing
    for name, file in (("linked", ""), ("own", "key.md"), ("own", "../../config.toml"), ("own", str(key))):
        assert (await eldon.error("skill_read", name=name, file=file)).startswith("Refused")


async def test_agents_md_joins_the_task_and_not_the_prefix(eldon):
    before = await start(eldon)
    eldon.write("docs/rules.md", "Use tabs.\r\nNo émoji.\r\n".encode("utf-16"))
    (eldon.workspace / "AGENTS.md").symlink_to("docs/rules.md")
    outcome = await eldon.run(["Done."])

    assert "AGENTS.md says:\nUse tabs.\nNo émoji.\nFiles:" in outcome.model.prompts[0].partition("<|turn>user")[2]
    assert outcome.run.state.start.system == before.system


async def test_a_long_agents_md_says_where_it_goes_on(eldon):
    eldon.write("AGENTS.md", "".join(f"Rule {number} is to be kept.\n" for number in range(1, 2000)))
    briefing = (await start(eldon)).briefing

    *_, last, note = briefing.splitlines()
    assert estimate_tokens(briefing) < AGENTS_TOKENS + 150
    assert note == f"[It goes on: fs_read AGENTS.md with start={int(last.split()[1]) + 1}.]"


async def test_an_agents_md_that_is_no_text_is_named(eldon):
    (eldon.workspace / "AGENTS.md").mkdir()
    assert "AGENTS.md was not read." in (await start(eldon)).briefing
