"""Files for the tests, written by the libraries that people write them with."""

import io
import random
import zipfile

import openpyxl
from reportlab.pdfgen.canvas import Canvas

_WORDS = (
    "pump valve pressure seal flow motor housing bearing inspect replace clean tighten the a of with before after "
    "operator manual service interval filter oil shaft coupling gasket bolt torque level gauge panel switch"
)


def filler(seed, lines):
    words, pick = _WORDS.split(), random.Random(seed).choices
    return [" ".join(pick(words, k=13)).capitalize() + "." for _ in range(lines)]


def pdf(pages, bookmarks=(), **options):
    """`pages` are lists of lines; one with none gets a drawing. `bookmarks` maps a page's number to its title."""
    canvas = Canvas(stream := io.BytesIO(), **options)
    for number, lines in enumerate(pages, 1):
        text = canvas.beginText(40, 800)
        text.textLines(lines)
        canvas.drawText(text)
        if not lines:
            canvas.rect(50, 50, 400, 600, fill=1)
        if number in bookmarks:
            canvas.bookmarkPage(str(number))
            canvas.addOutlineEntry(bookmarks[number], str(number))
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def manual(fact, page=217):
    """300 full pages, with `fact` in the middle of one."""
    pages = [filler(number, 45) for number in range(300)]
    pages[page - 1][20] = fact
    pages[0][0] = f"How long the warranty on the impeller lasts {'. ' * 30}{page}"
    return pdf(pages, {number: f"Chapter {number // 30 + 1}" for number in range(1, 300, 30)})


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book)


def saved(document):
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def repacked(data, part, change):
    """An Office file with `change` applied to the bytes of one part."""
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(stream := io.BytesIO(), "w", 8, compresslevel=1) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == part else old.read(name))
    return stream.getvalue()
