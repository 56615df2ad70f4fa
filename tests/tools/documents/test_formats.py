import docx
import pptx
import pytest

from eldon.tools.documents import package
from eldon.tools.documents.parse import parse
from tests.tools.documents.samples import pdf, repacked, saved, workbook


@pytest.fixture
def read(tmp_path):
    def read(name, data):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return parse(str(tmp_path / name))

    return read


def placed(document):
    assert not document.problem
    return [(passage.place, passage.text) for passage in document.passages]


def word(body):
    """A Word file with that XML for its body."""
    return repacked(
        saved(docx.Document()), "word/document.xml", lambda xml: xml.replace(b"<w:body>", b"<w:body>" + body)
    )


def test_word_keeps_headings_tables_and_headers(read):
    document = docx.Document()
    document.add_heading("Fees", 2)
    document.add_paragraph("Due ").add_run("monthly.").bold = True
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["Rent", "900"], strict=True):
        cell.text = text
    document.sections[0].header.paragraphs[0].text = "Contract 7"
    assert placed(read("a.DOCX", saved(document))) == [
        ("", "## Fees\nDue monthly.\nRent | 900"),
        ("header", "Contract 7"),
    ]


def test_word_numbers_paragraphs_by_their_style(read):
    document = docx.Document()
    for text, style in (("Rent", "List Number"), ("monthly", "List Bullet"), ("Notice", "List Number")):
        document.add_paragraph(text, style)
    assert placed(read("a.docx", saved(document))) == [("", "1. Rent\nmonthly\n2. Notice")]


def test_word_counts_levels_and_restarts_as_word_does(read):
    level = b'<w:lvl w:ilvl="%d"><w:start w:val="1"/><w:numFmt w:val="%s"/><w:lvlText w:val="%s"/></w:lvl>'
    forms = [(0, b"decimal", b"%1."), (1, b"lowerLetter", b"%1(%2)"), (2, b"lowerRoman", b"(%3)")]
    lists = (
        b'<w:abstractNum w:abstractNumId="70">%s</w:abstractNum><w:num w:numId="70"><w:abstractNumId w:val="70"/>'
        b'</w:num><w:num w:numId="71"><w:abstractNumId w:val="70"/><w:lvlOverride w:ilvl="0">'
        b'<w:startOverride w:val="9"/></w:lvlOverride></w:num></w:numbering>'
    ) % b"".join(level % form for form in forms)
    item = (
        b'<w:p><w:pPr><w:numPr><w:ilvl w:val="%d"/><w:numId w:val="%d"/></w:numPr></w:pPr><w:r><w:t>x</w:t></w:r></w:p>'
    )
    items = [(0, 70), (1, 70), (1, 70), (2, 70), (2, 70), (0, 70), (1, 70), (0, 71), (0, 71), (0, 0)]
    data = word(b"".join(item % one for one in items))
    data = repacked(data, "word/numbering.xml", lambda xml: xml.replace(b"</w:numbering>", lists))
    [(_, text)] = placed(read("a.docx", data))
    assert text.replace(" x\n", " ") == "1. 1(a) 1(b) (i) (ii) 2. 2(a) 9. 10. x"


def test_word_reads_as_if_tracked_changes_were_accepted(read):
    body = (
        b"<w:p><w:r><w:t>Pay in </w:t></w:r><w:del><w:r><w:delText>30</w:delText></w:r></w:del>"
        b"<w:moveFrom><w:r><w:t>old</w:t></w:r></w:moveFrom><w:ins><w:r><w:t>14</w:t></w:r></w:ins></w:p>"
    )
    assert placed(read("a.docx", word(body))) == [("", "Pay in 14")]


def test_word_has_the_pages_that_word_recorded(read):
    cell = b"<w:tc><w:p><w:r><w:lastRenderedPageBreak/><w:t>c</w:t></w:r></w:p></w:tc>"
    body = b"<w:p><w:r><w:t>a</w:t><w:lastRenderedPageBreak/><w:t>b</w:t></w:r></w:p><w:tbl><w:tr>%s</w:tr></w:tbl>"
    assert placed(read("a.docx", word(body % (cell * 2)))) == [("p. 1", "a"), ("p. 2", "b"), ("p. 3", "c | c")]


