"""The `eldon` command. Only the chosen command's module is imported, so that starting is quick."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from eldon import __version__

COMMANDS = {
    "run": ("run", "Do one task, to its end"),
    "chat": ("chat", "Have a conversation in the terminal"),
    "serve": ("serve", "Serve the web page and the OpenAI API, and run the schedules"),
    "goal": ("goal", "Split a goal into jobs, and do them in order"),
    "schedule": ("schedule", "Manage the tasks that run by the clock"),
    "resume": ("run", "Continue a run that was interrupted or is waiting for approval"),
    "runs": ("journal", "List the runs"),
    "show": ("journal", "Show a run's steps and the changes that it made"),
    "undo": ("undo", "Restore every file that a run made, changed or deleted"),
    "replay": ("journal", "Check that a run's prompts come out the same, with no model and no effects"),
    "log": ("log", "View the events of all runs"),
    "tools": ("tools", "List the tools"),
    "call": ("tools", "Run one tool, through the same gate"),
    "memory": ("memory", "See, search, export or erase what ELDON remembers"),
    "grants": ("grants", "List or withdraw what is always allowed in this workspace"),
    "eval": ("eval", "Score the model on everyday tasks"),
    "doctor": ("doctor", "Explain the set-up, and what is wrong with it"),
    "template": ("backend", "Print ELDON's chat template for Gemma 4"),
    "stop": ("backend", "Stop the llama-server and browsers that ELDON launched"),
}
"""Name: (module, summary). The module's function of that name adds the command's options and returns its action."""

SHARED_OPTIONS = {
    "workspace": ("DIR", "the folder to work in (default: the current one)"),
    "model": ("NAME", "a preset, a GGUF file or a Hugging Face repository"),
    "backend": ("URL", "use this server and launch nothing"),
    "dialect": ("NAME", "gemma4, tagged or openai (default: what suits the server)"),
    "context": ("N", "the context size, in tokens"),
}
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> NoReturn:
    for stream, encoding in ((sys.stdin, "utf-8-sig"), (sys.stdout, "utf-8"), (sys.stderr, "utf-8")):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows would otherwise get a code page that lacks most characters.
            stream.reconfigure(encoding=encoding, errors="replace")
    arguments = _parse(list(sys.argv[1:] if argv is None else argv))
    try:
        from eldon.cli.invoke import invoke

        code = invoke(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = INTERRUPTED
    except BrokenPipeError:  # As in `eldon log | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 1
    sys.exit(code)


def add_shared_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings")
    for name, (metavar, text) in SHARED_OPTIONS.items():
        # Left unset, so that a subcommand's parser doesn't wipe out a value given before it.
        group.add_argument(f"--{name}", metavar=metavar, help=text, default=argparse.SUPPRESS)


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("eldon", description="A local agent that makes a small model finish real work.")
    parser.add_argument("--version", action="version", version=f"eldon {__version__}")
    add_shared_options(parser)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, (module, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary}.")
        if name in words:
            command.set_defaults(action=getattr(import_module(f"eldon.cli.{module}"), name)(command))
            add_shared_options(command)
    arguments = parser.parse_args(words)
    if "action" not in arguments:
        parser.print_help()
        parser.exit(2)
    return arguments
