"""Read e-mail: the body of a single message, and mbox files as tables."""

import re
from email import message_from_bytes, policy
from email.header import decode_header
from email.message import Message
from email.utils import parseaddr, parsedate_to_datetime

import pandas as pd

from authorlab.io.formats.markup import extract_html_text
from authorlab.io.text import decode_text, resolve_charset
from authorlab.utils.errors import UserError

# `mailbox.mbox` splits at every line that starts with "From ", which truncates bodies that were not escaped.
MBOX_SEPARATOR = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?From (?:\S.*\d\d:\d\d.*|\S+@\S+\r?)\n(?=[\w-]+:)")
ENCRYPTED_TYPES = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


def extract_email_text(contents: bytes, encoding: str | None) -> str:
    """Return the body of a message, without the headers, which would reveal the author."""
    message = message_from_bytes(contents.removeprefix(b"\xef\xbb\xbf"), policy=policy.compat32)
    if message.get_content_type() in ENCRYPTED_TYPES:
        raise UserError("the message is encrypted; save its decrypted text")
    return _extract_body(message, encoding)


def read_mbox(contents: bytes, encoding: str | None) -> pd.DataFrame:
    """Return one row per message, with the sender's lower-case address as `author` and the body as `text`."""
    preamble, *raw_messages = MBOX_SEPARATOR.split(contents)
    if preamble.strip():
        raise UserError("it does not start with the `From ` line of an mbox file")
    rows: list[dict[str, str]] = []
    for raw_message in raw_messages:
        message = message_from_bytes(re.sub(rb"(?m)^>(>*From )", rb"\1", raw_message), policy=policy.compat32)
        rows.append(
            {
                "id": _decode_header(message, "Message-ID").strip("<> ") or str(len(rows) + 1),
                "author": _extract_sender(message),
                "date": _format_date(_decode_header(message, "Date")),
                "subject": _decode_header(message, "Subject"),
                "text": _extract_body(message, encoding),
            }
        )
    return pd.DataFrame(rows, dtype=object)


def _decode_header(message: Message, name: str) -> str:
    """Return a header's value with RFC 2047 words decoded, or "" if it is absent."""
    parts = decode_header(message.get(name, ""))
    texts = (part if isinstance(part, str) else decode_text(part, resolve_charset(charset)) for part, charset in parts)
    return " ".join("".join(texts).split())


def _extract_sender(message: Message) -> str:
    """Return the sender's address, or the whole From header if it has none."""
    header = _decode_header(message, "From")
    sender = re.sub(r"^(\S+) at (\S+)", r"\1@\2", header)  # Mailman archives obfuscate addresses
    bracketed = re.search(r"<([^<>]+@[^<>]+)>", sender)  # `parseaddr` rejects an unquoted comma in the display name
    address = bracketed[1] if bracketed else parseaddr(sender)[1]
    return address.lower() if "@" in address else header


def _format_date(header: str) -> str:
    """Convert an RFC 5322 date to ISO 8601 with its UTC offset. A malformed date is missing."""
    try:
        return parsedate_to_datetime(header).isoformat()
    except ValueError:
        return ""


def _extract_body(part: Message, encoding: str | None) -> str:
    """Return the inline text of a MIME part. Of alternatives, the first with text is used, preferring plain text."""
    if part.get_content_disposition() == "attachment" or part.get_content_maintype() == "message":
        return ""
    if part.is_multipart():
        children = [child for child in part.get_payload() if isinstance(child, Message)]
        if part.get_content_subtype() == "alternative":
            children.sort(key=lambda child: child.get_content_type() != "text/plain")
        texts = filter(str.strip, (_extract_body(child, encoding) for child in children))
        return next(texts, "") if part.get_content_subtype() in ("alternative", "related") else "\n".join(texts)

    payload = part.get_payload(decode=True)
    if part.get_content_type() not in ("text/plain", "text/html") or not isinstance(payload, bytes):
        return ""
    encoding = encoding or resolve_charset(part.get_content_charset())
    if part.get_content_subtype() == "html":
        return extract_html_text(payload, encoding)
    text = decode_text(payload, encoding)
    if str(part.get_param("format")).lower() == "flowed":  # RFC 3676: a trailing space marks a soft line break
        replacement = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        return re.sub(r"(?<!\n--) \r?\n(?![>\r\n])", replacement, re.sub(r"(?m)^ (?=.*\S)", "", text))
    return text
