"""Build the rows that profiling learns from: one per author, with their texts joined and their class."""

import logging
from itertools import pairwise

import numpy as np
import pandas as pd
lazy from sklearn.cluster import KMeans

from authorlab.core.corpus import Corpus
from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus
from authorlab.io.headers import normalize_header
from authorlab.splits.groups import get_duplicate_ids
from authorlab.utils.errors import UserError

logger = logging.getLogger(__name__)


def join_texts_by_author(data: Corpus) -> pd.DataFrame:
    """Return each author's name as `id` and their distinct texts as one `text`. An anonymous row keeps its id."""
    rows = np.concatenate([data.link_rows, np.flatnonzero(data.first_authors < 0)])
    keys = np.concatenate([data.link_authors, -1 - rows[len(data.link_rows) :]])
    names = np.concatenate([data.authors[data.link_authors], data.ids[data.first_authors < 0].astype(str)])
    table = pd.DataFrame({"row": rows, "key": keys, "id": names, "duplicate": get_duplicate_ids(data)[rows]})
    table["text"] = data.rows["text"].to_numpy()[rows]
    table = table.sort_values("row", kind="stable").drop_duplicates(["key", "duplicate"])
    return table.groupby("key", sort=False).agg({"id": "first", "text": "\n\n".join}).reset_index(drop=True)


def build_profile_corpus(table: pd.DataFrame) -> Corpus:
    """Return a corpus without authors from the rows of `join_texts_by_author`."""
    return build_corpus(table, TableSchema(), needs=(), known=())


def drop_shared_texts(data: Corpus) -> Corpus:
    """Drop empty texts, and those that several authors wrote or posted, which would occur in two folds."""
    duplicate_ids = get_duplicate_ids(data)
    author_counts = pd.Series(data.link_authors).groupby(duplicate_ids[data.link_rows]).nunique()
    is_shared = np.isin(duplicate_ids, author_counts.index[author_counts > 1]) & (duplicate_ids >= 0)
    if is_shared.any():
        logger.info("Texts left out because several authors share them: %s.", f"{is_shared.sum():,}")
    return data.take(~is_shared & (duplicate_ids >= 0))


def read_author_values(data: Corpus, target: str | None) -> pd.Series:
    """Return the non-blank value of the attribute or column `target`, indexed by author.

    An author whose rows differ in a column gets their most frequent value.
    """
    attributes = pd.DataFrame() if data.source.attributes is None else data.source.attributes
    if target is not None:
        for name in attributes:
            if normalize_header(name) == normalize_header(target):
                return attributes[name][attributes[name] != ""]
        if normalize_header(target) in map(normalize_header, data.source.columns.get("label", [])):
            return get_modal_values(data, "label")
    choices = f"one of {', '.join(map(str, attributes))}, or " if len(attributes.columns) else ""
    raise UserError(
        f"task.target={target or 'null'} is no attribute or column; set it to {choices}a column of the data"
    )


def get_modal_values(data: Corpus, column: str) -> pd.Series:
    """Return each author's most frequent non-blank value in `column`, indexed by author."""
    values = data.rows[column].astype(str).to_numpy()[data.link_rows]
    links = pd.DataFrame({"author": data.authors[data.link_authors], "value": values})
    counts = links[values != ""].value_counts().reset_index()
    return counts.drop_duplicates("author").set_index("author")["value"]


def find_natural_breaks(numbers: np.ndarray, band_count: int) -> list[float]:
    """Return the lowest value of each band but the first, for the bands that one-dimensional k-means finds."""
    bands = KMeans(band_count, n_init=10, random_state=0).fit_predict(numbers[:, None])
    return sorted(pd.Series(numbers).groupby(bands).min())[1:]


def assign_bands(numbers: np.ndarray, limits: list[float]) -> np.ndarray:
    """Return the name of each number's band, such as `20 to under 30`, given the increasing inner `limits`."""
    inner_names = [f"{low:g} to under {high:g}" for low, high in pairwise(limits)]
    names = np.array([f"under {limits[0]:g}", *inner_names, f"{limits[-1]:g} or more"])
    return names[np.searchsorted(limits, numbers, side="right")]
