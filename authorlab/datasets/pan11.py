"""Read the PAN'11 e-mail corpus (Argamon and Juola), whose files are not well-formed XML."""

import re
from pathlib import Path
from typing import Literal

import pandas as pd

from authorlab.io.archives import extract_archive, find_file
from authorlab.io.text import WINDOWS_1252, decode_text
from authorlab.utils.errors import UserError

# Seroussi's thesis excludes these texts.
EXCLUDED_IDS = ["LargeTrain/a8964.xml", "LargeTrain/a7655.xml", "LargeValid//a788.xml", "LargeValid//a1048.xml"]


def read_pan11(path: Path, size: Literal["large", "small"], open_set: bool) -> pd.DataFrame:
    """Return the e-mails with the competition's split.

    Args:
        path: The directory or archive with all the files.
        size: Which of the two corpora to read.
        open_set: Whether to read the `+` validation and test sets, which include authors who are not in training.
    """
    directory = extract_archive(path)
    if not directory.is_dir():
        raise UserError(f"{path} is one file; set dataset.path to the directory or archive with all of PAN'11")
    prefix = size.title()
    suffix = "+" if open_set else ""
    stems = {"train": f"{prefix}Train", "validation": f"{prefix}Valid{suffix}", "test": f"{prefix}Test{suffix}"}
    tables = []
    for split, stem in stems.items():
        texts = _extract_field(directory, stem, r"<body>(.*)</body>")
        authors = _extract_field(directory, stem if split == "train" else f"GroundTruth{stem}", r'<author id="(.*?)"')
        tables.append(pd.DataFrame({"text": texts, "author": authors, "split": split}, index=list(texts)))
    return pd.concat(tables).drop(EXCLUDED_IDS, errors="ignore").reset_index(names="id")


def _extract_field(directory: Path, stem: str, pattern: str) -> dict[str, str]:
    """Return the first group of `pattern` in each entry of the file `stem`.xml, by text id."""
    markup = decode_text(find_file(directory, f"{stem}.xml").read_bytes(), WINDOWS_1252)
    entries = re.findall(r'<text file="(.*?)">(.*?)</text>', markup, re.DOTALL)
    matches = ((text_id, re.search(pattern, entry, re.DOTALL)) for text_id, entry in entries)
    return {text_id: match[1] for text_id, match in matches if match}
