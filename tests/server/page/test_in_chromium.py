"""The page, as its user meets it. Any script error or breach of its policy fails a test."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect

from eldon.core.events import TextDelta, ThoughtDelta
from eldon.core.messages import Reply
from eldon.core.task import Task
from eldon.store.memories import Memories
from tests.goals.scripts import plan, writes
from tests.server.served import HeldModel, served
from tests.support.loopback import loopback
from tests.support.script import call

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=30_000)

ASKING = call("shell", cmd="sh -c 'echo ran > ran.txt'")


@pytest.fixture
def visit(eldon, chromium):
    @asynccontextmanager
    async def visiting(steps, place="", window=None, **options):
        async with served(eldon, steps, **options) as server, await chromium.new_context(**window or {}) as context:
            page, faults = await context.new_page(), []
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
            await page.goto(f"{server.url}/#/{place}")
            yield page, server
            assert faults == []

    return visiting


async def say(page, text):
    await page.get_by_label("Message").fill(text)
    await page.keyboard.press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def test_a_conversation_is_shown_in_blocks_undone_and_found_again(eldon, visit):
    file = eldon.write("a.txt", "one\n")
    edit = Reply(thought="Swap the word.", calls=(call("fs_edit", path="a.txt", old="one", new="two"),))
    async with visit([edit, "**Done**: see https://example.org/a.", "You did."]) as (page, server):
        await say(page, "Make it two.")

        await expect(page.locator(".answer strong")).to_have_text("Done")
        await expect(page.locator(".answer a")).to_have_attribute("href", "https://example.org/a")
        await expect(page.locator(".thought").first).to_contain_text("Swap the word.")
        await expect(page.locator(".call.finished")).to_contain_text("Edited a.txt at line 1.")
        await button(page, "Undo").click()
        await expect(button(page, "Redo")).to_be_visible()
        assert file.read_text() == "one\n"

        await say(page, "Did I undo it?")
        await expect(page.locator(".answer")).to_have_count(2)
        assert "Make it two." in server.model.prompts[-1] and "undid the changes to a.txt" in server.model.prompts[-1]

        await page.get_by_role("link", name="New chat").click()
        await expect(page.locator(".task")).to_have_count(0)
        await page.get_by_label("Conversations").get_by_role("link", name="Make it two.").click()
        await expect(page.locator(".task")).to_have_text(["Make it two.", "Did I undo it?"])


async def test_a_second_tab_follows_the_conversation_and_a_draft_outlasts_a_reload(visit):
    async with visit(["One.", "Two."]) as (page, _):
        await say(page, "First.")
        await expect(page.locator(".answer")).to_have_count(1)
        await (other := await page.context.new_page()).goto(page.url)
        await expect(other.locator(".answer")).to_have_count(1)
        await say(other, "Second.")

        await expect(page.locator(".answer")).to_have_text(["One.", "Two."])
        await page.get_by_label("Message").fill("Unsent")
        await page.reload()
        await expect(page.get_by_label("Message")).to_have_value("Unsent")


async def test_a_reply_streams_outlives_a_reload_and_can_be_stopped_and_resumed(visit):
    class Slow(HeldModel):
        async def generate(self, request, listen):
            listen(ThoughtDelta("Let me see."))
            listen(TextDelta("Half *an*"))
            return await super().generate(request, listen)

    async with visit(model := Slow(["All of it."])) as (page, _):
        await say(page, "Go.")
        await expect(page.locator(".writing em")).to_have_text("an")
        await page.reload()
        await expect(page.locator(".thought")).to_contain_text("Let me see.")

        await button(page, "Stop").click()
        await expect(page.locator(".ending")).to_have_text("Stopped")
        assert model.abandoned == 1
        model.go.set()
        await button(page, "Resume").click()
        await expect(page.locator(".answer")).to_have_text("All of it.")


@pytest.mark.parametrize(("choice", "runs"), [("Allow once", True), ("Decline", False)])
async def test_a_run_that_was_parked_elsewhere_is_found_and_answered(eldon, visit, choice, runs):
    async with visit([ASKING, "Over."], "runs") as (page, server):
        await expect(page.get_by_text("No runs yet")).to_be_visible()
        await (await server.runtime.start(Task("From the terminal."))).drive()

        await expect(page.locator("#parked")).to_have_text("1 waiting")
        await page.get_by_text("From the terminal.").click()
        await expect(page.get_by_label("Approval")).to_contain_text(ASKING.arguments["cmd"])
        await button(page, choice).click()

        await expect(page.locator(".answer")).to_have_text("Over.")
        await expect(page.locator("#parked")).to_be_hidden()
        assert (eldon.workspace / "ran.txt").exists() == runs


async def test_what_a_model_or_a_file_says_stays_text(eldon, visit):
    with loopback(lambda seen: "") as outside:
        markup = f"<img src={outside.url}/1 onerror=document.title='x'><script>document.title='x'</script>"
        eldon.write("page.html", markup)
        answer = f"{markup}\n\n![pixel]({outside.url}/2) [run](javascript:document.title='x') [here](/page/state)"
        async with visit([call("fs_read", path="page.html"), answer]) as (page, server):
            await say(page, markup)
            await expect(page.locator(".answer")).to_contain_text(markup)
            await page.locator(".call summary").last.click()

            assert await page.locator("main img, main script").count() == 0
            links = await page.locator(".answer a").evaluate_all("links => links.map(link => link.href)")
            assert all(link.startswith(outside.url) for link in links) and links
            assert (await page.title(), outside.seen) == ("Chat · ELDON", [])
            assert "default-src 'none'" in (await server.http.get("/")).headers["content-security-policy"]


async def test_it_asks_for_the_key_and_a_file_is_attached_on_a_phone(eldon, visit):
    eldon.write("attachments/my_list.txt", "older")
    phone = {"viewport": {"width": 360, "height": 700}}
    async with visit(["Pears."], window=phone, settings={"api_key": "secret"}) as (page, server):
        for key in ("wrong", "secret"):
            await page.get_by_label("API key").fill(key)
            await page.keyboard.press("Enter")
            await expect(page.get_by_text("That key is wrong.")).to_be_visible(visible=key == "wrong")
        upload = {"name": "my list.txt", "mimeType": "text/plain", "buffer": b"pears"}
        await page.locator("input[type=file]").set_input_files(upload)
        await say(page, "What is on it? " + "x" * 200)

        await expect(page.locator(".answer")).to_have_text("Pears.")
        assert "attachments/my_list-2.txt" in server.model.prompts[0] and "pears" in server.model.prompts[0]
        assert (eldon.workspace / "attachments/my_list.txt").read_text() == "older"
        assert await page.locator(".scroller").evaluate("box => box.scrollWidth") <= 360
        await button(page, "Menu").click()
        await page.get_by_role("link", name="Status").click()
        await expect(page.locator("main")).to_contain_text(str(eldon.workspace))


async def test_a_goal_shows_its_checklist_prompts_tokens_and_diff(visit):
    steps = [plan(("First", "a.txt"), ("Second", "b.txt")), *writes("a.txt", "One."), *writes("b.txt", "Two.")]
    async with visit(steps) as (page, _):
        await page.get_by_label("Goal").check()
        await say(page, "Make both files.")

        await expect(page.locator(".checklist .done")).to_have_text(["Done: First", "Done: Second"])
        await expect(page.locator(".aside .diff")).to_contain_text("+++ b/b.txt")
        await expect(page.locator(".bars button")).to_have_count(5)
        await page.locator(".bars button").nth(3).press("Enter")
        await expect(page.locator(".prompt pre")).to_contain_text("JOB: job-02 — Second")
        await expect(page.locator(".prompt pre")).not_to_contain_text("Created b.txt")


async def test_schedules_memory_and_tools(eldon, visit):
    eldon.configure("scheduled_tasks.json", json.dumps([{"name": "news", "prompt": "Look.", "cron": "@daily"}]))
    eldon.write(".agents/skills/tidy/SKILL.md", "---\ndescription: Tidies a folder\n---\nDo it.")
    async with visit(["Nothing new."], "schedules") as (page, server):
        await button(page, "Pause").click()
        await expect(page.get_by_text("Paused")).to_be_visible()
        assert json.loads((eldon.home / "scheduled_tasks.json").read_text())[0]["enabled"] is False
        await button(page, "Run now").click()
        await expect(page.locator(".answer")).to_have_text("Nothing new.")
        await page.go_back()
        await expect(page.locator(".last")).to_have_text("Nothing new.")

        memories = Memories(server.runtime.database)
        for fact in ("The bicycle is green.", "Invoices are due on Fridays."):
            memories.add(fact)
        await page.get_by_role("link", name="Memory").click()
        await page.get_by_label("Search").fill("bicycle")
        await expect(page.locator(".row p").first).to_have_text("The bicycle is green.")
        page.on("dialog", lambda dialog: asyncio.ensure_future(dialog.accept()))
        await button(page, "Forget").first.click()
        await expect(page.get_by_text("The bicycle is green.")).to_have_count(0)
        assert [memory.content for memory in memories.newest()] == ["Invoices are due on Fridays."]

        await page.get_by_role("link", name="Tools").click()
        await expect(page.locator("main")).to_contain_text("fs_edit(path, old, new)")
        await expect(page.locator("main")).to_contain_text("Tidies a folder")


async def test_a_message_that_cannot_be_sent_is_kept(visit):
    async with visit(None, backend="http://127.0.0.1:1") as (page, _):
        await say(page, "Anyone there?")

        await expect(page.locator("#toast")).to_contain_text("Nothing answers at")
        await expect(page.get_by_label("Message")).to_have_value("Anyone there?")
