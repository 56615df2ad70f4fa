"""`eldon chat`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import AsyncIterator

from eldon.app import open_runtime
from eldon.cli.chat.conversation import Chat
from eldon.cli.chat.piped import piped_lines
from eldon.cli.invoke import Action, positive
from eldon.cli.terminal import Terminal
from eldon.core.settings import Settings
from eldon.core.task import Rights, Task


def chat(parser: ArgumentParser) -> Action:
    parser.add_argument("--continue", dest="go_on", action="store_true", help="carry on this workspace's last chat")
    parser.add_argument("--max-turns", type=positive, metavar="N", help="steps for each message (default: 20)")
    parser.add_argument("--think", action="store_true", help="let the model think before each step")
    parser.add_argument("--yes", action="store_true", help="grant what would be asked; never what is refused")
    return _chat


async def _chat(arguments: Namespace, settings: Settings) -> int:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return 0 if await _converse(arguments, settings, Terminal(), piped_lines(), is_typed=False) else 1

    from eldon.cli.chat.screen import Screen, without_echo

    screen = Screen(settings.home)
    screen.say(f"ELDON in {settings.workspace}. /help lists the keys and commands.")
    with without_echo():
        await _converse(arguments, settings, screen, screen.messages(), is_typed=True)
    return 0


async def _converse(
    arguments: Namespace, settings: Settings, terminal: Terminal, messages: AsyncIterator[str], *, is_typed: bool
) -> bool:
    template = Task(
        "",
        max_turns=arguments.max_turns or settings.max_turns,
        think=arguments.think,
        rights=Rights(approve_all=arguments.yes),
        origin="chat",
    )
    async with open_runtime(settings, terminal.say) as runtime:
        conversation = Chat(runtime, terminal, template, is_typed=is_typed)
        if arguments.go_on:
            conversation.pick_up()
        return await conversation.hold(messages)