def test_slides_come_in_their_shown_order_with_notes(read):
    deck = pptx.Presentation()
    for title in ("Second", "First"):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, f"About {title}"
    slide.notes_slide.notes_text_frame.text = "Smile"
    order = deck.element.sldIdLst
    order.append(order[0])
    assert placed(read("a.pptx", saved(deck))) == [
        ("slide 1", "# First\nAbout First\nNotes: Smile"),
        ("slide 2", "# Second\nAbout Second"),
    ]


def test_a_workbook_reads_sheet_by_sheet(read):
    data = workbook(Costs=[["item", "price"], [], ["tea", 2.5]], Staff=[["Ann"]])
    assert placed(read("a.xlsx", data)) == [
        ("sheet Costs", "# Costs\nitem | price\ntea | 2.5"),
        ("sheet Staff", "# Staff\nAnn"),
    ]


def test_html_gives_its_visible_text_in_its_declared_encoding(read):
    page = (
        '<meta charset="koi8-r"><style>p {}</style><script>x()</script><h2>Цены</h2><!-- hidden -->'
        "<p>One <b>bold</b>\n <i>word</i><br>more</p><table><tr><td>a</td><td>1</td></tr><tr><td>b<td>2</table>"
    )
    assert placed(read("a.html", page.encode("koi8-r"))) == [
        ("", "## Цены\nOne bold word\nmore\n\n| a | 1 |\n| b | 2 |")
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_saved_page_keeps_its_title_and_footer_in_an_undeclared_encoding(read, encoding):
    page = "<title>Café Olé</title><main><h1>Menü</h1><p>Crème brûlée, 7 €</main><footer>Call 555 0199</footer>"
    text = "\n".join(text for _, text in placed(read("a.html", page.encode(encoding))))
    assert text == "Café Olé\n# Menü\nCrème brûlée, 7 €\n\nCall 555 0199"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_markdown_headings_are_not_found_in_code(read, encoding):
    text = "Café\r\n====\r\n```\r\n# comment\r\n```\r\n## Menu\r\ntea"
    assert [(block.text, block.level) for block in read("a.md", text.encode(encoding)).outline] == [
        ("Café", 1),
        ("Menu", 2),
    ]


def test_a_partly_scanned_pdf_names_the_pages(read):
    assert read("a.pdf", pdf([["Text"], [], []])).gaps == "No text on 2 of 3 pages (blank or scanned): p. 2, p. 3."


@pytest.mark.parametrize(
    ("name", "make", "problem"),
    [
        ("a.pdf", lambda: pdf([[], []]), "is a scan"),
        ("a.pdf", lambda: pdf([["x"]], encrypt="password"), "is encrypted"),
        ("a.pdf", lambda: pdf([["x"]])[:300], "is damaged"),
        ("a.pdf", lambda: b"", "is damaged"),
        ("a.docx", lambda: word(b"")[:900], "is damaged"),
        ("a.docx", lambda: word(b"<w:p>"), "is damaged"),
        ("a.docx", lambda: word(b"<w:sdt>" * 5000 + b"</w:sdt>" * 5000), "is damaged"),
        ("a.docx", lambda: package.OLE + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        ("a.doc", lambda: package.OLE + bytes(500), "Office 97"),
        ("a.xlsx", lambda: b"junk", "is damaged"),
        ("a.odt", lambda: b"PK", "as a PDF or DOCX"),
        ("a.png", lambda: bytes(range(128)) * 9, "binary file"),
        ("a.txt", lambda: b" \r\n", "no text"),
    ],
)
def test_an_unreadable_file_says_what_it_is(read, name, make, problem):
    assert problem in read(name, make()).problem


@pytest.mark.parametrize("limit", ["MAX_UNPACKED", "MAX_XML"])
def test_a_zip_bomb_meets_the_limit(read, monkeypatch, limit):
    monkeypatch.setattr(package, limit, 2 << 20)
    assert "more than the limit of 2 MB" in read("a.docx", word(b" " * (3 << 20))).problem
