"""Extract the text of HTML pages, EPUB books and TEI documents."""

import io
import posixpath
import re
import zipfile
from urllib.parse import unquote

lazy from bs4 import BeautifulSoup, NavigableString
lazy from bs4.dammit import EncodingDetector
lazy from lxml import etree

from authorlab.io.text import decode_text, resolve_charset
from authorlab.utils.errors import UserError

# Elements that a browser does not show, and those that belong to the site instead of the text.
HTML_EXCLUDED = (
    "head, title, script, style, template, noscript, noframes, iframe, select, rt, rp, annotation, svg desc, [hidden], "
    "nav, aside, footer, body > header, .pagenum"
)
HTML_BLOCKS = (
    "p, div, h1, h2, h3, h4, h5, h6, li, dt, dd, tr, pre, blockquote, section, article, figcaption, main, header, "
    "address, caption, center, summary, hr"
)
HIDDEN_STYLE = re.compile(r"(?i)(?<![\w-])(display\s*:\s*none|visibility\s*:\s*hidden)")

TEI_ROOT = re.compile(rb"<(\w+:)?(TEI(\.2)?|teiCorpus)[\s>]")
# Metadata, editorial notes, running heads, deletions and variant readings.
TEI_EXCLUDED = ["teiHeader", "facsimile", "standOff", "note", "fw", "del", "figDesc", "desc"]
TEI_BLOCKS = ["p", "head", "lg", "div", "ab", "sp", "item", "row", "titlePart", "byline", "opener", "closer", "trailer"]
TEI_LINES = ["l", "lb", "speaker", "stage", "cell", "salute", "signed", "dateline"]


def extract_html_text(contents: bytes, encoding: str | None) -> str:
    """Return the visible prose of a page, with blank lines between blocks."""
    markup = _decode_markup(contents, encoding)
    page = BeautifulSoup(re.sub(r"(?i)</(body|html)\s*>", "", markup), "lxml")  # browsers show text after these tags
    for element in [*page.select(HTML_EXCLUDED), *page.find_all(style=HIDDEN_STYLE)]:
        element.extract()
    _collapse_whitespace(page)
    _add_separators(page.select(HTML_BLOCKS), "\n\n")
    _add_separators(page.select("td, th"), " ")
    for line_break in page.select("br"):
        line_break.insert(0, "\n")
    main_elements = [element for element in page.find_all("main") if not element.find_parent("main")]
    return _normalize_paragraphs("".join(element.get_text() for element in main_elements or [page]))


def extract_epub_text(contents: bytes, encoding: str | None) -> str:
    """Return the chapters of a book in spine order, without its table of contents."""
    book = zipfile.ZipFile(io.BytesIO(contents))
    container = BeautifulSoup(book.read("META-INF/container.xml"), "xml")
    package_path = str(container.find_all("rootfile")[0]["full-path"])
    package = BeautifulSoup(book.read(package_path), "xml")
    items = (item for item in package.find_all("item") if "nav" not in str(item.get("properties")).split())
    href_by_id = {item["id"]: unquote(str(item["href"])) for item in items}
    hrefs = (href_by_id[entry["idref"]] for entry in package.find_all("itemref") if entry["idref"] in href_by_id)
    chapter_paths = [posixpath.normpath(posixpath.join(posixpath.dirname(package_path), href)) for href in hrefs]
    if _has_drm(book, chapter_paths):
        raise UserError("it is encrypted by DRM")
    return "\n\n".join(extract_html_text(book.read(path), encoding) for path in dict.fromkeys(chapter_paths))


def is_tei(contents: bytes) -> bool:
    """Return whether an XML file has a TEI root element near its start."""
    return bool(TEI_ROOT.search(contents[: 1 << 16].replace(b"\0", b"")))


def extract_tei_text(contents: bytes, encoding: str | None) -> str:
    """Return the transcribed text of a TEI document, with one reading of each `choice` and `app`."""
    if not is_tei(contents):
        raise UserError("XML other than TEI is not supported; convert it to plain text")
    markup = _decode_markup(contents, encoding)
    # BeautifulSoup recovers from malformed XML by dropping text, so a strict parser checks it first.
    etree.fromstring(markup, etree.XMLParser(resolve_entities=False, huge_tree=True))
    document = BeautifulSoup(markup, "xml")
    for element in document.find_all(TEI_EXCLUDED):
        element.extract()
    for element in document.find_all(["choice", "app"]):
        alternatives = element.find_all(recursive=False)
        if alternatives:  # the source's own form is the author's
            original = element.find(["lem", "orig", "sic", "abbr"], recursive=False) or alternatives[0]
            element.replace_with(original.extract())
    _collapse_whitespace(document)
    for element in document.find_all(True, attrs={"break": "no"}):  # a line or page break inside a word
        element.replace_with("\0")
    _add_separators(document.find_all(TEI_BLOCKS), "\n\n")
    for element in document.find_all(TEI_LINES):
        element.append("\n")
    text = re.sub(r" *\0 *", "", document.get_text())
    return _normalize_paragraphs(re.sub(r" *\n *", "\n", re.sub(" +", " ", text)))


def _decode_markup(contents: bytes, encoding: str | None) -> str:
    """Decode by the declared charset, and remove the XML declaration, which lxml rejects in a string."""
    encoding = encoding or resolve_charset(EncodingDetector.find_declared_encoding(contents, is_html=True))
    return re.sub(r"^\s*<\?xml\s.*?>", "", decode_text(contents, encoding), flags=re.DOTALL)


def _has_drm(book: zipfile.ZipFile, chapter_paths: list[str]) -> bool:
    """Return whether the book has a rights file or an encrypted chapter. Fonts alone are often obfuscated."""
    names = book.namelist()
    encrypted = unquote(book.read("META-INF/encryption.xml")) if "META-INF/encryption.xml" in names else ""
    return "META-INF/rights.xml" in names or any(path in encrypted for path in chapter_paths)


def _collapse_whitespace(document: BeautifulSoup) -> None:
    for string in document.find_all(string=re.compile(r"[\n\t]|  ")):
        if type(string) is NavigableString and not string.find_parent("pre"):
            string.replace_with(re.sub(r"[ \t\r\n]+", " ", string))


def _add_separators(elements: list, separator: str) -> None:
    for element in elements:
        element.insert(0, separator)
        element.append(separator)


def _normalize_paragraphs(text: str) -> str:
    return re.sub(r"\s*\n\n\s*", "\n\n", text).strip()
