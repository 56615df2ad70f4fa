"""`eldon template` and `eldon stop`."""

from argparse import ArgumentParser, Namespace

from eldon.cli.invoke import Action
from eldon.core.settings import Settings
from eldon.core.text import count


def template(parser: ArgumentParser) -> Action:
    parser.add_argument("--large", action="store_true", help="for 12B and larger, in place of E2B and E4B")
    return _template


def stop(parser: ArgumentParser) -> Action:
    return _stop


def _template(arguments: Namespace, settings: Settings) -> int:
    from eldon.model.gemma4.prompt import template_source

    print(template_source(empty_thought=arguments.large), end="")
    return 0


async def _stop(arguments: Namespace, settings: Settings) -> int:
    from eldon.model.local import process
    from eldon.tools.browser.sessions import Sessions

    print("Stopped llama-server." if process.stop(settings.home) else "ELDON has no llama-server running.")
    if closed := await Sessions(settings).close_all():
        print(f"Closed {count(closed, 'browser session')}.")
    return 0
