"""Split long texts into chunks of equal size at word boundaries."""

import re
from collections.abc import Collection
from itertools import pairwise

import numpy as np
import pandas as pd

from authorlab.io.cells import as_strings
from authorlab.utils.errors import UserError

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
WORD_PATTERN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+")
MAX_WORD_LENGTH = 50  # characters that a boundary may move to reach a space


def count_chunks(sizes: np.ndarray | int, chunk_size: int) -> np.ndarray:
    """Return the number of chunks of about `chunk_size` units for texts of `sizes` units. It is at least 1."""
    return np.round(np.divide(sizes, chunk_size)).astype(int).clip(1)


def split_text(text: str, chunk_count: int, word_offsets: list[int] | None = None) -> list[str]:
    """Split `text` into `chunk_count` chunks of equal size, whose concatenation is `text`.

    Args:
        text: The text to split.
        chunk_count: The number of chunks.
        word_offsets: The offset of each word, if size is measured in words. By default it is measured in characters,
            and each boundary moves past the next space.
    """
    size = len(text) if word_offsets is None else len(word_offsets)
    positions = [size * index // chunk_count for index in range(1, chunk_count)]
    if word_offsets is None:
        boundaries = [max(position, text.find(" ", position, position + MAX_WORD_LENGTH) + 1) for position in positions]
    else:
        boundaries = [word_offsets[position] for position in positions]
    return [text[start:stop] for start, stop in pairwise([0, *boundaries, len(text)])]


def chunk_table(table: pd.DataFrame, chunk_word_count: int, needs: Collection[str]) -> pd.DataFrame:
    """Return one row per chunk of each text. A text's chunks share a `group`, so no split separates them.

    The index is the position of each chunk's text in `table`.

    Args:
        table: Rows with canonical column names.
        chunk_word_count: The approximate number of words per chunk.
        needs: The columns that the model and the task require.
    """
    if "text" not in table or "vector" in table or {"item", "rating"} & set(needs):
        raise UserError(
            f"dataset.piece_words={chunk_word_count} splits texts, and cannot split ratings or vectors; remove it"
        )

    def split_by_words(text: str) -> list[str]:
        word_offsets = [word.start() for word in WORD_PATTERN.finditer(text)]
        return split_text(text, int(count_chunks(len(word_offsets), chunk_word_count)), word_offsets)

    table = table.reset_index(drop=True)
    row_numbers = pd.Series(np.arange(1, len(table) + 1)).astype(str)
    ids = as_strings(table["id"]) if "id" in table else row_numbers
    groups = as_strings(table["group"]) if "group" in table else pd.Series("", table.index)
    table = table.assign(id=ids, group=groups.where(groups != "", "text " + row_numbers))
    chunks = table.assign(text=[split_by_words(text) for text in as_strings(table["text"])]).explode("text")
    suffixes = "#" + (chunks.groupby(level=0).cumcount() + 1).astype(str)
    chunks["id"] = chunks["id"].array + suffixes.where(chunks.index.duplicated(keep=False), "").array
    return chunks
