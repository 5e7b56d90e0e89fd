"""Extract the text of a document, selecting the parser by the file's signature or extension."""

import re
from collections.abc import Callable
from pathlib import Path, PurePath

from authorlab.io.archives import check_zip_limits, get_content_suffix, read_bytes
from authorlab.io.formats.gutenberg import strip_gutenberg_boilerplate
from authorlab.io.formats.mail import extract_email_text
from authorlab.io.formats.markup import extract_epub_text, extract_html_text, extract_tei_text, is_tei
from authorlab.io.formats.office import extract_docx_text, extract_odt_text, extract_pdf_text, extract_rtf_text
from authorlab.io.text import decode_text
from authorlab.utils.errors import UserError, format_error

# Each function takes the file's contents and the user's encoding.
EXTRACTORS: dict[str, Callable[[bytes, str | None], str]] = {
    ".docx": extract_docx_text,
    ".eml": extract_email_text,
    ".epub": extract_epub_text,
    ".htm": extract_html_text,
    ".html": extract_html_text,
    ".odt": extract_odt_text,
    ".pdf": extract_pdf_text,
    ".rtf": extract_rtf_text,
    ".tei": extract_tei_text,
    ".xhtml": extract_html_text,
    ".xml": extract_tei_text,
}
SIGNATURES = {b"%PDF-": ".pdf", b"{\\rtf": ".rtf"}
COMPOUND_FILE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # legacy Office files, and password-protected current ones
PLAIN_TEXT_SUFFIXES = {"", ".txt", ".text", ".md", ".markdown", ".rst", ".tex"}
UNSUPPORTED_SUFFIXES = {".azw3", ".djvu", ".doc", ".fb2", ".mht", ".mobi", ".msg", ".pages", ".wpd", ".wps", ".xps"}
# The part after a dot that is not an extension, as in "Mr. Lee", "Mr.Smith", "chapter.12" and "draft.v2".
NON_EXTENSION = re.compile(r".* .*|\.v?[\d_-]*|\.[A-Z][a-z]{4,}")


def is_document(file: PurePath) -> bool:
    """Return whether the name is that of a document, in a supported format or not."""
    suffix = get_content_suffix(file).lower()
    return is_plain_text(file) or suffix in EXTRACTORS or suffix in UNSUPPORTED_SUFFIXES


def is_plain_text(file: PurePath) -> bool:
    """Return whether the name has a plain-text extension, or none."""
    suffix = get_content_suffix(file)
    if suffix.lower() in EXTRACTORS or suffix.lower() in UNSUPPORTED_SUFFIXES:
        return False
    return suffix.lower() in PLAIN_TEXT_SUFFIXES or bool(NON_EXTENSION.fullmatch(suffix))


def is_document_file(path: Path) -> bool:
    """Return whether an existing file is a document. Unlike `is_document`, this excludes XML other than TEI."""
    return is_tei(read_bytes(path)) if get_content_suffix(path).lower() == ".xml" else is_document(path)


def strip_document_suffix(file: PurePath) -> str:
    """Return the POSIX path without its extension. `chapter.12` has none."""
    has_extension = file.suffix.lower() in EXTRACTORS or not NON_EXTENSION.fullmatch(file.suffix)
    return (file.with_suffix("") if has_extension else file).as_posix()


def read_document(file: Path, encoding: str | None = None) -> str:
    """Return the text of a document, without markup or Project Gutenberg's boilerplate.

    Args:
        file: The document.
        encoding: The encoding of a text that is not Unicode. It overrides a charset that the document declares.
    """
    contents = read_bytes(file)
    suffix = get_content_suffix(file).lower()
    suffix = next((actual for signature, actual in SIGNATURES.items() if contents.startswith(signature)), suffix)
    if suffix in UNSUPPORTED_SUFFIXES:
        raise UserError(f"the {suffix} format is not supported for {file}; save it as .docx, .pdf or .txt")
    if contents.startswith(COMPOUND_FILE_SIGNATURE):
        raise UserError(f"cannot read {file}: it is password-protected or in a legacy Office format; save it as .docx")
    try:
        check_zip_limits(contents)
        text = EXTRACTORS.get(suffix, _extract_plain_text)(contents, encoding)
    except Exception as error:  # the parsers share no exception type
        raise UserError(f"cannot read {file}: {format_error(error)[:200]}") from error
    if suffix in (".pdf", ".docx", ".odt", ".epub") and not any(map(str.isalpha, text)):
        raise UserError(f"{file} has no text; if it is a scan, run OCR on it first")
    return strip_gutenberg_boilerplate(text)


def is_binary(text: str) -> bool:
    """Return whether decoded contents begin with the null characters of a binary format."""
    return text.count("\0", 0, 1000) > 3


def _extract_plain_text(contents: bytes, encoding: str | None) -> str:
    text = decode_text(contents, encoding)
    if is_binary(text):
        raise UserError("it is binary data, not plain text; give it the extension of its format")
    return text
