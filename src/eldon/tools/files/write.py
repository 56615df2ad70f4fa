"""`fs_write` and `fs_edit`. Both keep a file's encoding, line ends and permissions."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from eldon.core.errors import ToolError
from eldon.core.files import decode
from eldon.core.text import count
from eldon.core.tool import Effect, tool
from eldon.tools.context import ToolContext
from eldon.tools.files.access import existing_file, save
from eldon.tools.files.passage import replace_passage
from eldon.tools.files.read import READERS, text_encoding
from eldon.tools.files.syntax import syntax_fault

MAX_EDITED_BYTES = 64 << 20

_NOT_TEXT = frozenset((".odt", ".odp")).union(*READERS.values())


@tool(effect=Effect.WRITES_FILES)
def fs_write(ctx: ToolContext, path: str, content: str, mode: Literal["replace", "append"] = "replace") -> str:
    """Write a text file, or append to one."""
    if not path.strip() or path.endswith(("/", "\\")):
        raise ToolError("path needs a file's name. Folders are made as they are needed.")
    target = ctx.gate.writable(path)
    if target.suffix.lower() in _NOT_TEXT:
        raise ToolError(f"{path} is not a text format. Make it with code_run, or write .csv or .md instead.")
    lines = count(len(content.splitlines()), "line")
    if mode == "append" and target.is_file():
        before = _TextFile.read(target, path)
        meet_mid_line = bool(before.text[-1:].strip("\r\n") and content[:1].strip("\r\n"))
        # Models often leave out a last line end. Only a text without any is taken to be one line, in pieces.
        if meet_mid_line and "\n" not in before.text + content:
            save(ctx, target, before.encoded(before.text + content))
            return f"Appended to the only line of {path}, with no line break."
        save(ctx, target, before.encoded(before.text + before.with_line_ends("\n" * meet_mid_line + content)))
        return f"Appended {lines} to {path}."
    verb = "Replaced" if target.exists() else "Created"
    data = content.encode()
    if target.is_file():
        with suppress(ToolError):  # It isn't text, or its encoding can't hold the new content.
            before = _TextFile.read(target, path)
            data = before.encoded(before.with_line_ends(content))
        if target.stat().st_size == len(data) and target.read_bytes() == data:
            return f"Nothing changed: {path} held exactly that already."
    save(ctx, target, data)
    return f"{verb} {path}: {lines}.{_warning(target, content)}"


@tool(effect=Effect.WRITES_FILES | Effect.READS_FILES)
def fs_edit(ctx: ToolContext, path: str, old: str, new: str) -> str:
    """Replace one passage of a text file.

    Args:
        old: Text that is in the file now, enough of it to be unique.
    """
    target = ctx.gate.writable(path)
    before = _TextFile.read(existing_file(ctx, path, "fs_write makes a new file."), path)
    text, line = replace_passage(before.text, before.with_line_ends(old), before.with_line_ends(new), path)
    save(ctx, target, before.encoded(text))
    warning = _warning(target, text)
    return f"Edited {path} at line {line}." + ("" if warning and _warning(target, before.text) else warning)


def _warning(file: Path, text: str) -> str:
    """No more than that: the file may be half done, or in a newer dialect than our parser's."""
    return f" But it doesn't parse: {fault}" if (fault := syntax_fault(file, text)) else ""


@dataclass(frozen=True)
class _TextFile:
    text: str
    encoding: str
    byte_order_mark: bytes

    @classmethod
    def read(cls, file: Path, shown: str) -> "_TextFile":
        text_encoding(file, shown)
        if file.stat().st_size > MAX_EDITED_BYTES:
            raise ToolError(f"{shown} is over {MAX_EDITED_BYTES >> 20} MB, too large to edit. Use code_run.")
        data = file.read_bytes()
        text, encoding = decode(data)
        body = text.encode(encoding, errors="replace")
        if not data.endswith(body):
            raise ToolError(f"{shown} holds bytes that aren't text, and an edit would damage them. Use code_run.")
        return cls(text, encoding, data[: len(data) - len(body)])

    def with_line_ends(self, text: str) -> str:
        mostly_windows = 2 * self.text.count("\r\n") > self.text.count("\n")
        return text.replace("\r\n", "\n").replace("\n", "\r\n") if mostly_windows else text

    def encoded(self, text: str) -> bytes:
        try:
            return self.byte_order_mark + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise ToolError(f"The file is in {self.encoding}, which has no {text[error.start]!r}.") from None
