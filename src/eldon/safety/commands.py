"""Which commands run unasked, which ask, and which never run."""

import fnmatch
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import PureWindowsPath

from eldon.core.files import entries
from eldon.core.home import Home

# Programs whose arguments are another command. Allowing one would allow everything.
_WORD_LAUNCHERS = (
    *("chroot", "command", "env", "exec", "ionice", "nice", "nohup", "setsid", "stdbuf", "strace", "taskset", "time"),
    *("timeout", "unshare", "xargs"),
)
_LAUNCHERS = (
    *_WORD_LAUNCHERS,
    *("ash", "bash", "busybox", "cmd", "csh", "dash", "fish", "ksh", "powershell", "pwsh", "sh", "tcsh", "wsl", "zsh"),
    *("flock", "parallel", "script", "start", "watch"),
)
# Other commands that hand an argument to a shell, and a word that shows it.
_SCRIPT_SIGNS = {
    **dict.fromkeys(("ssh", "su", "sg", "mksh", "rbash", "nu", "xonsh", "tmux", "screen", "gawk", "mawk"), ".*"),
    "env": r"-\w*S.*|--s.*|\w+=.*[;&|(`]",
    "git": r"foreach|filter-branch|-\w*x|--extcmd|--exec",
    "rsync": r"-\w*e|--rsh",
    **dict.fromkeys(("npm", "npx"), "-c|--call"),
}
# Arguments that make an otherwise harmless program start another.
_LAUNCHING_ARGUMENTS = {
    "find": r"-(exec|execdir|ok|okdir)",
    "git": r"-c.*|--(config-env|exec|ext-diff|open-f|upload-pack|receive-pack).*|-O.*",
    "rg": r"--(pre|hostname-bin)(=.*)?",
    "sort": r"--com.*",
    "split": r"--fil.*",
    "tar": r"--(to-com|use|checkpoint-a|rsh|rmt|info|new-vol).*|-[a-zA-Z]*[IF].*",
    "zip": r"-TT.*|--unzip-c.*",
    "awk": r"(?s).*(system\s*\(|\|).*",
    "go": r"--?(exec|toolexec|vettool)(=.*)?",
}
_BEFORE_A_COMMAND = re.compile(r"-.*|/\w|\w+=.*|[\d.]+[smh]?|\{\}")
"""A launcher's options, variables and durations."""
# sed can run commands too, so only its everyday scripts pass: print, delete, quit and substitute.
_SED_ADDRESS = r"(?:\d+|\$|/(?:[^/\\]|\\.)*/)"
_SED_SUBSTITUTION = "|".join(
    rf"s{mark}(?:(?:[^{mark}\\]|\\.)*{mark}){{2}}[gipIM\d]*" for mark in (r"/", r"\|", "#", "@")
)
_SED_COMMAND = rf"\s*(?:{_SED_ADDRESS}(?:,{_SED_ADDRESS})?)?\s*!?(?:[pdq=]|{_SED_SUBSTITUTION})\s*"
_SED_SCRIPT = re.compile(rf"{_SED_COMMAND}(?:;{_SED_COMMAND})*;?")
_SED_OPTION = re.compile(r"-[nErzsu]*(?:i\S*)?|--(?:quiet|in-place|regexp-extended)")

_NETWORK_COMMANDS = [
    line.split()
    for line in (
        *("curl", "wget", "ssh", "scp", "sftp", "rsync", "nc", "ping", "dig", "nslookup", "gh", "npx", "uvx"),
        *(f"git {verb}" for verb in ("clone", "fetch", "pull", "push", "ls-remote", "submodule")),
        *(f"{program} {verb}" for program in ("pip", "pipx") for verb in ("install", "download")),
        *(f"uv {verb}" for verb in ("add", "sync", "lock", "pip install")),
        *(
            f"{program} {verb}"
            for program in ("npm", "pnpm", "yarn")
            for verb in ("install", "i", "ci", "add", "update")
        ),
        *(f"cargo {verb}" for verb in ("add", "fetch", "install", "update")),
        *("go get", "go mod", "go install", "poetry add", "poetry install", "bundle install", "gem install"),
    )
]
_PIP_AS_A_MODULE = re.compile(r"(?:py|python[\d.]*)(?: -[\w.]+)* -m ?pip[\d.]*")
# A package manager's options that come before its subcommand, and take the next word.
_TAKES_A_VALUE = re.compile(
    r"-[CFw]|--(prefix|workspace|registry|loglevel|cache|cwd|dir|filter|python|proxy|timeout|retries|log|cert"
    r"|cache-dir|trusted-host|directory|project|color)"
)


def program_name(word: str) -> str:
    """`/usr/bin/Git.exe` is `git`."""
    return re.sub(r"\.(exe|cmd|bat|com)$", "", PureWindowsPath(word).name.lower())


