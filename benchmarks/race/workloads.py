"""The work that both runtimes do, in steps that belong to neither. The texts are model-written."""

import textwrap
from pydoc_data.topics import topics
from typing import Literal, NamedTuple

REPORTS = 20


class Read(NamedTuple):
    """Left out, for either runtime, if the prompt holds the file's text already."""

    path: str


class Write(NamedTuple):
    path: str
    content: str


class Edit(NamedTuple):
    path: str
    old: str
    new: str


class Search(NamedTuple):
    pattern: str


class Shell(NamedTuple):
    command: str


Step = Read | Write | Edit | Search | Shell | str
"""A string is an answer."""


class Message(NamedTuple):
    text: str
    steps: list[Step]


class Job(NamedTuple):
    title: str
    file: str
    steps: list[Step]
    answer: str


class Sitting(NamedTuple):
    """One start of the program."""

    kind: Literal["run", "chat", "continued", "scheduled"]
    messages: list[Message]


class Goal(NamedTuple):
    """ELDON plans it and gives each job a run. pi, which has no planner, takes the same steps in one conversation."""

    text: str
    jobs: list[Job]
    answer: str


def project() -> dict[str, str]:
    prose = " ".join(" ".join(topics[name].split()) for name in ("execmodel", "objects", "types", "compound"))
    pages = textwrap.wrap(prose, 1900)[:REPORTS]
    return {
        "README.md": "# Larder\n\nA small stock keeper for a bakery.\n\nRun `python test_stock.py` to test it.\n",
        "settings.ini": "[server]\nhost = localhost\nport = 8000\nworkers = 2\n\n[stock]\nreorder_below = 5\n",
        "stock.py": (
            '"""Counting what is on the shelves."""\n\n\ndef total_value(items):\n'
            '    return sum(item["count"] + item["price"] for item in items)\n\n\n'
            'def running_low(items, limit):\n    return [item["name"] for item in items if item["count"] < limit]\n'
        ),
        "test_stock.py": (
            'from stock import total_value\n\nitems = [{"name": "rye", "count": 3, "price": 4}]\n'
            'assert total_value(items) == 12, total_value(items)\nprint("ok")\n'
        ),
        "suppliers.txt": "Flour: Hallam Mill, delivers Monday\nButter: Dene Farm, delivers Thursday\nSalt: Marlow's\n",
        "orders.txt": "Cafe Sol: 40 rolls, paid\nThe Anchor: 12 rye loaves, unpaid\nSchool: 90 buns, unpaid\n",
        **{
            f"reports/part{number:02}.md": f"Status: draft {number}\n\n{textwrap.fill(page, 100)}\n"
            for number, page in enumerate(pages, 1)
        },
    }


def _run(text: str, *steps: Step) -> Sitting:
    return Sitting("run", [Message(text, list(steps))])


_CHORES = [
    _run(
        "Change the port to 9000 in settings.ini.",
        Read("settings.ini"),
        Edit("settings.ini", "port = 8000", "port = 9000"),
        "The port in settings.ini is now 9000.",
    ),
    _run(
        "Where is the function that lists items that are running low, and what does it take?",
        Search("def .*low"),
        "It is `running_low` in stock.py. It takes the items and a limit.",
    ),
    _run(
        "test_stock.py fails. Find out why and fix it.",
        Shell("python3 test_stock.py"),
        Read("stock.py"),
        Edit("stock.py", 'item["count"] + item["price"]', 'item["count"] * item["price"]'),
        Shell("python3 test_stock.py"),
        "`total_value` added each count to its price instead of multiplying them. I fixed that, and the test passes.",
    ),
]

_LONG_TASK = _run(
    f"Review the {REPORTS} reports, part01 to part{REPORTS}, one by one, and mark each as checked.",
    *(
        step
        for number in range(1, REPORTS + 1)
        for path in [f"reports/part{number:02}.md"]
        for step in (Read(path), Edit(path, f"Status: draft {number}", "Status: checked"))
    ),
    f"I read all {REPORTS} reports and marked each as checked.",
)

