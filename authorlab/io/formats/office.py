"""Extract the body text of DOCX, ODT, RTF and PDF documents, with tracked changes accepted and hidden text omitted."""

import io
import re
import zipfile
from collections import Counter

lazy import docx
lazy import pypdfium2
lazy from bs4 import BeautifulSoup
lazy from striprtf.striprtf import remove_pict_groups, rtf_to_text

from authorlab.io.text import decode_text

# A text box is stored twice, the second time under mc:Fallback.
DOCX_OMITTED = "ancestor::*[self::w:del or self::w:moveFrom or self::w:rt or local-name()='Fallback']"
DOCX_HIDDEN = "w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]"
ODT_OMITTED = ["tracked-changes", "annotation", "note", "ruby-text", "svg:title", "svg:desc", "binary-data"]

RTF_TOKEN = re.compile(r"\\(?P<word>[a-zA-Z]+)(?P<argument>-?\d+)? ?|\\'[0-9a-fA-F]{2}|\\.|[{}]|[^\\{}]+", re.DOTALL)
RTF_HIDING_WORDS = ("deleted", "mvf", "v")  # tracked deletion, source of a tracked move, hidden text

PDF_MARGIN_LINES = 2  # at the top and at the bottom of a page
PDF_SOFT_HYPHENS = "[\x02\ufffe]"  # PDFium's markers for a word that is hyphenated across lines


def extract_docx_text(contents: bytes, encoding: str | None) -> str:
    """Return the paragraphs of the body, its tables and its text boxes."""
    body = docx.Document(io.BytesIO(contents)).element.body
    texts: dict[object, list[str]] = {paragraph: [] for paragraph in body.xpath(".//w:p")}
    for run in body.xpath(f".//w:p//w:r[not({DOCX_OMITTED} or {DOCX_HIDDEN})]"):
        texts[next(run.iterancestors("{*}p"))].append(run.text)
    return "\n\n".join(filter(None, map("".join, texts.values())))


def extract_odt_text(contents: bytes, encoding: str | None) -> str:
    """Return the paragraphs and headings of the body, its tables and its text boxes."""
    document = BeautifulSoup(zipfile.ZipFile(io.BytesIO(contents)).read("content.xml"), "xml")
    for element in [*document.find_all(ODT_OMITTED), *document.find_all(True, attrs={"text:display": "none"})]:
        element.extract()
    for element in document.find_all(["s", "tab", "line-break"]):
        element.replace_with({"s": " ", "tab": "\t", "line-break": "\n"}[element.name])
    # Detaching every paragraph first keeps a text box out of the paragraph that anchors it.
    paragraphs = [paragraph.extract() for paragraph in document.find_all(["p", "h"])]
    return "\n\n".join(filter(None, (paragraph.get_text() for paragraph in paragraphs)))


def extract_rtf_text(contents: bytes, encoding: str | None) -> str:
    """Return the body text, with tabs between table cells."""
    markup = remove_pict_groups(contents.decode("latin-1")).encode("latin-1")
    text = rtf_to_text(_remove_hidden_rtf(decode_text(markup, encoding)), errors="replace")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # RTF stores UTF-16 code units


def extract_pdf_text(contents: bytes, encoding: str | None) -> str:
    """Return the text of all pages without running heads and page numbers, which would reveal the source."""
    pages = [page.get_textpage().get_text_range().strip().splitlines() for page in pypdfium2.PdfDocument(contents)]
    page_counts = Counter[str]()
    for lines in pages:
        page_counts.update(set(map(_mask_numbers, lines[:PDF_MARGIN_LINES] + lines[-PDF_MARGIN_LINES:])))
    min_page_count = max(3, len(pages) / 3)
    running_heads = {line for line, count in page_counts.items() if count >= min_page_count and len(line) < 80}
    running_heads.add(_mask_numbers("1"))

    body_lines = []
    for lines in pages:
        for index, line in enumerate(lines):
            is_in_margin = index < PDF_MARGIN_LINES or index >= len(lines) - PDF_MARGIN_LINES
            if not is_in_margin or _mask_numbers(line) not in running_heads:
                body_lines.append(line)
    return re.sub(PDF_SOFT_HYPHENS, "", "\n".join(body_lines))


def _mask_numbers(line: str) -> str:
    return re.sub(r"\d+", "0", line.strip())


def _remove_hidden_rtf(markup: str) -> str:
    """Remove what striprtf would output and a word processor does not show: hidden runs, link targets, cell bars."""
    tokens = []
    active_words: list[frozenset[str]] = [frozenset()]  # the hiding properties in effect, per open group
    for match in RTF_TOKEN.finditer(markup):
        token, word = match[0], match["word"]
        if token == "{":
            active_words.append(active_words[-1])
        elif token == "}":
            if len(active_words) > 1:
                active_words.pop()
        elif word == "plain":
            active_words[-1] &= {"fldinst"}
        elif word in RTF_HIDING_WORDS and match["argument"] == "0":
            active_words[-1] -= {word}
        elif word in RTF_HIDING_WORDS or word == "fldinst":
            active_words[-1] |= {word}
        elif active_words[-1]:
            continue
        tokens.append("\\tab " if word in ("cell", "nestcell") else token)
    return "".join(tokens)
