"""Stylistic distances between the training files, and their consensus clustering."""

import logging
from collections import Counter

import numpy as np
import pandas as pd
lazy from scipy.cluster.hierarchy import linkage

from authorlab.core.capabilities import TextDistances, WordFrequencies
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus
from authorlab.splits.groups import get_group_ids
from authorlab.splits.trials import assign_claimed_authors
from authorlab.utils.errors import UserError

logger = logging.getLogger(__name__)


def join_chunks(texts: Corpus, max_row_count: int) -> Corpus:
    """Concatenate the rows of each group into one row.

    With more than `max_row_count` groups, return one row for each of that many most prolific authors. If the
    texts have no authors, return that many groups at even intervals, with "" as their author.
    """
    if texts.authors.empty:
        group_ids = get_group_ids(texts, copies=False)
        group_count = group_ids.max() + 1
        if group_count > max_row_count:
            logger.warning("Comparing %s of %s texts, at even intervals.", f"{max_row_count:,}", f"{group_count:,}")
        rows = np.flatnonzero(np.isin(group_ids, np.linspace(0, group_count - 1, max_row_count).round()))
        texts = assign_claimed_authors(texts, rows, pd.Index([""] * len(rows)))
    rows = texts.link_rows
    links = pd.DataFrame({"author": texts.authors[texts.link_authors], "row": rows})
    links["text"] = texts.require("text", "a distance between texts").to_numpy()[rows]
    links["key"] = get_group_ids(texts, copies=False)[rows]
    groups = texts.rows["group"].astype(str).to_numpy() if "group" in texts.rows else np.full(len(texts), "")
    links["id"] = np.where(groups == "", texts.ids.astype(str), groups)[rows]
    if links["key"].nunique() > max_row_count:
        links = links[links["author"].isin(links["author"].value_counts().index[:max_row_count])]
        links = links.assign(key=links["author"], id=links["author"])
    files = links.drop_duplicates(["key", "row"]).groupby("key", sort=False)
    table = files.agg({"id": "first", "author": "first", "text": " ".join}).reset_index(drop=True)
    joined = build_corpus(table[["id", "text"]], TableSchema(), needs=(), known=())
    return assign_claimed_authors(joined, np.arange(len(table)), pd.Index(table["author"]))


def build_distance_table(pipeline: Pipeline, texts: Corpus, max_file_count: int = 2000) -> pd.DataFrame:
    """Build the table of `export distances`: one row per ordered pair of the files that `join_chunks` returns."""
    files = join_chunks(texts, max_file_count)
    if len(files) < 2:
        raise UserError("distances need two files or more, and the data has only one file")
    authors = files.authors[files.link_authors]
    if len(texts) > max_file_count and (files.ids == authors).all():
        logger.info(
            "There are over %s texts, so each author's are joined, for at most that many authors.",
            f"{max_file_count:,}",
        )
    rows, columns = np.nonzero(~np.eye(len(files), dtype=bool))
    return pd.DataFrame(
        {
            "id": files.ids[rows],
            "author": authors[rows],
            "other_id": files.ids[columns],
            "other_author": authors[columns],
            "distance": pipeline.call(TextDistances.text_distances, files)[rows, columns],
        }
    )


def build_frequency_table(pipeline: Pipeline, texts: Corpus) -> pd.DataFrame:
    """Build the table of `export frequencies`: a row per `word` and a column per file, in percent, as stylo has it."""
    files = join_chunks(texts, len(texts))
    rates: pd.DataFrame = pipeline.call(WordFrequencies.word_frequencies, files)
    table = 100 * rates.set_axis(files.ids).T
    return table.rename_axis("word").reset_index(allow_duplicates=True)


def find_consensus_clusters(pipeline: Pipeline, files: Corpus, tree_count: int = 10) -> dict[frozenset[int], float]:
    """Find the majority-rule consensus of Ward trees over a range of vocabulary sizes.

    Args:
        pipeline: A fitted model with text distances.
        files: The leaves.
        tree_count: The number of trees, from 0.2 to 2 times the model's number of words.

    Returns:
        Each cluster of row indices that occurs in over half of the trees, with the fraction in which it does.
    """
    cluster_counts: Counter[frozenset[int]] = Counter()
    for vocabulary_factor in np.linspace(0.2, 2, tree_count):
        distances = pipeline.call(TextDistances.text_distances, files, vocabulary_factor)
        clusters = [frozenset([leaf]) for leaf in range(len(files))]
        for left, right in linkage(distances[np.triu_indices(len(files), 1)], "ward")[:, :2].astype(int):
            clusters.append(clusters[left] | clusters[right])
        cluster_counts.update(clusters)
    return {cluster: count / tree_count for cluster, count in cluster_counts.items() if 2 * count > tree_count}
