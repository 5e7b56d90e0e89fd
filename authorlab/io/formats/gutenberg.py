"""Remove Project Gutenberg's header, credits and licence from an e-book."""

import re

START_MARKER = re.compile(
    r"(?im)^\W*(\*\*\* ?START OF TH(E|IS) PROJECT GUTENBERG[^*]{0,500}\*\*\*|\*END\* ?THE SMALL PRINT.*)"
    r"(\s*(Produced by|E-?text prepared by|Transcribed from)(.+\n){1,12}(?=\s*\n))?"
)
END_MARKER = re.compile(r"(?im)^\W*END OF (TH(E|IS) )?PROJECT GUTENBERG.*")
HEADER_START = re.compile(r"(?i)Project Gutenberg('s|’s| e-?(book|text))|This e-?book is for the use of anyone")
MAX_HEADER_LENGTH = 20_000  # characters; the longest headers include the whole licence
MAX_TRAILER_LENGTH = 300  # characters between a closing line and the end marker or the end of the file


def strip_gutenberg_boilerplate(text: str) -> str:
    """Return the books in `text`, which may be several concatenated files, without the boilerplate around each.

    A marker counts only next to boilerplate, so a text that quotes one is returned unchanged.
    """
    if "GUTENBERG" not in text and "Gutenberg" not in text:
        return text
    remainder = text.replace("\r\n", "\n")
    start = START_MARKER.search(remainder)
    has_header = bool(start and _is_header(remainder[: start.start()]))
    if start and has_header:
        remainder = remainder[start.end() :]

    books = []
    while end := _find_end_marker(remainder, has_header):
        books.append(remainder[: end.start()])
        next_start = START_MARKER.search(remainder, end.end())
        remainder = remainder[next_start.end() :] if next_start else ""
    if not books and not has_header:
        return text
    return "\n\n".join(filter(None, [*books, remainder]))


def _is_header(prefix: str) -> bool:
    return not prefix.strip() or (len(prefix) < MAX_HEADER_LENGTH and bool(HEADER_START.search(prefix[:1000])))


def _find_end_marker(text: str, has_header: bool) -> re.Match[str] | None:
    """Return the first end marker that no part of the book follows."""
    for marker in END_MARKER.finditer(text):
        following = text[marker.end() :].strip()[:MAX_HEADER_LENGTH]
        if has_header and marker[0].count("*") >= 3:
            return marker
        trailer = following[: 2 * MAX_TRAILER_LENGTH]
        is_last_paragraph = len(following) < MAX_TRAILER_LENGTH and "\n\n" not in text[marker.end() :].rstrip()
        next_marker = END_MARKER.search(following[:MAX_TRAILER_LENGTH])
        if is_last_paragraph or next_marker or re.search(r"(?i)gutenberg(-tm|™|\.org)|should be named", trailer):
            return marker
    return None
