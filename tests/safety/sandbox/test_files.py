"""What confined code can read and write."""

import os
import tempfile

from eldon.core.settings import Settings
from eldon.safety.roots import Roots
from eldon.safety.sandbox import Sandbox, Stage
from tests.safety.sandbox.box import only


async def test_the_workspace_and_a_private_temp_folder_are_writable_without_asking(box):
    code = """
import os, shutil, tempfile
os.makedirs("a/b")
open("a/b/made.txt", "w").write("x")
os.chmod("a/b/made.txt", 0o755)
shutil.copy2("a/b/made.txt", tempfile.gettempdir())
os.rename("a/b/made.txt", "moved.txt")
shutil.rmtree("a")
os.mkdir(os.path.expanduser("~/locked"), 0)
print(tempfile.gettempdir())
"""
    temp = await box.eldon.call("code_run", code=code)
    assert os.listdir(box.workspace) == ["moved.txt"]
    assert "eldon-" in temp and not os.path.exists(temp)


async def test_nothing_outside_the_roots_can_be_read_or_changed(box):
    diary = box.put("../diary.txt", "private")
    box.put("../other.txt")
    (box.workspace / "link").symlink_to(diary)
    await box.denies(
        "open('../diary.txt').read()",
        "open('link').read()",
        "open('link', 'a')",
        "open('../new.txt', 'w')",
        "os.mkdir('../new')",
        "os.listdir('..').index('diary.txt') if 'diary.txt' in os.listdir('..') else os.stat('')",
        "os.chmod('../diary.txt', 0o666)",
        "os.chmod('link', 0o600)",
        "os.chmod('diary.txt', 0o644, dir_fd=os.open('..', os.O_PATH))",
        "os.utime('../diary.txt', (0, 0))",
        "os.link('../diary.txt', 'hard')",
        "os.truncate('../diary.txt', 0)",
        "os.rename('../other.txt', 'taken.txt')",
        "os.remove('../diary.txt')",
        f"open({str(box.eldon.home / 'config.toml')!r}).read()",
        f"open({str(box.eldon.home / 'allowlist.txt')!r}, 'a')",
        f"open('/proc/{os.getpid()}/environ').read()",
    )


async def test_shell_is_confined_too(box):
    diary = box.put("../diary.txt", "private")
    line = "cat ../diary.txt; chmod 600 ../diary.txt; touch ../new.txt"
    assert "private" not in await box.shell(line)
    assert diary.stat().st_mode & 0o777 == 0o644 and not (box.user / "new.txt").exists()
    box.use("off")
    assert "private" in await box.shell(line)
    assert diary.stat().st_mode & 0o777 == 0o600 and (box.user / "new.txt").exists()


async def test_an_extra_root_is_read_only_and_its_keys_are_hidden(box):
    box.eldon.configure("fs_roots.txt", str(box.user))
    data = box.put("../data/table.csv", "1,2")
    for secret in ("../.kube/config", "../data/old/.ssh/id", "../data/.netrc"):
        box.put(secret, "key")
    assert await box.shell("cat ../data/table.csv") == "1,2"
    await box.denies(
        "open('../data/table.csv', 'a')",
        "open('../data/new.csv', 'w')",
        "open('../.kube/config').read()",
        "open('../data/old/.ssh/id').read()",
        "open('../data/.netrc').read()",
    )
    reopen = """python -c "open('/proc/self/fd/0', 'w').write('changed')" < ../data/table.csv"""
    await box.shell(reopen)
    assert data.read_text() == "1,2"


async def test_a_home_folder_as_the_workspace_keeps_its_keys_and_eldons_home(box, monkeypatch):
    box.work_in(box.user)
    monkeypatch.setenv("ELDON_HOME", str(box.user / ".local/share/eldon"))
    for path in (".ssh/id", ".config/gh/hosts.yml", "backup/.aws/credentials", "dotfiles/npmrc", ".bashrc"):
        box.put(path, "mine")
    (box.user / ".npmrc").symlink_to("dotfiles/npmrc")
    box.put(".config/fish/config.fish")
    reads = [
        ".ssh/id",
        ".config/gh/hosts.yml",
        "backup/.aws/credentials",
        "dotfiles/npmrc",
        ".local/share/eldon/config.toml",
    ]
    assert await box.python("open('.bashrc').read() + str(open('.config/notes', 'w').write('x'))") == "mine1"
    await box.denies(
        *(f"open({path!r}).read()" for path in reads if box.tier != "landlock"),  # There it asks instead.
        "open('.ssh/authorized_keys', 'w')",
        "open('.local/share/eldon/allowlist.txt', 'a')",
        "open('.bashrc', 'a')",
        "open('.config/fish/conf.fish', 'w')",
        "os.remove('.bashrc')",
        "os.rename('.config', 'settings')",
        "os.rename('backup', 'elsewhere')",
        "os.rename('.local', 'moved'); os.rename('moved', '.local')",
    )


@only("bubblewrap", "landlock")
async def test_only_landlock_asks_when_the_workspace_holds_keys_or_eldons_home(box, monkeypatch):
    box.put("old/.ssh/id")
    monkeypatch.setenv("ELDON_HOME", str(box.workspace / "home"))
    outcome = await box.eldon.attempt("code_run", code="1")
    assert outcome.status == ("needs_approval" if box.tier == "landlock" else "done")
    assert ("holds ELDON's home and keys" in outcome.answer) == (box.tier == "landlock")


async def test_a_readable_path_is_opened_up_even_inside_eldons_home(box):
    for name in ("skills/one/run.txt", "skills/two/run.txt"):
        box.eldon.configure(name, name)
    (planted := box.workspace / "planted").symlink_to(box.eldon.home / "skills/two")
    settings = Settings.load()
    sandbox = Sandbox.from_settings(settings, Roots(box.workspace, settings.home))
    one, two = box.eldon.home / "skills/one", box.eldon.home / "skills/two"
    with sandbox.session([one, planted]) as session:
        commands = [["cat", f"{one}/run.txt"], ["cat", f"{two}/run.txt"], ["touch", f"{one}/new"]]
        assert [await session.run([Stage(argv)], box.workspace) for argv in commands] == [0, 1, 1]
    assert session.output.startswith("skills/one/run.txt")


async def test_a_temp_folder_inside_the_workspace_cannot_be_swapped_for_a_link(box, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(box.workspace))
    await box.denies("os.rename(os.environ['TMPDIR'], 'moved')")


@only("bubblewrap")
async def test_no_descriptor_from_outside_reaches_the_program(box):
    box.repository()
    code = "import glob, os\nprint(*(os.path.realpath(fd) for fd in glob.glob('/proc/*/fd/*')))"
    assert ".git" not in await box.python(code)


@only("landlock")
async def test_shared_memory_is_for_semaphores_only(box):
    await box.denies("os.remove(open(f'/dev/shm/eldon-test-{os.getpid()}', 'w').name)")
