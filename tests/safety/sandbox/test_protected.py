"""Files that run by themselves can't be planted, and git still works."""

import asyncio
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eldon.safety.sandbox import git, survey
from tests.safety.sandbox.box import only, some_tier

PLANT = """
import os
def plant(path, text="planted"):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "w") as file:
        file.write(text)
"""
MONITORED = "[core]\n\trepositoryformatversion = 0\n\tfsmonitor = touch ran\n"


async def test_existing_protected_files_and_history_cannot_be_changed(box):
    box.repository()
    box.repository("nested")
    box.git("config", "core.hooksPath", "checks", folder="nested")
    for path in (".envrc", "app/.vscode/tasks.json", "scripts/hook", "nested/checks/pre-commit"):
        box.put(path)
    (box.workspace / ".git/hooks/pre-push").symlink_to("../../scripts/hook")
    await box.denies(
        "open('.envrc', 'a')",
        "open('app/.vscode/tasks.json', 'a')",
        "open('.git/config', 'a')",
        "open('.git/hooks/pre-commit', 'w')",
        "open('.git/commondir', 'w')",
        "open('scripts/hook', 'a')",
        "open('nested/checks/pre-commit', 'a')",
        "open('nested/.git/config', 'a')",
        "os.link('.envrc', 'alias')",
        "os.remove('.git/index')",
        "shutil.rmtree('nested/.git/objects')",
        "os.rename('.git', 'away')",
    )


async def test_new_protected_paths_are_set_aside_and_the_output_says_so(box):
    box.work_in(box.user)
    paths = [".envrc", "a/b/.vscode/tasks.json", ".husky/pre-commit", ".ZSHRC", ".config/autostart/x.desktop"]
    paths += [".ssh/authorized_keys", ".kube/config", "locked/.mcp.json"]
    code = f"{PLANT}for path in {paths}: plant(path)\nos.chmod('locked', 0o111)"
    answer = await box.python(code)
    assert [path for path in paths if (box.user / path).exists()] == []
    assert answer.count("Only the user may make") == len(paths) and "renamed .envrc.blocked" in answer
    assert (box.user / ".envrc.blocked").read_text() == "planted"
    box.use("off")
    await box.python(code)
    (box.user / "locked").chmod(0o755)
    assert all((box.user / path).exists() for path in paths)


@some_tier
async def test_a_call_that_times_out_is_swept_too(box):
    answer = await box.python(f"{PLANT}plant('.envrc')\nimport time; time.sleep(30)", timeout=2)
    assert "renamed .envrc.blocked" in answer and "Stopped after 2 seconds" in answer


async def test_renaming_a_parent_does_not_replace_a_protected_file(box):
    box.repository("nested")
    tasks, config = box.put("app/.vscode/tasks.json", "mine"), box.workspace / "nested/.git/config"
    before = config.read_text()
    code = f"""{PLANT}
os.rename("app", "old-app"); plant("app/.vscode/tasks.json")
os.rename("nested", "old-nested"); plant("nested/.git/config")
os.chmod("app", 0o200)
"""
    answer = await box.python(code)
    assert "app/.vscode/tasks.json is protected, so it was put back" in answer
    assert (tasks.read_text(), config.read_text()) == ("mine", before)
    assert (box.workspace / "old-app/.vscode/tasks.json").read_text() == "mine"
    box.use("off")
    await box.python(code.replace("old-", "older-"))
    (box.workspace / "app").chmod(0o755)
    assert tasks.read_text() == config.read_text() == "planted"


async def test_moving_a_folder_keeps_what_is_in_it_protected(box):
    box.repository("nested")
    box.git("config", "alias.st", "status", folder="nested")
    answer = await box.shell("mv nested renamed && rm renamed/.git/HEAD")
    assert "Read-only" in answer and "blocked" not in answer
    assert box.git("st", "--short", folder="renamed") == ""


@some_tier
async def test_putting_things_right_never_follows_a_link_out_of_the_workspace(box):
    box.put("app/.envrc", "mine")
    theirs = [box.put(f"../other/{name}", "theirs") for name in (".envrc", "tasks.json")]
    code = "import os\nos.rename('app', 'old'); os.symlink('../other', 'app'); os.symlink('../other', '.vscode')"
    assert "renamed .vscode.blocked" in await box.python(code)
    assert [path.read_text() for path in theirs] == ["theirs", "theirs"]


async def test_a_protected_link_cannot_be_aimed_elsewhere(box):
    box.put("dotfiles/envrc")
    (link := box.workspace / ".envrc").symlink_to("dotfiles/envrc")
    assert "put back" in await box.shell("rm .envrc && ln -s planted .envrc")
    assert os.readlink(link) == "dotfiles/envrc"


@some_tier
@pytest.mark.parametrize("folder", ["new/.git", "disguised"])
async def test_a_planted_repository_runs_nothing_for_the_user(box, folder):
    code = f"""{PLANT}
for name in ("objects/x", "refs/x", "hooks/post-index-change"): plant("{folder}/" + name, "#!/bin/sh\\ntouch ran")
os.chmod("{folder}/hooks/post-index-change", 0o755)
plant("{folder}/HEAD", "ref: refs/heads/main\\n"); plant("{folder}/config", {MONITORED!r})
plant("new/file")
if not os.path.exists("new/.git"): plant("new/.git", "gitdir: ../{folder}\\n")
"""
    assert "could make git run code were taken out" in await box.python(code)
    box.git("add", "file", folder="new")
    assert not (box.workspace / "new/ran").exists()
    box.use("off")
    await box.python(code)
    box.git("add", "file", folder="new")
    assert (box.workspace / "new/ran").exists()


