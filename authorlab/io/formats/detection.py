"""Recognize record formats from the start of a file, and name the unsupported ones."""

import re

from authorlab.utils.errors import UserError

RECORD_FORMAT_PATTERNS = {
    "json": re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:'),
    "web_of_science": re.compile(r"\s*(FN .*\s+VR \d|PT [A-Z]\s*[\r\n]+[A-Z]{2} )"),
    "delimited": re.compile(r"PT\tAU\t"),  # Web of Science's tab-delimited export
    "ris": re.compile(r"(?:[^\r\n\t]*(?:\r\n|\n|\r)){0,6}?TY  - .*\s+[A-Z]\w  -"),  # providers add a few header lines
    "bibtex": re.compile(r"(?:\s|%.*\n|Scopus\s+EXPORT DATE.*\n)*+@[A-Za-z]+\s*\{\s*[^\s,]*\s*(,\s*[\w-]+\s*)?="),
    "mbox": re.compile(r"From \S.*\d\d:\d\d.*\n[\w-]+:"),
}

CHAT_TIMESTAMP = r"\[?(\d+[./-]\d+[./-]\d+\.?,? )?\d\d?[:.]\d\d(:\d\d)?( ?[APap]\.? ?[Mm]\.?)?"
UNSUPPORTED_SIGNATURES = {
    b"SQLite format 3": "SQLite",
    b"ARROW1": "Arrow (Feather)",
    b"$FL2": "SPSS",
    b"<stata_dta>": "Stata",
    b"\x89HDF": "HDF5",
    b"%PDF-": "PDF",
    b"{\\rtf": "RTF",
    b"7z\xbc\xaf": "7-Zip",
    b"Rar!\x1a": "RAR",
}
UNSUPPORTED_PATTERNS = {
    "XML or HTML": re.compile(r"(?i)\s*<(\?xml|!doctype|html|xml|records?|rss|tei)\b"),
    "JavaScript (Twitter archive)": re.compile(r"window\.YTD\."),
    "MEDLINE": re.compile(r"\s*PMID- "),
    "EndNote tagged": re.compile(r"\s*%0 "),
    "RefWorks tagged": re.compile(r"\s*RT [A-Z].*\s+[A-Z][A-Z\d] "),
    "Scopus plain-text": re.compile(r"\s*Scopus\s+EXPORT DATE"),
    "SNAP key-value": re.compile(r"\s*\w+/\w+: .*\n\w+/\w+: "),
    "chat log (WhatsApp, IRC)": re.compile(
        rf"\s*(?={CHAT_TIMESTAMP})(?:.*\n)*?{CHAT_TIMESTAMP}((\] | - )[^,;\t:\n]+: |\]? <\S+> )"
    ),
}
UNSUPPORTED_SUFFIXES = """
.arff .arrow .avro .conll .conllu .db .doc .docx .dta .eml .enw .epub .feather .h5 .htm .html .ics .mat .mdb .msg .nbib
.npy .npz .numbers .odt .orc .ost .pickle .pkl .pst .rda .rdata .rdf .rds .sas7bdat .sav .sql .sqlite .srt .toml .ttl
.vcf .vtt .xml .yaml .yml
"""


def detect_record_format(head: str) -> str | None:
    """Return the key of RECORD_FORMAT_PATTERNS whose pattern matches the start of a file, or None."""
    return next((name for name, pattern in RECORD_FORMAT_PATTERNS.items() if pattern.match(head)), None)


def reject_unsupported_format(contents: bytes, head: str, suffix: str) -> None:
    """Raise a UserError that names the format, if the file has a recognizable one that is not a supported table.

    Args:
        contents: The file's contents.
        head: Its first characters, decoded.
        suffix: Its lower-case extension, or "" to check the contents only.
    """
    names = [name for signature, name in UNSUPPORTED_SIGNATURES.items() if contents.startswith(signature)]
    names += [name for name, pattern in UNSUPPORTED_PATTERNS.items() if pattern.match(head)]
    if suffix in UNSUPPORTED_SUFFIXES.split():
        names.append(suffix)
    if names:
        raise UserError(
            f"the {names[0]} format is not supported as a table; convert it to CSV, JSON, RIS or BibTeX, "
            "or put documents in one directory per author"
        )
