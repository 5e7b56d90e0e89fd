"""Decode bytes to text."""

import codecs
import logging
from contextlib import suppress
from functools import cache
from pathlib import Path

lazy import chardet
lazy import webencodings

from authorlab.io.archives import read_bytes
from authorlab.utils.errors import UserError

logger = logging.getLogger(__name__)

WINDOWS_1252 = "windows-1252"
# A text with few non-ASCII bytes also fits many rare encodings, so detection is limited to these.
COMMON_ENCODINGS = [
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{code_page}" for code_page in (*range(1250, 1258), 866, 874, 932, 949)),
    *("koi8-r", "iso8859-2", "iso8859-5", "mac-roman", "gb18030", "big5", "euc-jp"),
]
WIDE_BYTE_ORDER_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
SEVEN_BIT_CODECS = ("iso2022", "utf-7", "hz")  # their output is valid UTF-8 with another meaning


def decode_text(contents: bytes, encoding: str | None = None) -> str:
    """Decode as `decode_bytes` does, strip a byte-order mark, and log the encoding if it was detected."""
    text, used_encoding = decode_bytes(contents, encoding)
    if not encoding and not used_encoding.startswith("utf"):
        log_detected_encoding(used_encoding)
    return text.removeprefix("\ufeff")


def decode_bytes(contents: bytes, encoding: str | None = None) -> tuple[str, str]:
    """Decode as UTF-8 if valid, else by the byte-order mark, else as `encoding`, else as chardet detects.

    Returns:
        The text, and the name of the encoding that was used.
    """
    try:
        is_seven_bit = codecs.lookup(encoding or "utf-8").name.startswith(SEVEN_BIT_CODECS) and contents.isascii()
    except LookupError:
        raise UserError(f"there is no encoding called {encoding}; use a name such as cp1251 or gbk") from None
    is_wide = contents.count(b"\0", 0, 200) > 3  # ASCII text in UTF-16 is also valid UTF-8
    if not is_wide and not is_seven_bit:
        with suppress(UnicodeDecodeError):
            return contents.decode(), "utf-8"
    if not encoding or contents.startswith(WIDE_BYTE_ORDER_MARKS):
        _reject_damaged_utf8(contents)
        detection = chardet.detect(
            contents, max_bytes=len(contents), prefer_superset=True, include_encodings=COMMON_ENCODINGS
        )
        encoding = detection["encoding"] or "utf-8"
    return contents.decode(encoding, "replace"), encoding.lower()


def resolve_charset(label: str | None) -> str | None:
    """Return the codec for a charset that a web page or an e-mail declares, by the WHATWG Encoding Standard.

    The result is None for an unknown label, and for UTF-8 and UTF-16, which `decode_bytes` recognizes from the bytes.
    """
    if not label:
        return None
    standard_encoding = webencodings.lookup(label)
    if standard_encoding and standard_encoding.name not in ("replacement", "x-user-defined"):
        label = standard_encoding.codec_info.name
    try:
        codec = codecs.lookup(label).name
    except LookupError, ValueError:
        return None
    if codec.startswith(("utf-8", "utf-16")):
        return None
    return {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext"}.get(codec, codec)  # browsers decode these supersets


def read_lines(path: Path) -> list[str]:
    """Return the lines of a non-empty plain-text file, such as a stopword list."""
    text = decode_text(read_bytes(path.expanduser()))
    if "\0" in text or not text.strip():
        raise UserError(f"{path} must be plain text, with one entry per line")
    return text.splitlines()


@cache
def log_detected_encoding(encoding: str) -> None:
    """Warn, once per process and encoding, that an encoding was detected instead of specified."""
    logger.warning("A file is not Unicode, and looks like %s; dataset.encoding or --encoding overrides it.", encoding)


def _reject_damaged_utf8(contents: bytes) -> None:
    """Reject UTF-8 with a few invalid bytes, for which detection would garble all the valid characters."""
    text = contents.decode("utf-8", "replace")
    invalid_count = text.count("\ufffd")
    non_ascii_count = len(text) - len(text.encode("ascii", "ignore"))
    if invalid_count and non_ascii_count > 3 * invalid_count + 2 and "\0" not in text:
        line_number = text.count("\n", 0, text.index("\ufffd")) + 1
        raise UserError(
            f"line {line_number} is not UTF-8, unlike the rest; correct it, or set dataset.encoding=utf-8 to continue"
        )