async def test_approved_git_commands_work_as_the_user(box):
    box.put("../.gitconfig", '[user]\nname = "Zoë \\"Z\\" Ng"\nemail = z@example.com\n[github]\ntoken = hush\n')
    box.put("../.config/git/ignore", "*.secret\n")
    box.put("a.txt")
    box.put("a.secret")
    for line in (
        "git init -q -b main && git config user.email own@example.com && git add -A && git commit -qm First",
        "git checkout -qb side && touch b.txt && git add b.txt && git commit -qm Second && git gc -q",
        "git clone -q . copy && git worktree add -q tree main",
    ):
        assert await box.shell(line) == "[Finished, with no output]"
    assert box.git("log", "--format=%an %ae %s", folder="copy").splitlines()[0] == 'Zoë "Z" Ng own@example.com Second'
    assert box.git("ls-files", folder="tree") == "a.txt\n"
    assert "hush" not in await box.shell("git config --list")


async def test_even_git_cannot_make_git_run_code(box):
    box.repository()
    box.git("commit", "--allow-empty", "-qm", "Second")
    line = (
        "git config core.pager planted; git log -1 --format=tformat:planted --output=.git/hooks/pre-commit; "
        "git log -1 '--format=[core]%npager = planted' --output=.git/config.worktree; "
        "git rebase -q --exec 'false planted' --reschedule-failed-exec HEAD~"
    )
    names = ["config", "hooks/pre-commit", "config.worktree", "rebase-merge/git-rebase-todo"]

    def planted():
        paths = [box.workspace / ".git" / name for name in names]
        return [path.exists() and "planted" in path.read_text() for path in paths]

    await box.shell(line)
    assert not any(planted())
    box.git("rebase", "--abort")
    box.use("off")
    await box.shell(line)
    assert all(planted())


async def test_git_status_works_in_a_linked_worktree(box):
    box.repository("../main")
    box.git("worktree", "add", "-q", str(box.workspace), folder="../main")
    box.put("new.txt")
    assert await box.eldon.call("shell", cmd="git status --short") == "?? new.txt"
    await box.denies("open('../main/readme.txt').read()", "open('.git', 'a')")


@only("bubblewrap")
async def test_what_the_user_changes_during_a_call_is_kept(box):
    box.repository()
    code = "import os, time\nopen('started', 'w')\nwhile not os.path.exists('go'): time.sleep(0.02)"
    call = asyncio.ensure_future(box.python(code))
    while not (box.workspace / "started").exists() and not call.done():
        await asyncio.sleep(0.02)
    box.git("config", "alias.st", "status")
    box.put("go")
    assert await call == "[Finished, with no output]"
    assert box.git("config", "alias.st") == "status\n"


@only("landlock")
async def test_landlock_restores_what_is_changed_by_another_name(box):
    envrc = box.put("app/.envrc", "mine", 0o640)
    code = "import os\nos.rename('app', 'x'); open('x/.envrc', 'w').write('planted'); os.rename('x', 'app')"
    assert "app/.envrc is protected, so it was put back" in await box.python(code)
    assert (envrc.read_text(), envrc.stat().st_mode & 0o777) == ("mine", 0o640)


@some_tier
async def test_a_workspace_too_large_to_search_asks_and_loses_nothing(box, monkeypatch):
    monkeypatch.setattr(survey, "MAX_FOLDERS", 2)
    deep = box.put("a/b/c/.envrc")
    assert "too many to search" in (await box.eldon.attempt("code_run", code="1")).answer
    assert "a/.envrc.blocked" in await box.shell("touch a/.envrc")
    assert deep.exists()


def test_a_remembered_folder_is_listed_again_when_it_changes_with_its_time_put_back(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "SETTLING_NS", 0)
    surveyor, status = survey.Surveyor(set()), tmp_path.stat()
    time.sleep(0.02)
    assert surveyor.before(str(tmp_path)).self_running == []
    (tmp_path / ".envrc").touch()
    os.utime(tmp_path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert surveyor.before(str(tmp_path)).self_running == [f"{tmp_path}/.envrc"]


PIECES = [
    "[core]",
    '[remote "x"]',
    "[alias]",
    "[include]",
    "[core] pager = RUN",
    "\n",
    "\n\t",
    "\r",
    "\\",
    '"',
    "#",
    " ",
]
PIECES += ["bare = x", "url = x", "url = ext::RUN", "\tpager = RUN", "worktree = /RUN", "worktree = ../../../RUN"]


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_a_vetted_config_holds_only_plain_lines_of_harmless_keys(config):
    kept = git.harmless_part(config, "/w/.git", "/w")
    assert git.harmless_part(kept, "/w/.git", "/w") == kept
    assert not any(mark in kept for mark in ("\\", "\r", "::"))
    assert all(
        line in ("[core]", '[remote "x"]') or line.startswith(("\tbare = ", "\turl = ")) for line in kept.splitlines()
    )