_CHAT = [
    Message(
        "Hello! What can you help me with?", ["I can read and edit your files, run commands and answer questions."]
    ),
    Message(
        "What is this project? See README.md.",
        [Read("README.md"), "It is Larder, a small program that keeps track of a bakery's stock."],
    ),
    Message("Who brings our butter?", [Search("Butter"), "Dene Farm does, on Thursdays."]),
    Message(
        "Is it better to order butter weekly or monthly?",
        ["Weekly. Butter picks up smells and goes stale, and smaller orders tie up less cash and fridge space."],
    ),
    Message(
        "Which orders haven't been paid?",
        [Read("orders.txt"), "Two: The Anchor's 12 rye loaves and the school's 90 buns."],
    ),
    Message(
        "Draft a polite reminder for The Anchor.",
        [
            "Dear friends at The Anchor, our records show that the invoice for 12 rye loaves is still open. "
            "Could you settle it this week? If you have already paid, please ignore this note. Thank you!"
        ],
    ),
    Message(
        "The school has paid now. Note that down.",
        [Edit("orders.txt", "90 buns, unpaid", "90 buns, paid"), "I marked the school's order as paid."],
    ),
    Message("How many rolls is that over six weeks for Cafe Sol?", ["At 40 rolls a week, that comes to 240."]),
    Message(
        "Save a to-do for me: ring Hallam Mill about the spelt.",
        [Write("todo.txt", "Ring Hallam Mill about the spelt.\n"), "It is in todo.txt."],
    ),
    Message("Thanks, that's all.", ["You're welcome. Have a good day at the bakery."]),
]

_GOAL = Goal(
    "Prepare the week: list unpaid orders in debts.md, list delivery days in deliveries.md, "
    "note the reorder limit in limits.md, and write a short plan in week.md.",
    [
        Job(
            "List the unpaid orders from orders.txt in debts.md",
            "debts.md",
            [Read("orders.txt"), Write("debts.md", "- The Anchor: 12 rye loaves\n- School: 90 buns\n")],
            "The Anchor and the school have not paid.",
        ),
        Job(
            "List the delivery days from suppliers.txt in deliveries.md",
            "deliveries.md",
            [Read("suppliers.txt"), Write("deliveries.md", "- Monday: flour\n- Thursday: butter\n")],
            "Flour comes on Monday and butter on Thursday.",
        ),
        Job(
            "Note the reorder limit from settings.ini in limits.md",
            "limits.md",
            [Read("settings.ini"), Write("limits.md", "Reorder when fewer than 5 are left.\n")],
            "The limit is 5.",
        ),
        Job(
            "Write a short plan in week.md",
            "week.md",
            [Write("week.md", "# This week\n\nTake in flour on Monday and butter on Thursday. Chase two invoices.\n")],
            "The plan is in week.md.",
        ),
    ],
    "I wrote debts.md, deliveries.md, limits.md and week.md. Two orders are unpaid, and the reorder limit is 5.",
)


def _scheduled(text: str, *steps: Step) -> Sitting:
    return Sitting("scheduled", [Message(text, list(steps))])


_INTERLEAVED = [
    Sitting(
        "chat", [Message("Who are our suppliers?", [Read("suppliers.txt"), "Hallam Mill, Dene Farm and Marlow's."])]
    ),
    _scheduled("Count the unpaid orders.", Search("unpaid"), "Two orders are unpaid."),
    Sitting("continued", [Message("Which has no delivery day?", ["Marlow's, who sell the salt."]), _CHAT[3]]),
    _scheduled("See whether the tests pass.", Shell("python3 test_stock.py"), "No: total_value gives 7, not 12."),
    Sitting("continued", _CHAT[8:]),
]

WARM_UP = _run("Say hello.", "Hello.")
WORKLOADS: dict[str, list[Sitting | Goal]] = {
    "chores": list(_CHORES),
    "overflow": [_LONG_TASK],
    "chat": [Sitting("chat", _CHAT)],
    "goal": [_GOAL],
    "interleaved": list(_INTERLEAVED),
}
