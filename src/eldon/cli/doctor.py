"""`eldon doctor`: the set-up, and what is wrong with it. It downloads nothing."""

import platform
import shlex
import shutil
from argparse import ArgumentParser, Namespace
from collections.abc import AsyncIterator, Callable
from contextlib import closing
from typing import NamedTuple

from eldon import __version__
from eldon.app import open_runtime
from eldon.cli.invoke import Action
from eldon.cli.printing import output
from eldon.cli.terminal import Terminal
from eldon.core import machine
from eldon.core.errors import EXPECTED, explain
from eldon.core.say import say_nothing
from eldon.core.settings import Settings
from eldon.model.connect import open_client, trial_record
from eldon.model.detect import model_behind
from eldon.model.local import devices, executable, weights
from eldon.model.trial import examine
from eldon.safety.commands import CommandRules
from eldon.safety.roots import Roots
from eldon.safety.sandbox import Sandbox
from eldon.server.settings import ServeSettings
from eldon.store.database import Database
from eldon.tools.browser.wire import BrowserSettings
from eldon.tools.commerce.settings import CommerceSettings
from eldon.tools.web.settings import WebSettings


class Finding(NamedTuple):
    subject: str
    text: str
    mark: str = "ok"
    """`ok`, `note` or `FAIL`."""


def doctor(parser: ArgumentParser) -> Action:
    return _doctor


async def _doctor(arguments: Namespace, settings: Settings) -> int:
    output(f"ELDON {__version__}, Python {platform.python_version()}, {machine.summary()}")
    sections: dict[str, Callable[[Settings], AsyncIterator[Finding]]] = {
        "home": _home,
        "settings": _tables,
        "safety": _safety,
        "tools": _tools,
        "backend": _backend,
    }
    marks = set()

    def show(finding: Finding) -> None:
        marks.add(finding.mark)
        output(f"{finding.mark:<4}  {finding.subject:<12}  {finding.text}")

    for name, section in sections.items():
        try:
            async for finding in section(settings):
                show(finding)
        except EXPECTED as error:
            show(Finding(name, explain(error), "FAIL"))
    return 1 if "FAIL" in marks else 0


async def _home(settings: Settings) -> AsyncIterator[Finding]:
    home = settings.home
    home.prepare()
    free = shutil.disk_usage(home.root).free / machine.GIB
    yield Finding("home", f"{home.root} ({free:.1f} GB free)", "ok" if free > 0.1 else "FAIL")
    yield Finding("cache", str(home.cache))
    with closing(Database(home.database)) as database:
        [(verdict,)] = database.query("PRAGMA quick_check(1)")
    yield Finding("database", "sound") if verdict == "ok" else Finding("database", f"damaged: {verdict}", "FAIL")


async def _tables(settings: Settings) -> AsyncIterator[Finding]:
    """Elsewhere, each is read only when it is first needed."""
    settings.section("web", WebSettings)
    settings.section("browser", BrowserSettings)
    settings.section("commerce", CommerceSettings)
    settings.section("serve", ServeSettings)
    yield Finding("settings", "sound")


async def _safety(settings: Settings) -> AsyncIterator[Finding]:
    roots = Roots(settings.workspace, settings.home)
    CommandRules(settings.home)
    yield Finding("roots", ", ".join(map(str, roots.folders)))
    sandbox = Sandbox.from_settings(settings, roots)
    asks = f" Code asks first, because {' and '.join(gaps)}." if (gaps := sandbox.gaps()) else ""
    yield Finding("sandbox", f"{sandbox.describe()}.{asks}", "note" if asks or settings.sandbox == "off" else "ok")


async def _tools(settings: Settings) -> AsyncIterator[Finding]:
    async with open_runtime(settings, say_nothing) as runtime:
        toolbox = runtime.toolbox
        yield Finding("tools", f"{len(toolbox.offered())} of {len(toolbox.every_tool())} are set up")
        for tool in toolbox.every_tool().values():
            if missing := toolbox.missing(tool):
                yield Finding(tool.name, missing, "note")


async def _backend(settings: Settings) -> AsyncIterator[Finding]:
    if not settings.backend:
        program = executable.find(settings)
        yield (
            Finding("llama-server", str(program))
            if program
            else Finding("llama-server", "the first run installs it", "note")
        )
        gpus = await devices.list_devices(settings, program) if program else []
        if program:
            yield Finding("GPU", ", ".join(map(str, gpus)) or "none, so the CPU does the work")
        if not (program and weights.is_at_hand(settings, gpus)):
            name = settings.model or weights.default_preset(machine.total_memory(), gpus)
            yield Finding("model", f"{name}: the first run downloads it", "note")
            return
    client, launched = await open_client(settings, Terminal().say, offline=True)
    try:
        yield Finding("server", shlex.join(launched.command) if launched else client.address.url)
        model = await model_behind(client, settings, settings.dialect)
        profile = model.profile
        yield Finding("model", f"{profile.name}, {profile.dialect} dialect, {profile.context:,} tokens of context")
        verdict = await examine(client, model)
        if launched:
            verdict.keep(trial_record(settings, launched, model))
    finally:
        await client.close()
    if profile.dialect == "gemma4":
        problem = verdict.template_problem
        yield Finding(
            "template", problem or "ELDON's prompt matches the model's own template", "FAIL" if problem else "ok"
        )
    advice = "" if profile.dialect == "tagged" else " Try --dialect tagged."
    yield (
        Finding("trial call", f"{verdict.call_problem}.{advice}", "FAIL")
        if verdict.call_problem
        else Finding("trial call", "right")
    )
