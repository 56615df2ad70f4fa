"""The ZIP of XML parts that an Office file is."""

import io
import posixpath
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import BadZipFile, ZipFile

from eldon.core.errors import ToolError

MAX_UNPACKED = 1 << 30
MAX_XML = 128 << 20
OLE = b"\xd0\xcf\x11\xe0"
"""How the formats of Office 97 start, and the wrapper of an encrypted file."""
ENCRYPTED = "The file is encrypted. Ask the user for a copy without a password."
DAMAGED = "The file is damaged, or is not what its name says. Ask the user for another copy."


class Package:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive

    def read(self, part: str) -> bytes:
        return self._archive.read(part)

    def xml(self, part: str) -> Element:
        """A part, with bare names: Office's two editions of its format differ in little but namespaces."""
        if self._archive.getinfo(part).file_size > MAX_XML:
            raise ToolError(f"The file's text unpacks to more than the limit of {MAX_XML >> 20} MB.")
        root = ElementTree.fromstring(self.read(part))
        for element in root.iter():
            element.tag = _bare(element.tag)
            element.attrib = {_bare(name): value for name, value in element.attrib.items()}
        return root

    def linked(self, part: str, kind: str) -> dict[str, str]:
        """The parts of one kind that `part` refers to, by the ids that it uses for them."""
        folder, name = posixpath.split(part)
        try:
            links = self.xml(posixpath.join(folder, "_rels", f"{name}.rels"))
        except KeyError:
            return {}
        return {
            link.attrib["Id"]: posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
            for link in links
            if link.attrib["Type"].endswith(f"/{kind}")
        }

    def elements(self, part: str, kind: str, tag: str) -> Iterator[Element]:
        """Those with that tag, in the parts of one kind that `part` refers to."""
        return (element for linked in self.linked(part, kind).values() for element in self.xml(linked).iter(tag))

    def main_part(self) -> str:
        return self.linked("", "officeDocument").popitem()[1]


@contextmanager
def opened(data: bytes) -> Iterator[Package]:
    if data.startswith(OLE):
        is_encrypted = "EncryptedPackage".encode("utf-16-le") in data
        raise ToolError(ENCRYPTED if is_encrypted else "The file is in Office 97's format. Ask for it as a PDF.")
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
                raise ToolError(f"The file unpacks to more than the limit of {MAX_UNPACKED >> 20:,} MB.")
            yield Package(archive)
    except (BadZipFile, zlib.error, EOFError, LookupError, ElementTree.ParseError, RecursionError):
        raise ToolError(DAMAGED) from None


def value_at(element: Element, path: str) -> str:
    return next((found.get("val", "") for found in element.iterfind(path)), "")


def _bare(name: str) -> str:
    namespace, _, local = name.rpartition("}")
    return f"r:{local}" if namespace.endswith("/relationships") and local == "id" else local
