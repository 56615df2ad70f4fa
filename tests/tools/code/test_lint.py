import shutil

import pytest

from eldon.safety.sandbox import Sandbox
from tests.tools.mcp import npm

UNUSED = "import os\n"
REASSIGNED = "const a = 1;\na = 2;\nconsole.log(a);\n"


@pytest.fixture(scope="module")
def node_modules():
    return npm.installed("eslint", "10.17.0")


@pytest.fixture
def with_eslint(eldon, node_modules):
    shutil.copytree(node_modules, eldon.workspace / "node_modules", symlinks=True)
    eldon.write(".gitignore", "node_modules/\n")


async def test_python_as_code_as_a_file_and_as_a_folder(eldon):
    eldon.write("pkg/a.py", b"\xef\xbb\xbfimport os\r\n")
    eldon.write("pkg/clean.py", "A = 1\n")
    eldon.write("pkg/venv/lib.py", UNUSED)

    assert await eldon.call("lint_code", code=UNUSED) == "1 problem in the code:\n1:8 F401 `os` imported but unused"
    assert "\n1:8 F401" in await eldon.call("lint_code", path="pkg/a.py", code="")
    assert await eldon.call("lint_code", path="pkg") == "1 problem in pkg:\npkg/a.py:1:8 F401 `os` imported but unused"
    assert await eldon.call("lint_code", path="pkg/clean.py") == "No problems in pkg/clean.py."
    assert "invalid-syntax" in await eldon.call("lint_code", code="def f(:")


async def test_the_projects_rules_count_but_nothing_is_changed(eldon):
    eldon.write("ruff.toml", 'fix = true\nfix-only = true\nlint.select = ["F401", "T201"]')
    file = eldon.write("a.py", UNUSED + "print(1)\n")

    assert "2 problems" in await eldon.call("lint_code", path="a.py")
    assert file.read_text() == UNUSED + "print(1)\n"
    assert sorted(path.name for path in eldon.workspace.iterdir()) == ["a.py", "ruff.toml"]


async def test_a_long_report_gives_the_true_total(eldon):
    for number in range(60):
        eldon.write(f"m{number}.py", "".join(f"print(name{line})\n" for line in range(20)))
    report = await eldon.call("lint_code", path=".")

    shown = len(report.splitlines()) - 2
    assert report.startswith("1,200 problems") and f"[{1200 - shown:,} more." in report


async def test_no_secret_is_quoted(eldon):
    key = eldon.write("../.aws/credentials", "secret_name_here\n").resolve()
    eldon.write("a.py", "A = 1\n")
    (eldon.workspace / "link.py").symlink_to(key)
    assert await eldon.call("lint_code", path=".") == "No problems in the workspace."
    assert (await eldon.error("lint_code", path="link.py")).startswith("Refused")

    eldon.write("ruff.toml", f"extend = '{key}'")
    message = await eldon.error("lint_code", path="a.py")
    assert "settings" in message and "secret_name" not in message


async def test_nothing_checked_is_never_a_success(eldon, monkeypatch):
    monkeypatch.setattr(Sandbox, "which", lambda self, name: None)
    eldon.write("notes.txt", "Words.")
    assert "ESLint is not installed" in await eldon.error("lint_code", code=REASSIGNED, lang="javascript")
    assert "nothing was checked" in await eldon.error("lint_code", path="notes.txt")
    assert "either code or a path" in await eldon.error("lint_code")


async def test_javascript_without_settings(eldon, with_eslint):
    eldon.write("src/a.js", REASSIGNED)
    eldon.write("src/view.jsx", "export const view = <p>Hi</p>;\n")
    eldon.write("src/b.py", UNUSED)
    eldon.write("src/typed.ts", "let a: number = 1;\n")

    assert "\n2:1 no-const-assign" in await eldon.call("lint_code", code=REASSIGNED, lang="javascript")
    assert "nothing was checked" in await eldon.error("lint_code", path="src/typed.ts")
    report = await eldon.call("lint_code", path="src")
    assert report.startswith("2 problems") and "src/a.js:2:1 no-const-assign" in report and "src/b.py:1:8" in report
    assert report.endswith("[ESLint's settings leave out 1 file, such as src/typed.ts.]")


async def test_javascript_by_the_projects_settings(eldon, with_eslint):
    eldon.write("eslint.config.mjs", 'export default [{rules: {"no-console": "error"}}];')
    eldon.write("a.js", REASSIGNED)
    assert (
        await eldon.call("lint_code", path="a.js") == "1 problem in a.js:\n3:1 no-console Unexpected console statement."
    )

    eldon.write("eslint.config.mjs", "export default [")
    assert "ESLint failed" in await eldon.error("lint_code", path="a.js")


async def test_a_named_folder_is_checked_although_ruff_leaves_it_out(eldon):
    for name in ("dist/a.py", "dist/b.py"):
        eldon.write(name, "print(missing)\n")
    eldon.write("main.py", "A = 1\n")

    assert (await eldon.call("lint_code", path="dist")).startswith("2 problems")
    assert await eldon.call("lint_code", path=".") == (
        "No problems in the workspace.\n[ruff's settings leave out 2 files, such as dist/a.py.]"
    )
