"""Parsing a command line into pipelines of argument lists."""

import glob
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from eldon.core.errors import ToolError

MAX_LINE = 64 * 1024

_JOINERS = ("&&", "||", ";")
_OPERATOR = re.compile(r"&&|\|\||2>&1|1?>&2|&>>?|[12]?>>?|<<|[|;<&()\n]")
_SINGLE, _ENDS_WORD = r"'(?P<single>[^']*)'", r""" \t\r\n|&;<>()'\""""
_POSIX_PART = re.compile(
    rf'{_SINGLE}|"(?P<double>(?:[^"\\]|\\.)*)"|(?P<plain>[^{_ENDS_WORD}\\]+)|\\(?P<escaped>.?)', re.DOTALL
)
# In "C:\My Files\" the last backslash escapes nothing.
_WINDOWS_PART = re.compile(rf'{_SINGLE}|"(?P<double>(?:\\"(?![\s|&;<>]|$)|[^"])*+)"|(?P<plain>[^{_ENDS_WORD}]+)')
_EXPANSION = re.compile(r"`|\$[({A-Za-z_?]")
_BRACE_LIST = re.compile(r"\{[^{}]*(,|\d\.\.\d)[^{}]*\}")
_UNSUPPORTED = {
    "\n": "Give one line. Join commands with &&.",
    "&": "Background jobs (&) aren't supported.",
    "<<": "Here-documents (<<) aren't supported. Use fs_write.",
    "(": "Subshells aren't supported. Quote brackets that are part of an argument.",
}
_NO_EXPANSION = "$(...), `...` and $VARIABLES aren't expanded. Use 'single quotes' for a plain $, or code_run."


class Word(NamedTuple):
    text: str
    pattern: str | None = None
    """The word as a glob, if it has a wildcard outside quotes."""
    from_home: bool = False


@dataclass
class Command:
    words: list[Word] = field(default_factory=list)
    redirects: list[tuple[str, Word]] = field(default_factory=list)


@dataclass
class Pipeline:
    joiner: str
    """How it follows the pipeline before: `&&`, `||` or `;`."""
    commands: list[Command]


def parse(line: str, *, backslash_escapes: bool) -> list[Pipeline]:
    """On Windows a backslash separates folders, so there it escapes nothing but a double quote."""
    if len(line) > MAX_LINE or "\0" in line:
        raise ToolError(f"A command is text of at most {MAX_LINE:,} characters.")
    pipelines = [Pipeline(";", [Command()])]
    tokens = _tokens(
        line.strip().removesuffix(";") if not line.strip().endswith("\\;") else line.strip(), backslash_escapes
    )
    for token in tokens:
        command = pipelines[-1].commands[-1]
        if isinstance(token, Word):
            command.words.append(token)
        elif problem := _UNSUPPORTED.get(token.replace(")", "(")):
            raise ToolError(problem)
        elif token in _JOINERS:
            pipelines.append(Pipeline(token, [Command()]))
        elif token == "|":
            pipelines[-1].commands.append(Command())
        elif ">&" in token:
            command.redirects.append(("2>", Word("/dev/stdout")) if token == "2>&1" else (">", Word("/dev/stderr")))
        elif isinstance(target := next(tokens, None), Word):
            command.redirects.append((token.removeprefix("1"), target))
        else:
            raise ToolError(f"{token} needs a file name after it.")
    if not all(command.words for pipeline in pipelines for command in pipeline.commands):
        raise ToolError("A command is missing: the line is empty, or an operator has nothing beside it.")
    return pipelines


def _tokens(line: str, backslash_escapes: bool) -> Iterator[Word | str]:
    position = 0
    while position < len(line):
        if line[position] in " \t\r":
            position += 1
        elif backslash_escapes and line.startswith("\\\n", position):
            position += 2
        elif line[position] == "#" and "\n" not in line[position:]:
            return
        elif operator := _OPERATOR.match(line, position):
            position = operator.end()
            yield operator[0]
        else:
            word, position = _word(line, position, backslash_escapes)
            yield word


def _word(line: str, start: int, backslash_escapes: bool) -> tuple[Word, int]:
    part = _POSIX_PART if backslash_escapes else _WINDOWS_PART
    text, pattern, is_glob, position = "", "", False, start
    while match := part.match(line, position):
        kind, position = match.lastgroup or "", match.end()
        piece = match[kind]
        following = line[position : position + 1] if kind == "plain" else ""  # The ( of $( ends a plain word.
        if kind in ("plain", "double") and _EXPANSION.search(re.sub(r"\\.", " ", piece) + following):
            raise ToolError(_NO_EXPANSION)
        if kind == "plain" and _BRACE_LIST.search(piece):
            raise ToolError("{a,b} isn't expanded. Write each name out, or quote the braces.")
        if kind == "double":
            piece = re.sub(r'\\([\\"$`])' if backslash_escapes else r'\\(")', r"\1", piece)
        is_glob |= kind == "plain" and bool(re.search(r"[*?[]", piece))
        text, pattern = text + piece, pattern + (piece if kind == "plain" else glob.escape(piece))
    if line[position : position + 1] in ("'", '"'):
        raise ToolError(f"The quote {line[position]} is never closed.")
    return Word(text, pattern if is_glob else None, from_home=line[start] == "~"), position
