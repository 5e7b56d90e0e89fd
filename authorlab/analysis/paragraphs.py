"""Split a document into paragraphs, and read the labels of their boundaries."""

import re

import numpy as np

from authorlab.core.corpus import Corpus
from authorlab.utils.errors import UserError

WRAPPED_LINE_LENGTHS = range(50, 101)  # in characters
SENTENCE_END_PATTERN = re.compile(r"[.!?:;…。！？]\W*$")


def split_paragraphs(text: str) -> list[str]:
    """Return the non-blank lines of `text`, after joining those of a hard-wrapped paragraph.

    A text is hard-wrapped if over a third of its lines have the length of a wrapped line and end within a sentence.
    """
    lines = [line.rstrip() for line in text.split("\n")]
    full_lines = [line for line in lines if len(line) in WRAPPED_LINE_LENGTHS]
    wrapped_count = sum(not SENTENCE_END_PATTERN.search(line) for line in full_lines)
    is_wrapped = 3 * wrapped_count > sum(map(bool, lines))
    paragraphs: list[str] = []
    for previous_line, line in zip(["", *lines], lines):
        is_indented = _measure_indent(line) > _measure_indent(previous_line)
        if line and is_wrapped and len(previous_line) in WRAPPED_LINE_LENGTHS and not is_indented:
            paragraphs[-1] += " " + line.lstrip()
        elif line:
            paragraphs.append(line.lstrip())
    return paragraphs


def split_documents(data: Corpus) -> list[list[str]]:
    """Return the paragraphs of each row of `data`."""
    return [split_paragraphs(text) for text in data.require("text", "style-change detection")]


def read_change_labels(data: Corpus, documents: list[list[str]]) -> list[np.ndarray | None]:
    """Parse the `changes` column, such as `[0, 1, 0]`.

    Args:
        data: The rows.
        documents: The paragraphs of each row.

    Returns:
        For each row, whether the author changes at each paragraph boundary, or None if its cell is blank or absent.
    """
    if "changes" not in data.rows:
        return [None] * len(data)
    labels: list[np.ndarray | None] = []
    for document_id, cell, paragraphs in zip(data.ids, data.rows["changes"], documents):
        values = re.findall(r"[^\s,;\[\]]+", cell)
        if cell and (set(values) - {"0", "1"} or len(values) != max(len(paragraphs) - 1, 0)):
            raise UserError(
                f"style_changes of document {document_id} is {cell[:40]!r}; "
                f"expected a 0 or 1 for each boundary between its {len(paragraphs)} paragraphs"
            )
        labels.append(np.array([value == "1" for value in values], bool) if cell else None)
    return labels


def _measure_indent(line: str) -> int:
    return len(line) - len(line.lstrip())
