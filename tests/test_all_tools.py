"""The built-in tools as a whole: their names, their reference page, and each one at work."""

import json
import re
import subprocess
import sys

import pytest

from eldon.core.events import ApprovalAsked, Overflowed
from eldon.core.task import Rights, Task
from scripts import tool_reference
from tests.goals.scripts import plan
from tests.support import lab
from tests.support.script import Use, call
from tests.support.services import services

# The interface that users and outside checks rely on. `*` is required.
FIXED = {
    "fs_read": "path* start end",
    "fs_write": "path* content* mode(replace,append)",
    "fs_list": "path",
    "grep": "pattern* path",
    "shell": "cmd*",
    "code_run": "code* timeout",
    "done": "answer",
    "topo": "force",
    "memory_store": "content* category",
    "memory_recall": "query* n_results",
    "memory_list": "limit",
    "web_search": "query* type(web,news,images,videos,deep)",
    "web_fetch": "url*",
    "http_call": "url* method body headers",
    "weather": "location*",
    "browser_open": "url* headless profile human_pace",
    "browser_nav": "session_id* url*",
    "browser_dom": "session_id* selector",
    "browser_act": "session_id* action*(click,type,select,scroll,wait,key,hover,clear,upload) target value",
    "browser_shot": "session_id*",
    "browser_close": "session_id*",
    "doc_parse": "path*",
    "doc_chunk": "doc_id* chunk_id",
    "lint_code": "code path lang",
    "site_scaffold": "name* path template(basic,bootstrap,tailwind)",
    "skill_make": "name* code* description",
    "skill_validate": "name* smoke_args",
    "goal_plan": "goal* max_jobs token_budget",
    "goal_check": "job_id* status*(done,stuck,skip,pending,active) result",
    "roadmap_chunk": "path* chunk_size_tokens",
    "ctx_compress": "budget_tokens include_loops",
    "loop_open": "task*",
    "loop_update": "loop_id* step*",
    "loop_close": "loop_id* outcome",
    "task_schedule": "name* prompt* cron* enabled max_turns wiggum",
    "task_list": "enabled_only",
    "upc_lookup": "upc*",
    "price_lookup": "query* mode(active,sold)",
    "ebay_list": "title* price* description condition category quantity draft",
}
FURTHER = {
    "fs_edit": "path* old* new*",
    "result_read": "id* start find",
    "tools_open": "name*",
    "memory_forget": "id*",
    "doc_search": "path* query*",
    "table_query": "path* sql",
    "task_remove": "name*",
    "skill_read": "name* file",
    "skill_script": "name* file* args",
}
ADDED_OPTIONS = {"web_fetch": "links", "table_query": "sheet options", "ebay_list": "images aspects"}

HEAVY = (
    *("bs4", "ddgs", "duckdb", "lxml", "mcp", "numpy", "onnxruntime", "playwright", "pydantic", "pypdfium2"),
    *("python_calamine", "rattler", "ruff", "starlette", "tokenizers", "trafilatura", "uvicorn"),
)
ARTICLE = "<title>Lamps</title><body><h1>Lamps</h1><p>A brass lamp is polished with vinegar and salt.</p></body>"
FORM = "<title>Form</title><button onclick=\"this.textContent = 'Pressed'\">Press</button>"
CSV = "item;price\nlamp;19,90\nshade;5,10\n"


@pytest.fixture
def site(eldon):
    with services({"/article": ARTICLE, "/form": FORM}) as (url, config):
        eldon.configure("config.toml", config)
        yield url


