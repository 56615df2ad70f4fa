import shlex
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eldon.core.errors import ToolError
from eldon.core.settings import Settings
from eldon.safety.commands import CommandRules, launches_others, needs_network
from eldon.safety.sandbox import Sandbox
from eldon.tools.shell import portable
from eldon.tools.shell.parse import parse


def words(line, *, windows=False):
    return [word.text for word in parse(line, backslash_escapes=not windows)[0].commands[0].words]


@given(st.lists(st.text("ab '\"\\$`|&;<>()*#~\n=", max_size=6), min_size=1, max_size=4))
def test_quoted_arguments_arrive_unchanged(arguments):
    assert words(shlex.join(arguments)) == arguments


@given(st.text("a '\"\\$|&;<>12()#\n", max_size=12), st.booleans())
def test_any_line_parses_or_is_explained(line, escapes):
    try:
        pipelines = parse(line, backslash_escapes=escapes)
    except ToolError as error:
        assert str(error).endswith(".")
    else:
        assert all(command.words for pipeline in pipelines for command in pipeline.commands)


def test_windows_paths_keep_their_backslashes():
    line = r'type C:\Users\me\a.txt "C:\My Files\" "\\server\b c\" .\x'

    assert words(r'type C:\Users\me\a.txt "D:\My Files\"', windows=True) == [
        "type",
        r"C:\Users\me\a.txt",
        "D:\\My Files\\",
    ]
    assert words(line, windows=True)[2:] == ["C:\\My Files\\", "\\\\server\\b c\\", r".\x"]
    assert words(r'python -c "print(\"hi\")"', windows=True)[2] == 'print("hi")'


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("cat b.txt | sort | head -1", "apple"),
        ("echo one > c.txt && echo two >> c.txt; wc -l < c.txt", "2"),
        ("cd sub && ls *.md && cd .. && echo *.txt '*.txt'", "deep.md\nb.txt *.txt"),
        ("false || echo rescued", "rescued"),
        ("ls missing 2>&1 | wc -l", "1"),
        ("ls missing 2>/dev/null; echo quiet", "quiet"),
        ('grep -c "apple$" b.txt # count', "1"),
        ("mkdir new && touch new/x.py && ls new/*.py", "new/x.py"),
        ("TZ=UTC date +%Z", "UTC"),
        ("yes_not_here || echo fine", None),
        ("python -c 'print(1); exit(\"2\")' 2>&1 >/dev/null || true", "2"),
        ("cd sub", "[cd lasts only for its own line. Write: cd FOLDER && COMMAND]"),
        ("true", "[Finished, with no output]"),
        ("sed -n 's/pear/plum/p' b.txt", "plum"),
    ],
)
async def test_pipes_chains_redirects_cd_and_globs(eldon, line, output):
    eldon.write("b.txt", "pear\napple\n")
    eldon.write("sub/deep.md", "")

    if output:
        assert await eldon.call("shell", cmd=line) == output
    else:
        assert await eldon.call("shell", cmd=line, yes=True) == "fine\nThere is no program called yes_not_here."


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cat missing.txt && touch made", "No such file or directory\n[Exit code 1]"),
        ("cd nowhere && touch made", "there is no folder nowhere"),
        ("no_such_program", "There is no program called no_such_program."),
        ("echo 'open", "never closed"),
        ("sleep 1 &", "Background jobs"),
        ('echo "$HOME"', "aren't expanded"),
        ("PATH=. ls", "PATH can't be set"),
        ("mkdir -p made/{a,b}", "isn't expanded"),
        ("", "A command is missing"),
    ],
)
async def test_a_failure_is_an_error_that_says_why(eldon, line, message):
    assert message in await eldon.error("shell", cmd=line)
    assert not (eldon.workspace / "made").exists()


async def test_pytest_and_git_log_work_by_default(eldon):
    eldon.write("test_it.py", "def test_it():\n    assert True\n")
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm first"):
        subprocess.run(["git", *command.split()], check=True)

    assert "1 passed" in await eldon.call("shell", cmd="pytest -q -p no:hypothesispytest")
    assert len(await eldon.call("shell", cmd="git log --format=%h")) == 7


