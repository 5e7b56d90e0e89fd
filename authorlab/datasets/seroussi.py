"""Read the data sets of Seroussi, Zukerman and Bohnert, which are tab-separated without a header or quoting."""

import re
from pathlib import Path

import pandas as pd

from authorlab.io.archives import find_file, read_bytes
from authorlab.io.text import WINDOWS_1252, decode_text
from authorlab.utils.errors import UserError

REVIEW_COLUMNS = ["id", "author", "item", "rating", "title", "text"]
POST_COLUMNS = ["id", "author", "title", "text"]
UNDISPUTED_JUDGES = ["Dixon", "McTiernan1965-1975", "Rich1913-1928"]
NUMBERS_AND_QUOTATIONS = re.compile(r'"[^"]*"|“[^”]*”|\d+(?:[.,]\d+)*')


def read_imdb62(path: Path) -> pd.DataFrame:
    """Return one row per IMDb62 review, with its title as the first line of its text."""
    return _read_reviews(find_file(path, "imdb62.txt*"))


def read_imdb1m(path: Path) -> pd.DataFrame:
    """Return the rated IMDb1M reviews, followed by the message-board posts, which have no item or rating."""
    directory = path.parent if ".txt" in path.suffixes else path
    posts = _prepend_titles(_read_tab_separated(find_file(directory, "imdb1m-posts.txt*"), POST_COLUMNS))
    reviews = _read_reviews(find_file(directory, "imdb1m-reviews.txt*"))
    return pd.concat([reviews, posts.assign(id="post-" + posts["id"])], ignore_index=True)


def read_judgement(path: Path) -> pd.DataFrame:
    """Return the undisputed judgements without numbers, which reveal the judge's era, and without quotations."""
    frame = _read_tab_separated(find_file(path, "*.t[xs][tv]"), ["author", "id", "text"])
    frame = frame[frame["author"].isin(UNDISPUTED_JUDGES)]
    return frame.assign(text=[NUMBERS_AND_QUOTATIONS.sub(" ", text) for text in frame["text"]])


def _read_reviews(file: Path) -> pd.DataFrame:
    frame = _read_tab_separated(file, REVIEW_COLUMNS)
    is_valid = pd.to_numeric(frame["rating"], errors="coerce").between(1, 10)
    if not is_valid.all():
        raise UserError(f"{file}, row {is_valid.argmin() + 1}: the fourth field must be a rating from 1 to 10")
    return _prepend_titles(frame)


def _prepend_titles(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(text=frame["title"] + "\n" + frame["text"]).drop(columns="title")


def _read_tab_separated(file: Path, columns: list[str]) -> pd.DataFrame:
    lines = decode_text(read_bytes(file), WINDOWS_1252).split("\n")
    rows = [line.split("\t", len(columns) - 1) for line in lines if line.strip()]
    for row_number, row in enumerate(rows, 1):
        if len(row) < len(columns):
            raise UserError(f"{file}, row {row_number}: expected the tab-separated fields {', '.join(columns)}")
    return pd.DataFrame(rows, columns=columns, dtype=str)