class CommandRules:
    def __init__(self, home: Home) -> None:
        self._allowed = [_rule(line) for line in entries(home.read("allowlist.txt"))]
        self._blocked = [_rule(line) for line in entries(home.read("blacklist.txt"))]

    def blocked(self, argv: Sequence[str]) -> str | None:
        """The blocklist's line that `argv`, or a command that it would launch, matches."""
        for program, *arguments in _launched(argv) if launches_others(argv) else [list(argv)]:
            for name, *needed in self._blocked:
                if fnmatchcase(program_name(program), name) and all(fnmatch.filter(arguments, one) for one in needed):
                    return " ".join([name, *needed])
        return None

    def allowed(self, argv: Sequence[str]) -> bool:
        return any(_starts_with(argv, rule) for rule in self._allowed)

    def subject(self, argv: Sequence[str]) -> str:
        """What a yes to `argv` covers. A yes to `git commit` is not a yes to all of git."""
        name, *arguments = _plain(argv)
        rules = (*self._allowed, *_NETWORK_COMMANDS)
        has_subcommands = any(len(rule) > 1 and rule[0] in (name, _unversioned(name)) for rule in rules)
        has_subcommands |= name in ("python", "python3", "py")  # For -m.
        if not has_subcommands or not arguments:
            return name
        return " ".join([name, *(arguments if arguments[0].startswith("-") else arguments[:1])])


def launches_others(argv: Sequence[str]) -> bool:
    name = program_name(argv[0])
    if name == "sed":
        return not _is_everyday_sed(argv[1:])
    pattern = _LAUNCHING_ARGUMENTS.get(name)
    if name == "tar" and argv[1:] and not argv[1].startswith("-"):
        argv = [name, f"-{argv[1]}", *argv[2:]]  # Its first options need no dash.
    # After git's subcommand, -c means something harmless.
    arguments = [word for index, word in enumerate(argv[1:]) if not (index and name == "git" and word[:2] == "-c")]
    return name in _LAUNCHERS or (pattern is not None and any(re.fullmatch(pattern, word) for word in arguments))


def needs_network(argv: Sequence[str]) -> bool:
    name, *arguments = _plain(argv)
    for length in range(1, 5):
        if _PIP_AS_A_MODULE.fullmatch(" ".join([name, *arguments[:length]])):
            name, arguments = "pip", arguments[length:]
            break
    if name == "yarn" and {"-v", "--version", "-h", "--help"}.intersection(arguments):
        return False
    while name != "git" and arguments and arguments[0].startswith("-"):  # Git's options can start programs.
        arguments = arguments[2 if _TAKES_A_VALUE.fullmatch(arguments[0]) else 1 :]
    command = [_unversioned(name), *arguments]
    return command == ["yarn"] or any(_starts_with(command, rule) for rule in _NETWORK_COMMANDS)


def _unversioned(name: str) -> str:
    return re.sub(r"^pip[\d.]+$", "pip", name)


def _rule(line: str) -> list[str]:
    program, *arguments = line.split(" #")[0].split()
    return [program_name(program), *arguments]


def _plain(argv: Sequence[str]) -> list[str]:
    """`argv` with its program's bare name, and without the options that git takes before a subcommand."""
    name, *arguments = program_name(argv[0]), *argv[1:]
    while name == "git" and arguments and arguments[0] in ("-C", "-P", "--no-pager"):
        arguments = arguments[1 + (arguments[0] == "-C") :]
    return [name, *arguments]


def _launched(argv: Sequence[str]) -> list[list[str]]:
    """`argv`, and the commands in it as far as words can tell: each follows an operator or a launcher."""
    commands, is_due = [[argv[0]]], program_name(argv[0]) in _LAUNCHERS
    for word in _words(argv):
        if word is None or re.fullmatch(_LAUNCHING_ARGUMENTS["find"], word):
            is_due = True
        elif is_due and not _BEFORE_A_COMMAND.fullmatch(word):
            commands.append([word])
            is_due = program_name(word) in _LAUNCHERS
        else:
            commands[-1].append(word)
    return commands


def _words(argv: Sequence[str]) -> Iterator[str | None]:
    """The arguments, with None for an operator. They are split only from where a shell may get them."""
    whole = next((index for index in range(len(argv)) if _takes_a_script(argv, index)), len(argv))
    yield from (None if word == ";" else word for word in argv[1 : whole + 1])
    for found in re.finditer(r"""[;&|(`\n]|([^\s;&|()`'"]+)""", " ".join(argv[whole + 1 :])):
        yield found[1]


def _takes_a_script(argv: Sequence[str], index: int) -> bool:
    name = program_name(argv[index])
    if name in _SCRIPT_SIGNS and any(re.match(_SCRIPT_SIGNS[name], word) for word in argv[index + 1 :]):
        return True
    may_launch = name in (*_LAUNCHERS, *_LAUNCHING_ARGUMENTS, "sed") and name not in (*_WORD_LAUNCHERS, "find")
    return may_launch and launches_others(argv[index:])


def _starts_with(argv: Sequence[str], rule: Sequence[str]) -> bool:
    words = _plain(argv)
    return len(words) >= len(rule) and all(map(fnmatchcase, words, rule))


def _is_everyday_sed(arguments: Sequence[str]) -> bool:
    options = [word for word in arguments if word.startswith("-") and word != "-e"]
    after_e = [word for before, word in pairwise(arguments) if before == "-e"]
    scripts = after_e or [word for word in arguments if not word.startswith("-")][:1]
    return all(map(_SED_OPTION.fullmatch, options)) and all(map(_SED_SCRIPT.fullmatch, scripts))