@pytest.mark.parametrize(
    "line", ["echo a\ntouch m", "echo $(touch m)", "echo `touch m`", "echo a; touch m", "find . -exec touch m {} +"]
)
async def test_row_32_nothing_off_the_allowlist_runs(eldon, line):
    eldon.configure("allowlist.txt", "echo\nfind\n")

    assert (await eldon.attempt("shell", cmd=line)).status in ("error", "needs_approval")
    assert not (eldon.workspace / "m").exists()
    assert await eldon.call("shell", cmd="echo a && find . -name m") == "a"


@pytest.mark.parametrize(
    ("line", "launches"),
    [
        *(
            (line, True)
            for line in ("env ls", "/bin/SH.exe -c ls", "git -c a=b log", "rg --pre=x a", "tar -xI x", "tar xIf x y")
        ),
        *(
            (line, True)
            for line in ("sed 1e", "sed s/a/b/e f", "sed -e p -e 'e ls'", "sed -f script", "sort --compress-program=x")
        ),
        *(
            (line, False)
            for line in ("git log -c", "git -C sub status", "sed -i s/a/b/g e", "sed -n 1,5p f", "tar -xf a.tar")
        ),
    ],
)
def test_arguments_that_start_other_programs_are_recognised(line, launches):
    assert launches_others(shlex.split(line)) == launches


def test_the_stand_ins_for_windows_commands_work(eldon):
    def run(*command):
        return subprocess.run(
            [sys.executable, portable.__file__, *command], capture_output=True, text=True, check=False
        )

    run("mkdir", "-p", "a/b")
    run("touch", "a/new.txt")
    eldon.write("a/text.txt", "hello\n")

    assert run("dir", "/b", "a").stdout.split() == ["b", "new.txt", "text.txt"]
    assert run("type", "a/text.txt").stdout == "hello\n"
    assert run("cat", "gone").stderr == "cat: gone: No such file or directory\n"


async def test_code_run_prints_its_last_expression_and_explains_failures(eldon):
    eldon.write("helper.py", "VALUE = 6")

    assert await eldon.call("code_run", code="from helper import VALUE\nprint('é')\nVALUE * 7") == "é\n42"
    failure = await eldon.error("code_run", code="x = 1\nx / 0")
    assert "line 2, in <module>\n    x / 0" in failure
    assert failure.count("File ") == 1
    stopped = await eldon.error("code_run", code="import time\nprint('begun')\ntime.sleep(60)", timeout=2)
    assert stopped == "begun\n[Stopped after 2 seconds.]"


async def test_a_recursive_glob_follows_no_links(eldon):
    eldon.write("a/b/c.py", "")
    for name in ("up", "again"):
        (eldon.workspace / "a" / name).symlink_to("..")

    assert await eldon.call("shell", cmd="echo **/*.py a/**/c.py") == "a/b/c.py a/b/c.py"


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("timeout 20 ruff format .", None),
        ("xargs grep format", None),
        ("timeout -k 5 20 env A=1 sudo ls", "sudo"),
        ("find . -exec sudo ls ;", "sudo"),
        ("bash -c 'ls && git push origin --force'", "git push --force"),
    ],
)
def test_the_blocklist_looks_at_commands_and_not_at_their_arguments(eldon, line, rule):
    assert CommandRules(Settings.load().home).blocked(shlex.split(line)) == rule


def test_gits_own_options_hide_no_subcommand(eldon):
    rules = CommandRules(Settings.load().home)

    assert rules.allowed(["git", "-C", "src", "--no-pager", "log"])
    assert rules.subject(["git", "-C", "src", "reset", "--hard"]) == "git reset"


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("find . -name '*.log' -exec grep -E 'reboot|shutdown' {} +", None),
        ("timeout 5 python -c 'print(format(3))'", None),
        ("find . -exec sed -i 's|a|at|' {} +", None),
        ("xargs tr '|' at", None),
        ("find . -exec ls ';' -exec sh -c 'ls; sudo ls' ';'", "sudo"),
        ("xargs -I X bash -c 'ls | sudo tee X'", "sudo"),
        ("env -S 'sudo ls'", "sudo"),
        ("watch 'ls; reboot'", "reboot"),
        ("nice git rebase -ix 'true; reboot' HEAD~2", "reboot"),
        ("timeout 60 npm exec -c 'true; reboot'", "reboot"),
        ("timeout 9 rsync -e 'true; reboot' a b", "reboot"),
        ("env GIT_EDITOR='true; reboot' git commit", "reboot"),
        ("flock f -c 'ls; reboot'", "reboot"),
        ("cmd /c dir '&' shutdown", "shutdown"),
        ("timeout 5 ssh box 'ls; reboot'", "reboot"),
        ("timeout 5 git submodule foreach 'ls; sudo ls'", "sudo"),
        ("awk 'BEGIN { system(\"sudo ls\") }'", "sudo"),
    ],
)
def test_the_blocklist_splits_only_what_a_shell_would(eldon, line, rule):
    assert CommandRules(Settings.load().home).blocked(shlex.split(line)) == rule


