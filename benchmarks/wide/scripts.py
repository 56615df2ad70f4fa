"""What the model is made to do: every tool, on the large inputs. Each script is one task."""

import re
from typing import Any

from tests.goals.scripts import plan
from tests.support.script import Use

Script = list[tuple[str, Use | str]]
"""A step's label says what it works on. A string is a plain reply, whose time counts towards the call before it."""

_SESSION, _DOCUMENT = re.compile(r"session_id: (\w+)"), re.compile(r"doc_id:? (\w{6,})")
_SUM = "SELECT region, sum(amount) FROM t GROUP BY 1"


def use(tool: str, on: str, expected: str, /, **arguments: Any) -> tuple[str, Use]:
    return f"{tool}, {on}".removesuffix(", "), Use(tool, expected, **arguments)


def scripts(url: str, turn: int) -> list[Script]:
    """`turn` counts from 1, so that what can be done only once gets a new name each time."""
    return [
        [
            use("fs_list", "a glob over the tree", "note7.md", path="**/note7.md"),
            use("grep", "the tree", "note7.md", pattern="needle 7$", path="tree"),
            use("grep", "the log", "upstream", pattern="ERROR.*timeout", path="big.log"),
            use("fs_read", "the log's start", "request 0", path="big.log", end=20),
            use("fs_read", "the log's end", "upstream", path="big.log", start=-20),
            use("fs_write", "", "out.txt", path="out.txt", content=str(turn)),
            use(
                "fs_edit",
                "a long module",
                "Edited",
                path="long.py",
                old=f"VERSION = {turn - 1}",
                new=f"VERSION = {turn}",
            ),
        ],
        [use("shell", "", "0", cmd="ls tree/0")],
        [use("code_run", "", "42", code="6 * 7")],
        [use("tools_open", "", "topo", name="system"), use("topo", "", "")],
        [
            use("memory_recall", "", "Invoice", query="an overdue invoice about the boiler"),
            use("memory_store", "", "", content=f"Room {turn} is painted {'green' if turn % 2 else 'white'}."),
            use("memory_list", "", f"Room {turn}"),
            use("memory_forget", "", "", id=turn),
        ],
        [
            use("web_fetch", "the article", "keeper", url=f"{url}/article"),
            use("result_read", "a search in it", "night 77", id="r1", find="night 77 "),
            use("web_search", "", "Lamps", query="lamps"),
            use("web_search", "deep", "night", query="night 77", type="deep"),
            use("http_call", "a long list", "Lamp 1", url=f"{url}/records"),
            use("weather", "", "Texas", location="Austin, TX"),
        ],
        [
            use("browser_open", "an essay", "keeper", url=f"{url}/essay"),
            use("browser_dom", "words in it", "night 77", session_id=_SESSION, selector="night 77 "),
            use("browser_nav", "to a form", "Press", session_id=_SESSION, url="/form"),
            use("browser_act", "a click", "Pressed", session_id=_SESSION, action="click", target="Press"),
            use("browser_shot", "", ".png", session_id=_SESSION),
            use("browser_close", "", "Closed", session_id=_SESSION),
        ],
        [
            use("doc_parse", "the PDF", "doc_id", path="manual.pdf"),
            use("doc_chunk", "", "p. ", doc_id=_DOCUMENT, chunk_id=5),
            use("doc_search", "the PDF", "37 months", path="manual.pdf", query="impeller warranty"),
            use("doc_search", "the notes", "37 months", path="notes", query="impeller warranty"),
            use("doc_parse", "the Word file", "doc_id", path="report.docx"),
            use("doc_parse", "the saved article", "doc_id", path="saved.html"),
        ],
        [
            use("table_query", "the CSV's columns", "amount", path="sales.csv"),
            use("table_query", "then a sum", "R7", path="sales.csv", sql=_SUM),
            use("table_query", "a sum in the workbook", "R5", path="sales.xlsx", sql=_SUM),
        ],
        [
            use("lint_code", "the modules", "F401", path="code"),
            use("site_scaffold", "", "index.html", name=f"Shop {turn}"),
        ],
        [
            use("skill_make", "", "Saved", name=f"echo_{turn}", code="def run(args): return args"),
            use("skill_validate", "", '{"a": 1}', name=f"echo_{turn}", smoke_args={"a": 1}),
            use("count_0", "a skill", "2", text="a b"),
            use("skill_read", "", "Keep it short", name="guide-0"),
            use("skill_script", "", "Hello", name="guide-0", file="hello.py"),
        ],
        [
            use("goal_plan", "", "Buy paint", goal="Paint the door"),
            ("", plan(["Buy paint"])),
            use("goal_check", "", "No job is left", job_id="1", status="done", result="Bought."),
            use("loop_open", "", "L1", task="Wash the brushes"),
            use("ctx_compress", "", "folded"),
            use("loop_update", "", "L1", loop_id="L1", step="Soaking"),
            use("loop_close", "", "L1", loop_id="L1"),
            use("roadmap_chunk", "", "Step 0", path="roadmap.md"),
        ],
        [
            use("task_schedule", "", "Scheduled", name="news", prompt="Read the news.", cron="0 8 29 2 *"),
            use("task_list", "", "task 1"),
            use("task_remove", "", "Removed", name="news"),
        ],
        [
            use("upc_lookup", "", "Tissues", upc="036000291452"),
            use("price_lookup", "", "12.50", query="lamp"),
            use("ebay_list", "", "19.90", title="Brass lamp", price=19.9),
        ],
    ]