def scripts(url):
    session = re.compile(r"session_id: (\w+)")
    return {
        "core": [
            Use("fs_write", "Created", path="a.txt", content="one\n"),
            Use("fs_edit", "Edited", path="a.txt", old="one", new="two"),
            Use("fs_read", "two", path="a.txt"),
            Use("fs_list", "a.txt"),
            Use("grep", "a.txt", pattern="tw."),
            Use("shell", "two", cmd="cat a.txt"),
            Use("code_run", "42", code="6 * 7"),
            Use("result_read", "two", id="r3"),
            Use("tools_open", "topo", name="system"),
            Use("topo", "scripted"),
        ],
        "memory": [
            Use("memory_store", "1", content="The user is allergic to peanuts."),
            Use("memory_recall", "peanuts", query="dangerous food"),
            Use("memory_list", "peanuts"),
            Use("memory_forget", "1", id=1),
        ],
        "web": [
            Use("web_search", f"{url}/article", query="lamps"),
            Use("web_fetch", "vinegar", url=f"{url}/article"),
            Use("http_call", "POST", url=f"{url}/api", method="POST", body="x"),
            Use("weather", "Texas", location="Austin, TX"),
        ],
        "browser": [
            Use("browser_open", "vinegar", url=f"{url}/article"),
            Use("browser_nav", "Press", session_id=session, url="/form"),
            Use("browser_act", "Pressed", session_id=session, action="click", target="1"),
            Use("browser_dom", "Pressed", session_id=session),
            Use("browser_shot", ".png", session_id=session),
            Use("browser_close", "Closed", session_id=session),
        ],
        "documents": [
            Use("doc_parse", "doc_id", path="plan.md"),
            Use("doc_chunk", "Sand the frame", doc_id=re.compile(r"doc_id:? (\w{6,})")),
            Use("doc_search", "two coats", path="plan.md", query="coats"),
            Use("table_query", "25", path="prices.csv", sql="SELECT sum(price) FROM t"),
        ],
        "code": [
            Use("lint_code", "F401", code="import os"),
            Use("site_scaffold", "shop/index.html", name="Shop"),
        ],
        "skills": [
            Use("skill_make", "Saved", name="echo", code="def run(args): return args"),
            Use("skill_validate", '{"a": 1}', name="echo", smoke_args={"a": 1}),
            Use("skill_read", "Run hello.py", name="greet"),
            Use("skill_script", "Hello", name="greet", file="hello.py"),
        ],
        "planning": [
            Use("goal_plan", "Buy paint", goal="Paint the door"),
            plan(["Buy paint"]),
            Use("goal_check", "No job is left", job_id="1", status="done", result="Bought."),
            Use("roadmap_chunk", "Sand the frame", path="plan.md"),
            Use("loop_open", "L1", task="Wash the brushes"),
            Use("ctx_compress", "folded"),
            Use("loop_update", "L1", loop_id="L1", step="Soaking"),
            Use("loop_close", "L1", loop_id="L1"),
        ],
        "schedule": [
            Use("task_schedule", "Scheduled", name="news", prompt="Read the news.", cron="0 8 * * *"),
            Use("task_list", "Read the news."),
            Use("task_remove", "Removed", name="news"),
        ],
        "commerce": [
            Use("upc_lookup", "Tissues", upc="036000291452"),
            Use("price_lookup", "12.50", query="lamp"),
            Use("ebay_list", "500", title="Brass lamp", price=19.9),
        ],
    }


async def test_every_tool_is_registered_with_its_arguments(eldon):
    async with eldon.runtime() as runtime:
        tools = runtime.toolbox.every_tool()

    assert (len(FIXED), tools.keys()) == (39, (FIXED | FURTHER).keys())
    for name, written in (FIXED | FURTHER).items():
        schema = tools[name].spec.parameters
        arguments = re.findall(r"(\w+)(\*?)(?:\((.+?)\))?", f"{written} {ADDED_OPTIONS.get(name, '')}")
        assert set(schema["properties"]) == {argument for argument, _, _ in arguments}, name
        assert set(schema["required"]) == {argument for argument, star, _ in arguments if star}, name
        for argument, _, values in arguments:
            assert not values or set(schema["properties"][argument]["enum"]) == set(values.split(",")), name