@pytest.mark.parametrize(
    "line",
    [
        *("pip -q install x", "pip3.12 install x", "python3.12 -m pip install x", "python -m pip download x"),
        *("py -3 -m pip -q install x", "npm --prefix web install", "yarn", "yarn --frozen-lockfile", "git -C a pull"),
    ],
)
def test_an_install_needs_the_network_however_it_is_spelled(line):
    assert needs_network(line.split())


@pytest.mark.parametrize(
    "line", ["pip -q list", "python a.py -m pip install", "npm --silent run install", "yarn test", "yarn --version"]
)
def test_other_commands_of_a_package_manager_need_none(line):
    assert not needs_network(line.split())


@pytest.mark.parametrize(
    ("line", "output"),
    [
        (r'grep -c "pear$\|apple" b.txt', "2"),
        ("ls b.txt missing 2>&1 >/dev/null | wc -l", "1"),
        ("echo hi > /dev/stderr | grep -q hi || echo unseen", "hi\nunseen"),
        ("ls missing 2> /dev/stdout | wc -l", "1"),
        ("echo hi 2>/dev/null >&2", "[Finished, with no output]"),
        ("ls b.txt missing &> both; wc -l < both", "2"),
    ],
)
async def test_quotes_and_streams_mean_what_they_do_in_a_shell(eldon, line, output):
    eldon.write("b.txt", "pear\napple\n")

    assert await eldon.call("shell", cmd=line) == output


async def test_a_step_that_cannot_start_loses_neither_a_file_nor_earlier_output(eldon):
    log = eldon.write("log.txt", "kept")

    assert "no program" in await eldon.error("shell", cmd="true; echo a > log.txt | no_such_program", yes=True)
    assert (await eldon.error("shell", cmd="echo hi; echo a > log.txt/y")).startswith("hi\nNot a directory")
    assert log.read_text() == "kept"


@pytest.mark.parametrize(
    ("start", "advice"),
    [("source .venv/bin/activate", "always active"), (". env.sh", "sourced"), ("export CI=1", "NAME=value COMMAND")],
)
async def test_a_shells_own_commands_are_explained_and_not_asked_about(eldon, start, advice):
    assert advice in await eldon.error("shell", cmd=f"{start} && pytest")


async def test_a_glob_has_links_that_lead_outside_but_nothing_behind_them(eldon):
    eldon.write("d/a.txt", "")
    outside = eldon.write("../outside/b.txt", "").resolve()
    (eldon.workspace / "d/b.txt").symlink_to(outside)
    (eldon.workspace / "d/away").symlink_to(outside.parent)

    assert await eldon.call("shell", cmd="echo d/*/*.txt") == "d/*/*.txt"
    await eldon.call("shell", cmd="rm d/* && rmdir d")
    assert outside.exists()


async def test_files_are_moved_copied_and_removed_where_no_such_programs_exist(eldon, monkeypatch):
    monkeypatch.setattr(Sandbox, "which", lambda self, name: None)
    eldon.write("a/one.txt", "1")
    eldon.write("kept/one.txt", "other")
    (eldon.workspace / "a/link").symlink_to("../kept")

    await eldon.call("shell", cmd="cp -r a b && mv b/one.txt two.txt && cp -n two.txt kept/one.txt && cp two.txt kept")
    await eldon.call("shell", cmd="rm -rf a gone && rm b/link && rmdir b")
    for line, message in {
        "rm kept": "takes -r",
        "rm -rf .": "current folder",
        "rm -i two.txt": "-i isn't supported",
        "cp -r kept kept": "into itself",
        "mv two.txt nowhere/": "no such folder",
        "mv two.txt kept/two.txt .": "same name",
    }.items():
        assert message in await eldon.error("shell", cmd=line)

    left = {path.relative_to(eldon.workspace).as_posix(): path.read_text() for path in eldon.workspace.rglob("*.*")}
    assert left == {"two.txt": "1", "kept/two.txt": "1", "kept/one.txt": "other"}
