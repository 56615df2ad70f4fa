import pytest


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [("a.py", "print(1)\n", "1)", "1"), ("a.json", '{"a": true}', "true", "off"), ("a.toml", "a = 1\n", "1", "one")],
)
async def test_an_edit_that_would_break_a_file_is_not_made(eldon, name, text, old, new):
    file = eldon.write(name, text)

    assert f"would break {name}" in await eldon.error("fs_edit", path=name, old=old, new=new)
    assert file.read_text() == text


async def test_a_file_that_never_parsed_can_be_edited(eldon):
    file = eldon.write("tsconfig.json", '// A comment\n{"strict": true}')

    await eldon.call("fs_edit", path=file.name, old="true", new="false")

    assert "false" in file.read_text()


async def test_a_write_says_when_it_does_not_parse_or_changes_nothing(eldon):
    assert "doesn't parse: '(' was never closed" in await eldon.call("fs_write", path="a.py", content="f(")
    assert "Nothing changed" in await eldon.call("fs_write", path="a.py", content="f(")


@pytest.mark.parametrize("old", ['{"debug": true}', '{"name": "shop", "debug":true, "port": 1}'])
async def test_a_piece_of_json_on_one_line_changes_only_what_differs(eldon, old):
    file = eldon.write("a.json", text := '{\n  "name": "shop",\n  "debug": true,\n  "port": 1\n}\n')

    await eldon.call("fs_edit", path="a.json", old=old, new=old.replace("true", "false"))

    assert file.read_text() == text.replace("true", "false")


@pytest.mark.parametrize(("old", "new"), [("{size: 1}", "{size: 2}"), ("x+1", "x+2"), ("{n: 1}", "{n: 2}")])
async def test_other_words_or_signs_are_no_match(eldon, old, new):
    eldon.write("a.txt", "size: 12\nx - 1\nmin: 1\n")

    assert "isn't in a.txt" in await eldon.error("fs_edit", path="a.txt", old=old, new=new)