def test_the_scripts_below_leave_out_no_tool():
    used = {step.tool for steps in scripts("").values() for step in steps if isinstance(step, Use)}
    assert used | {"done"} == (FIXED | FURTHER).keys()


@pytest.mark.parametrize("toolset", scripts(""))
async def test_each_tool_works_through_the_loop(eldon, site, toolset):
    eldon.write("plan.md", "# Door\n\n## Prepare\n\nSand the frame.\n\n## Paint\n\nGive it two coats.\n")
    eldon.write("prices.csv", CSV)
    eldon.configure("skills/greet/SKILL.md", "Run hello.py.")
    eldon.configure("skills/greet/hello.py", "print('Hello')")
    steps = [*scripts(site)[toolset], Use("done", "Sent", answer="All used.")]
    outcome = await eldon.run(steps, Task("Use them.", rights=Rights(approve_all=True)))

    assert (outcome.status, outcome.answer) == ("done", "All used.")
    for use, result in zip((step for step in steps if isinstance(step, Use)), outcome.results, strict=True):
        assert (result.name, result.failed) == (use.tool, False), result.text
        assert use.expected in result.text, use.tool


async def test_twelve_calls_across_five_toolsets_in_an_8k_context(eldon, site, puppet, llama_server):
    eldon.write("prices.csv", CSV)
    eldon.write("manual.md", "".join(f"## Part {n}\n\nPart {n} is oiled every {n} weeks.\n\n" for n in range(300)))
    calls = [
        call("web_search", query="polishing brass"),
        call("web_fetch", url=f"{site}/article"),
        call("doc_parse", path="manual.md"),
        call("doc_search", path="manual.md", query="part 217"),
        call("table_query", path="prices.csv", sql="SELECT sum(price) FROM t"),
        call("fs_read", path="manual.md"),
        call("tools_open", name="memory"),
        call("memory_store", content="Brass is polished with vinegar and salt."),
        call("tools_open", name="code"),
        call("site_scaffold", name="Lamps"),
        call("fs_edit", path="lamps/index.html", old="Welcome.", new="A lamp and its shade cost 25.00."),
        call("memory_recall", query="how to clean metal"),
    ]
    task = f"Search the web and {site}, read the manual and prices.csv, and make a page about the lamps."
    with lab.serving(llama_server, lab.tiny_gemma(), "--ctx-size", "8192", "--parallel", "1") as server:
        backend = puppet([*calls, "The page is in lamps/."], server)
        outcome = await eldon.run(task=task, backend=backend.url)
        assert task in backend.detokenize(backend.exchanges[-1].prompt)

    assert (outcome.status, outcome.run.state.context) == ("done", 8192)
    assert [(result.name, result.failed) for result in outcome.results] == [(each.name, False) for each in calls]
    assert not outcome.of(Overflowed | ApprovalAsked)
    assert "217 weeks" in outcome.results[3].text and "vinegar" in outcome.results[-1].text
    assert "cost 25.00" in (eldon.workspace / "lamps/index.html").read_text()


@pytest.mark.parametrize("words", [["--help"], ["run", "What is here?"]], ids=["help", "run"])
def test_heavy_libraries_load_only_for_their_tools(eldon, puppet, monkeypatch, words):
    monkeypatch.setenv("ELDON_BACKEND", puppet([call("fs_list"), "Nothing."]).url)
    program = "import atexit, json, sys; from eldon.cli.main import main\n"
    program += "atexit.register(lambda: print(json.dumps(list(sys.modules)))); main()"
    done = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, encoding="utf-8", check=True)

    loaded = set(json.loads(done.stdout.splitlines()[-1]))
    assert ("eldon.tools.web" in loaded) == ("run" in words)
    assert loaded.isdisjoint(HEAVY), loaded.intersection(HEAVY)


def test_the_reference_page_is_current():
    assert tool_reference.PAGE.read_text("utf-8") == tool_reference.reference(), "Run scripts/tool_reference.py."
