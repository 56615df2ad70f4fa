import pytest


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [("a.py", "print(1)\n", "1)", "1"), ("a.json", '{"a": true}', "true", "off"), ("a.toml", "a = 1\n", "1", "one")],
)
async def test_an_edit_that_breaks_a_file_says_so_once(eldon, name, text, old, new):
    eldon.write(name, text)

    assert "doesn't parse" in await eldon.call("fs_edit", path=name, old=old, new=new)
    assert "doesn't parse" not in await eldon.call("fs_edit", path=name, old=new, new=f"{new}x")


async def test_a_write_says_when_it_does_not_parse_or_changes_nothing(eldon):
    assert "doesn't parse: '(' was never closed" in await eldon.call("fs_write", path="a.py", content="f(")
    assert "Nothing changed" in await eldon.call("fs_write", path="a.py", content="f(")


@pytest.mark.parametrize("old", ['{"debug": true}', '{"name": "shop", "debug":true, "port": 1}'])
async def test_a_piece_of_json_on_one_line_changes_only_what_differs(eldon, old):
    file = eldon.write("a.json", text := '{\n  "name": "shop",\n  "debug": true,\n  "port": 1\n}\n')

    await eldon.call("fs_edit", path="a.json", old=old, new=old.replace("true", "false"))

    assert file.read_text() == text.replace("true", "false")


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        ("a.json", '{"size": 12}', '{"size":1}', '{"size":2}'),
        ("a.json", '{"hint": "Your name"}', "{name}", "{title}"),
        ("a.json", '{"a": 1,\n"b": 2}', '"a":1,"b":2', '"a":5,"b":6'),
        ("a.py", "x=a+b\n", "x = a + b", "x = a or b"),
    ],
)
async def test_a_doubtful_match_is_no_match(eldon, name, text, old, new):
    eldon.write(name, text)

    assert f"isn't in {name}" in await eldon.error("fs_edit", path=name, old=old, new=new)
