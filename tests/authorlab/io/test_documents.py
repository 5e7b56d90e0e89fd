"""Text extraction from each document format."""

import io
from pathlib import Path

import docx
import matplotlib.pyplot as plt
import pytest
from docx.oxml import parse_xml
from matplotlib.backends.backend_pdf import PdfPages

from authorlab.io.documents import read_document
from authorlab.utils.errors import UserError
from tests.files import build_zip, get_author_text_pairs, load_with_overrides, write

FIRST, SECOND = "It was a café, and it was late.", "Nobody came."
PAGE = f"""<html><head><title>Blog</title><style>p {{}}</style></head><body><nav>Home</nav>
<p>It was a <i>caf</i>&eacute;,
   and it was late.</p><!-- a
comment --><script>x()</script><p>{SECOND}</p><footer>By Ann</footer></body></html>"""


def build_docx():
    document, tag = docx.Document(), 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    document.sections[0].header.paragraphs[0].text = "By Ann"
    paragraph = document.add_paragraph(FIRST[:-5])._p
    paragraph.append(parse_xml(f"<w:del {tag}><w:r><w:delText>early.</w:delText></w:r></w:del>"))
    paragraph.append(parse_xml(f"<w:ins {tag}><w:r><w:t>late.</w:t></w:r></w:ins>"))
    document.add_table(1, 1).cell(0, 0).text = SECOND
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def build_pdf(*pages):
    with plt.rc_context({"pdf.fonttype": 42}), PdfPages(stream := io.BytesIO()) as file:
        for lines in pages:
            figure = plt.Figure()
            for index, line in enumerate(lines):
                figure.text(0.1, 0.9 - index / 10, line)
            file.savefig(figure)
    return stream.getvalue()


DOCUMENTS = {
    "docx": build_docx,
    "pdf": lambda: build_pdf(["Ann Lee", FIRST, "1"], ["Ann Lee", SECOND, "2"], ["Ann Lee", "3"]),
    "html": lambda: PAGE,
    "rtf": lambda: r"{\rtf1\ansi It was a caf\'e9, and it was late.\par " + SECOND + "}",
    "odt": lambda: build_zip(
        {"content.xml": f'<d xmlns:t="t"><t:p>{FIRST}<t:note><t:p>1</t:p></t:note></t:p><t:p>{SECOND}</t:p></d>'}
    ),
    "epub": lambda: build_zip(
        {
            "META-INF/container.xml": '<container><rootfile full-path="o/book.opf"/></container>',
            "o/book.opf": '<package><item id="a" href="a%20b.xhtml"/><item id="z" href="z.xhtml"/>'
            '<itemref idref="z"/><itemref idref="a"/></package>',
            "o/a b.xhtml": f"<p>{SECOND}</p>",
            "o/z.xhtml": f'<?xml version="1.0"?><html><body><p>{FIRST}</p></body></html>',
        }
    ),
    "txt": lambda: (
        "The Project Gutenberg eBook of Late\r\n\r\n*** START OF THE PROJECT GUTENBERG EBOOK LATE ***\r\n\r\n"
        f"Produced by Bob and\r\nhis team\r\n\r\n{FIRST}\r\n\r\n{SECOND}\r\n\r\nEnd of Project Gutenberg's Late\r\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK LATE ***\r\nThe licence"
    ),
}


@pytest.mark.parametrize("suffix", DOCUMENTS)
def test_each_format_gives_the_same_words(suffix):
    write({f"a.{suffix}": DOCUMENTS[suffix]()})
    assert read_document(Path(f"a.{suffix}")).split() == f"{FIRST} {SECOND}".split()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("scan.pdf", lambda: build_pdf([]), r"scan\.pdf has no text"),
        ("cut.docx", lambda: build_docx()[:500], r"cannot read .*cut\.docx"),
        ("old.doc", lambda: b"\xd0\xcf", r"\.doc format is not supported for .*old\.doc"),
        ("page.jpg", lambda: b"\xff\xd8", r"bob has no text: bob/page\.jpg"),
        ("empty.txt", lambda: "", "bob has no text"),
    ],
)
def test_an_author_without_readable_text_is_an_error(name, content, cause):
    write({"known/ann/1.txt": "a", f"known/bob/{name}": content()})
    with pytest.raises(UserError, match=cause):
        load_with_overrides("known")


def test_one_text_in_two_formats_is_one_group():
    write({"known/ann/a.html": PAGE, "known/ann/a_files/ad.html": "Buy", "known/ann/a.docx": build_docx()})
    data = load_with_overrides("known")
    assert get_author_text_pairs(data) == [("ann", f"{FIRST}\n\n{SECOND}")] * 2 and data.rows["group"].nunique() == 1


def extract_text(name, contents):
    write({name: contents})
    return read_document(Path(name)).strip()


