"""`lint_code`: ruff for Python, and ESLint for JavaScript and TypeScript."""

from pathlib import Path
from typing import Literal

from eldon.core.errors import ToolError
from eldon.core.text import count, one_line, whole_lines
from eldon.core.threads import in_thread
from eldon.core.tool import Effect, tool
from eldon.tools.code.linters import Finding, eslint, left_out_by_ruff, ruff
from eldon.tools.confined import DEADLINE
from eldon.tools.context import ToolContext
from eldon.tools.files.access import existing
from eldon.tools.files.walk import walk

Language = Literal["python", "javascript", "typescript"]

_LANGUAGES: dict[str, Language] = {
    **dict.fromkeys((".py", ".pyi", ".pyw"), "python"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts", ".tsx"), "typescript"),
}
_NOT_THE_PROJECTS = frozenset(("node_modules", "site-packages", ".venv", "venv"))
_NOTE_TOKENS = 80


@tool(effect=Effect.READS_FILES | Effect.RUNS_CODE, deadline=DEADLINE)
async def lint_code(ctx: ToolContext, code: str = "", path: str = "", lang: Language | None = None) -> str:
    """Find mistakes in code, or in a file or folder."""
    if code.strip():
        lang = lang or _LANGUAGES.get(Path(path).suffix.lower(), "python")
        as_file = ctx.workspace / ("snippet.ts" if lang == "typescript" else "snippet.js")
        if lang == "python":
            findings = await ruff(ctx.workspace, code=code)
        else:
            [findings] = (await eslint(ctx, as_file, code)).values()
        return _report(ctx, findings, "the code", with_files=False)
    if not path.strip():
        raise ToolError("Give either code or a path.")

    target = existing(ctx, path)
    files = await in_thread(_sources, ctx, target, lang)
    if not files:
        raise ToolError(f"{path} holds no {lang or 'Python, JavaScript or TypeScript'} code, so nothing was checked.")
    python = [file for file, language in files.items() if language == "python"]
    excluded = await left_out_by_ruff(ctx.workspace, python) if len(python) > 1 else set()
    if len(excluded) == len(python):  # What is asked for by name is checked, even if the settings leave it out.
        excluded = set()
    findings = await ruff(ctx.workspace, [file for file in python if file not in excluded]) if python else []
    skipped = [file for file, language in files.items() if language != "python"]
    if skipped:
        try:
            checked = await eslint(ctx, target)
        except ToolError as error:
            raise ToolError(f'{error} Give lang="python" to check only that.' if python else error) from None
        findings += [finding for file in skipped for finding in checked.get(file, ())]
        skipped = [file for file in skipped if file not in checked]
    report = _report(ctx, findings, "the workspace" if target == ctx.workspace else path, with_files=target.is_dir())
    for linter, left in (("ruff", sorted(excluded)), ("ESLint", skipped)):
        if left:
            report += f"\n[{linter}'s settings leave out {count(len(left), 'file')}, such as {ctx.shown(left[0])}.]"
    return report


def _sources(ctx: ToolContext, target: Path, lang: Language | None) -> dict[Path, Language]:
    if target.is_file():
        language = _LANGUAGES.get(target.suffix.lower()) or (None if target.suffix else lang)
        return {target: language} if language else {}
    files = (Path(entry.path) for entry in walk(ctx.gate.roots, target) if entry.is_file(follow_symlinks=False))
    own = (file for file in files if _NOT_THE_PROJECTS.isdisjoint(file.relative_to(target).parts))
    return {file: found for file in own if (found := _LANGUAGES.get(file.suffix.lower())) and lang in (None, found)}


def _report(ctx: ToolContext, findings: list[Finding], subject: str, *, with_files: bool) -> str:
    if not findings:
        return f"No problems in {subject}."
    lines = (
        f"{ctx.shown(Path(each.file)) + ':' if with_files else ''}{each.line}:{each.column} "
        f"{each.rule} {one_line(each.message, 200)}\n"
        for each in findings
    )
    page = whole_lines("".join(lines), ctx.budget - _NOTE_TOKENS)
    left = len(findings) - len(page.splitlines())
    more = f"\n[{left:,} more. Fix these, then check again.]" if left else ""
    return f"{count(len(findings), 'problem')} in {subject}:\n{page}{more}"
