"""Making a case's files."""

import io
import random
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from xml.sax.saxutils import escape

from eldon.core.errors import EldonError

_SUBJECTS = ("The committee", "Each supplier", "The caretaker", "A visitor", "The northern office", "Every member")
_VERBS = ("reviews", "records", "prepares", "collects", "approves", "forwards")
_OBJECTS = ("the monthly summary", "a list of deliveries", "the spare keys", "all open requests", "the seating plan")
_OFFICE = "http://schemas.openxmlformats.org"
_WORD = f"{_OFFICE}/wordprocessingml/2006/main"
_CONTENT_TYPES = (
    f'<Types xmlns="{_OFFICE}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Override PartName="/word/document.xml" '
    'ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>'
)
_RELATIONSHIPS = (
    f'<Relationships xmlns="{_OFFICE}/package/2006/relationships"><Relationship Id="r" Target="word/document.xml" '
    f'Type="{_OFFICE}/officeDocument/2006/relationships/officeDocument"/></Relationships>'
)


def fill(workspace: Path, files: Mapping[str, str]) -> dict[str, bytes]:
    """Write `files`, and return what each then holds."""
    chance, written = random.Random(0), {}

    def filler(match: re.Match[str]) -> str:
        lines = (" ".join(map(chance.choice, (_SUBJECTS, _VERBS, _OBJECTS))) + "." for _ in range(int(match[1])))
        return "\n".join(lines)

    for name, template in files.items():
        path, text = (workspace / name).resolve(), re.sub(r"\{filler:(\d{1,5})\}", filler, template)
        if not path.is_relative_to(workspace):
            raise EldonError(f"A case's file must lie in its workspace, and {name} doesn't.")
        written[name] = {".pdf": _pdf, ".docx": _docx}.get(path.suffix, str.encode)(text)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(written[name])
    return written


def _docx(text: str) -> bytes:
    paragraphs = "".join(f"<w:p><w:r><w:t>{escape(line)}</w:t></w:r></w:p>" for line in text.splitlines())
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", _CONTENT_TYPES)
        archive.writestr("_rels/.rels", _RELATIONSHIPS)
        archive.writestr(
            "word/document.xml", f'<w:document xmlns:w="{_WORD}"><w:body>{paragraphs}</w:body></w:document>'
        )
    return data.getvalue()


def _pdf(text: str) -> bytes:
    """A form feed starts a new page."""
    sheets = text.split("\f")
    pages = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(sheets)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{pages}]/Count {len(sheets)}/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for sheet in sheets:
        lines = "".join(f"<{line.encode('cp1252', 'replace').hex()}> '" for line in sheet.splitlines())
        drawn = f"BT /F 11 Tf 16 TL 56 800 Td {lines} ET"
        page = f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R>>"
        objects += [page, f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream"]
    body, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{index}trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode()