@pytest.mark.parametrize(
    ("label", "codec", "expected"),
    [
        ("iso-8859-1", "cp1252", "“It’s fine” — café"),
        ("us-ascii", "cp1252", "It’s a café"),
        ("gb2312", "gb18030", "今天的天气真係好𠀀"),
        ("ISO-2022-JP", "iso2022_jp", "今日は良い天気ですね。"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("unknown-8bit", "ascii", "hello"),
        ("utf-16", "utf-8", "café"),
    ],
)
def test_declared_charsets_follow_the_whatwg_labels(label, codec, expected):
    assert extract_text("a.html", f'<meta charset="{label}"><p>{expected}</p>'.encode(codec)) == expected
    assert extract_text("a.eml", f"Content-Type: text/plain; charset={label}\n\n{expected}".encode(codec)) == expected


def build_docx_paragraph(markup):
    document = docx.Document()
    namespaces = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:mc="mc"'
    document.element.body.insert(0, parse_xml(f"<w:p {namespaces}>{markup}</w:p>"))
    document.save(stream := io.BytesIO())
    return stream.getvalue()


TEXT_BOX = "<w:txbxContent><w:p><w:r><w:t>two</w:t></w:r></w:p></w:txbxContent>"
MULTIPART = "Content-Type: multipart/mixed; boundary=b\n\n--b\n\none\n--b\nContent-Type: image/png\n\nx\n--b\n\ntwo\n"
VISIBLE_TEXT_CASES = {
    "deletion.rtf": r"{\rtf1 one {\deleted\revauthdel1 old {\b bold} caf\'e9 }{\revised two}}",
    "toggles.rtf": r"{\rtf1 one \deleted old\deleted0 \v hidden\par\plain two}",
    "link.rtf": r'{\rtf1 one {\field{\*\fldinst{HYPERLINK "http://example.org"}}{\fldrslt{two}}}}',
    "table.rtf": r"{\rtf1 one\cell two\cell\row}",
    "misnamed.doc": r"{\rtf1 one two}",
    "hidden.html": '<p>one</p><p style="display: none">no</p></body></html><p>two</p>',
    "mains.html": "<main>one</main><main>two</main>",
    "parts.eml": MULTIPART + "--b\nContent-Disposition: attachment\n\nno\n--b--\n",
    "flowed.eml": "Content-Type: text/plain; format=flowed; delsp=yes\n\none t \nwo\n",
    "box.docx": build_docx_paragraph(
        "<w:r><w:t>one</w:t></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>no</w:t></w:r><w:ins><w:r><mc:AlternateContent>"
        f"<mc:Choice>{TEXT_BOX}</mc:Choice><mc:Fallback>{TEXT_BOX}</mc:Fallback></mc:AlternateContent></w:r></w:ins>"
    ),
    "box.odt": build_zip({"content.xml": '<d xmlns:t="t"><t:h>one<t:frame><t:p>two</t:p></t:frame></t:h></d>'}),
    "novel.xml": "<TEI><teiHeader>Ann</teiHeader><text><l>o\n<lb break='no'/>ne<note>no</note></l>"
    "<l><del>no</del><choice><sic>two</sic><corr>too</corr></choice></l></text></TEI>",
}


@pytest.mark.parametrize("name", VISIBLE_TEXT_CASES)
def test_only_visible_text_is_extracted_and_each_part_once(name):
    assert extract_text(name, VISIBLE_TEXT_CASES[name]).split() == ["one", "two"]


def test_rtf_surrogate_pairs_are_combined():
    assert extract_text("a.rtf", r"{\rtf1 a\u-10179?\u-8704?}") == "a😀"


@pytest.mark.parametrize(
    "marker",
    [
        "End of Project Gutenberg's funding was near.",
        "*** START OF THE PROJECT GUTENBERG EBOOK EMMA ***",
        "*** END OF THE PROJECT GUTENBERG EBOOK EMMA ***",
        "*END*THE SMALL PRINT! Project Gutenberg",
    ],
)
def test_a_quoted_gutenberg_marker_drops_nothing(marker):
    text = f"{FIRST}\n\n{marker}\n\n{SECOND}"
    assert extract_text("essay.txt", text) == text


def test_concatenated_gutenberg_books_are_all_kept():
    assert extract_text("two.txt", f"{DOCUMENTS['txt']()}\n" * 2).split() == f"{FIRST} {SECOND}".split() * 2


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("locked.docx", b"\xd0\xcf\x11\xe0" + bytes(100), "password-protected"),
        ("image.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0\0\1\x08\x06\0\0\0\x1f\x15\xc4\x89", "binary"),
        ("truncated.xml", "<TEI><text><p>a</p>", "cannot read"),
        ("secret.eml", "Content-Type: application/pkcs7-mime\n\nabc", "encrypted"),
    ],
)
def test_an_unreadable_document_is_rejected_with_the_cause(name, contents, cause):
    with pytest.raises(UserError, match=cause):
        extract_text(name, contents)
