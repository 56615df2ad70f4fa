import pytest
from msgspec import Struct

from eldon.core.errors import EldonError
from eldon.core.settings import Settings
from eldon.safety.commands import CommandRules
from eldon.safety.roots import Roots


def test_a_flag_beats_the_environment_which_beats_the_file(eldon, monkeypatch):
    eldon.configure("config.toml", 'model = "file"\nbackend = "file"\nmax_turns = 7')
    monkeypatch.setenv("ELDON_MODEL", "environment")
    monkeypatch.setenv("ELDON_BACKEND", "environment")

    settings = Settings.load(model="flag", backend=None)

    assert (settings.model, settings.backend, settings.max_turns) == ("flag", "environment", 7)


def test_a_section_is_read_with_its_own_shape(eldon, monkeypatch):
    class Shape(Struct):
        port: int = 1
        name: str = ""

    eldon.configure("config.toml", '[serve]\nname = "a"')
    monkeypatch.setenv("ELDON_SERVE_PORT", "9")

    assert Settings.load().section("serve", Shape) == Shape(9, "a")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("model = e4b", "line 2"),
        ('modle = "e4b"', "line 2: there is no setting modle. Did you mean model?"),
        ('max_turns = "many"', "line 2: bad value for max_turns"),
        ("max_turns = 0", ">= 1"),
        (r'llama_exe = "C:\Users\me\llama-server.exe"', "single quotes"),
        ('workspace = "nowhere"', "is not a folder"),
    ],
)
def test_a_broken_line_is_named(eldon, line, message):
    eldon.configure("config.toml", f"# Mine\n{line}\n")

    with pytest.raises(EldonError) as caught:
        Settings.load()
    assert message in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_homes_files_read_the_same_however_they_were_saved(eldon, tmp_path, encoding):
    eldon.home.mkdir()
    files = {
        "config.toml": 'model = "é"\n',
        "fs_roots.txt": f'\n "{tmp_path}/é" \n',
        "allowlist.txt": "Make.exe test\n\n# no\n",
    }
    for name, text in files.items():
        (eldon.home / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))

    settings = Settings.load()

    assert settings.model == "é"
    assert Roots(eldon.workspace, settings.home).folders == (eldon.workspace, tmp_path / "é")
    assert [CommandRules(settings.home).allowed(["make", word]) for word in ("test", "install")] == [True, False]


def test_a_list_in_the_environment_keeps_a_windows_path(eldon, monkeypatch):
    monkeypatch.setenv("ELDON_LLAMA_ARGS", r'--lora C:\m\x.gguf "C:\My models\y.gguf"')
    assert Settings.load().llama_args == ("--lora", r"C:\m\x.gguf", r"C:\My models\y.gguf")
    monkeypatch.setenv("ELDON_LLAMA_ARGS", "it's")
    with pytest.raises(EldonError, match="ELDON_LLAMA_ARGS: No closing quotation"):
        Settings.load()


def test_a_wrong_choice_lists_the_right_ones(eldon):
    with pytest.raises(EldonError, match="It takes gemma4, tagged, openai"):
        Settings.load(dialect="bogus")


def test_doctor_finds_a_mistake_in_a_table(eldon):
    eldon.configure("config.toml", '[web]\nunit = "x"')
    assert "line 2: there is no setting unit" in eldon.cli("doctor").stdout
