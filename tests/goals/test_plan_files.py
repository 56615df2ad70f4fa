"""Manifests, roadmaps, and the line that a complaint names."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eldon.core.errors import EldonError
from eldon.core.goal_events import Job
from eldon.core.handwritten import Handwritten
from eldon.goals.manifest import Manifest, read_manifest
from eldon.goals.roadmap import roadmap_plan

MANIFEST = Manifest(
    goal="Café", jobs=(Job("One", file="a.txt"), Job("Two", "tests", "Twice.\nOver.", command="pytest"))
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_a_manifest_reads_back_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "plan.json").write_bytes(MANIFEST.text().replace("\n", "\r\n").encode(encoding))
    assert read_manifest(path) == MANIFEST


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"command": "pytest"', '"comand": "pytest"', "line 16: .*unknown field `comand`"),
        ('"pytest"', '"pytest",', "line 16: remove the comma"),
        ('"Two",', '"Two"', "line 12: a comma"),
        ('"pytest"', '"pytest &"', "line 16: Background"),
        ('"a.txt"', '"*.txt"', "line 8: .*not a glob"),
        ('"a.txt"', '"C:\\data"', "line 8: .*Windows path"),
        ('"Two"', "2", "line 12: title: Expected `str`"),
        ('"Two"', '" "', "line 12: the title is empty"),
        ('"produces": "tests"', '"title": "Again"', "line 13: title is given twice"),
        ('"Two"', "[" * 100_000, "nested too deeply"),
    ],
    ids=range(10),
)
def test_a_mistake_in_a_manifest_names_its_line(tmp_path, old, new, complaint):
    (path := tmp_path / "plan.json").write_text(MANIFEST.text().replace(old, new), "utf-8")
    with pytest.raises(EldonError, match=complaint):
        read_manifest(path)


JSON = st.recursive(
    st.integers() | st.text('a"\\,:]} \n'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('k",'), inner),
    max_leaves=6,
)


@given(st.lists(JSON, max_size=3), JSON)
def test_a_place_is_found_whatever_stands_before_it(before, sibling):
    text = json.dumps([*before, {"sibling": sibling, "here": "MARK"}], indent=1)
    line = text[: text.index("MARK")].count("\n") + 1
    assert f"line {line}:" in str(Handwritten(Path("f"), text).error("", len(before), "here"))


def test_a_roadmap_is_split_at_its_own_headings_only():
    text = (
        "---\ntitle: Notes\n---\n# Shop\nUse Python.\n\n## Model\nWrite it.\n```sh\n# not a heading\n```\n"
        "### Fields\nA price.\n\n**Check:** `pytest -q`\n\nViews\n-----\nList them.\n## Ship\n"
    )
    plan = roadmap_plan("R.md", text)
    assert plan.goal == "Shop\nUse Python."
    assert [(job.title, job.command) for job in plan.jobs] == [("Model", "pytest -q"), ("Views", ""), ("Ship", "")]
    assert "# not a heading" in plan.jobs[0].details and "A price." in plan.jobs[0].details


def test_subsections_stay_in_their_section():
    plan = roadmap_plan("R.md", "# One\n## a\nDo a.\n## b\nDo b.\n# Two\n## c\nDo c.")
    assert [job.title for job in plan.jobs] == ["One", "Two"] and "Do b." in plan.jobs[0].details


@given(st.lists(st.sampled_from(["# ", "## ", "### ", "", "", "- ", "> ", "    "]), min_size=1, max_size=30))
def test_no_word_of_a_roadmap_is_lost(starts):
    plan = roadmap_plan("R.md", "\n".join(f"{start}w{number}x" for number, start in enumerate(starts)), tokens=20)
    assert all(f"w{number}x" in plan.text() for number in range(len(starts)))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [(" \n", "is empty"), ("# a\n" * 201, "over 200 jobs"), ("# a\nCheck: `x &`", "Background")],
    ids=range(3),
)
def test_a_roadmap_that_makes_no_sense_is_refused(text, complaint):
    with pytest.raises(EldonError, match=complaint):
        roadmap_plan("R.md", text)
