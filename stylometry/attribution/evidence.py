"""Decompose a linear model's margin between two authors into the contributions of n-grams."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus
from authorlab.encoders.ngrams import NgramEncoder
from stylometry.chunks import average_sparse_pools, build_text_pooling
from stylometry.token_counts import count_alphanumeric_tokens

BASELINE_KIND = "baseline"  # the margin of the neutral text
MIN_BASELINE_WEIGHT = 1e-4  # a smaller baseline is a rounding error
ABSENT_FEATURE_COUNT = 300  # features that are considered for every text, because their absence has the most weight
RATE_COLUMNS = ["rate_in_text", "rate_in_author", "rate_in_runner_up"]
COLUMNS = ["text", "kind", "feature", "weight", *RATE_COLUMNS]


def decompose_margin(
    encoder: NgramEncoder,
    data: Corpus,
    inputs: csr_array,
    weights: np.ndarray,
    intercept: float,
    known: list[tuple[Corpus, csr_array]],
    count: int,
) -> pd.DataFrame:
    """Build the table of `FeatureEvidence` for the margin `inputs · weights + intercept`.

    A feature contributes its weight × (its value − its value in a neutral text), so a word that the text avoids
    contributes too. The neutral text is the blend of the two authors' means whose margin is zero.

    Args:
        encoder: The fitted encoder.
        data: The texts, or their chunks, over which values are averaged.
        inputs: The model's inputs for `data`, (rows, features).
        weights: The first author's weights minus the second's, (features,).
        intercept: The difference of their intercepts.
        known: The training texts and inputs of the two authors. If it is empty, the neutral text is empty.
        count: The number of features per text and direction.
    """
    pooling = build_text_pooling(data)
    values = average_sparse_pools(pooling, inputs)
    absence_weights = -weights * _find_neutral_text([rows.mean(axis=0) for _, rows in known], weights, intercept)
    features = _select_features(values, weights, absence_weights, count)
    corpora = [data, *(corpus for corpus, _ in known)]
    word_counts = [count_alphanumeric_tokens(encoder.preprocessor.get_tokens(corpus)) for corpus in corpora]
    counts_by_kind = zip(*(encoder.count_by_kind(encoder.prepare(corpus, "cpu"), corpus) for corpus in corpora))
    tables = [build_total_rows(BASELINE_KIND, np.full(values.shape[0], intercept - absence_weights.sum()))]
    for (kind, columns), kind_keys, kind_counts in zip(
        encoder.get_kind_columns().items(), encoder.keys_, counts_by_kind
    ):
        tables.append(build_total_rows(kind, values[:, columns] @ weights[columns] + absence_weights[columns].sum()))
        rows = features[features["column"].between(columns.start, columns.stop - 1)]
        if rows.empty:
            continue
        key_indices, keys = pd.factorize(kind_keys[rows["column"] - columns.start])
        counts = [corpus_counts.select_ngrams(keys) for corpus_counts in kind_counts]
        texts = rows["text"].to_numpy()
        rates = [1000 * (pooling @ counts[0]).toarray()[texts, key_indices] / (pooling @ word_counts[0]).clip(1)[texts]]
        for author_counts, author_word_counts in zip(counts[1:], word_counts[1:]):
            rates.append(1000 * author_counts.sum(axis=0)[key_indices] / max(author_word_counts.sum(), 1))
        names = _decode_ngrams(encoder, kind, keys, corpora, counts)[key_indices]
        tables.append(rows[["text", "weight"]].assign(kind=kind, feature=names, **dict(zip(RATE_COLUMNS, rates))))
    return pd.concat(tables, ignore_index=True).reindex(columns=COLUMNS)


def build_total_rows(kind: str, weights: np.ndarray) -> pd.DataFrame:
    """Return the rows of a `FeatureEvidence` table that give each text's total weight of `kind`."""
    return pd.DataFrame({"text": np.arange(len(weights)), "kind": kind, "feature": "", "weight": weights})


def merge_evidence(tables: list[pd.DataFrame], scales: np.ndarray, count: int) -> pd.DataFrame:
    """Sum several `FeatureEvidence` tables. A masked n-gram without a wildcard is merged with its word n-gram.

    Args:
        tables: The tables.
        scales: A factor on each text's weights.
        count: The number of features to keep per text and direction. All totals are kept.
    """
    table = pd.concat(tables, ignore_index=True).reindex(columns=COLUMNS)
    table["weight"] *= scales[table["text"]]
    table.loc[(table["kind"] == "masked") & table["feature"].str.fullmatch(r"[^*]+"), "kind"] = "words"
    aggregations = {"weight": "sum", **dict.fromkeys(RATE_COLUMNS, "first")}
    table = table.groupby(["text", "kind", "feature"]).agg(aggregations).reset_index()
    table = table[(table["kind"] != BASELINE_KIND) | (table["weight"].abs() > MIN_BASELINE_WEIGHT)]
    is_total = table["feature"] == ""
    magnitudes = table["weight"].abs().groupby([table["text"], table["weight"] > 0, is_total])
    return table[(magnitudes.rank(method="first", ascending=False) <= count) | is_total]


def _find_neutral_text(author_means: list[np.ndarray], weights: np.ndarray, intercept: float) -> np.ndarray | float:
    if not author_means:
        return 0.0
    first_margin, second_margin = (mean @ weights + intercept for mean in author_means)
    fraction = np.clip(second_margin / (second_margin - first_margin), 0, 1) if first_margin > second_margin else 0.5
    return fraction * author_means[0] + (1 - fraction) * author_means[1]


def _select_features(values: csr_array, weights: np.ndarray, absence_weights: np.ndarray, count: int) -> pd.DataFrame:
    """Return the `text`, `column` and `weight` of each text's `count` lowest and `count` highest contributions."""
    common_columns = np.argsort(-np.abs(absence_weights))[:ABSENT_FEATURE_COUNT]
    tables = []
    for text in range(values.shape[0]):
        entries = slice(*values.indptr[text : text + 2])
        present_columns = values.indices[entries]
        columns = np.append(present_columns, np.setdiff1d(common_columns, present_columns))
        contributions = absence_weights[columns]
        contributions[: len(present_columns)] += weights[present_columns] * values.data[entries]
        order = np.argsort(contributions, kind="stable")
        selected = np.unique(np.append(order[:count], order[-count:]))
        tables.append(pd.DataFrame({"text": text, "column": columns[selected], "weight": contributions[selected]}))
    return pd.concat(tables).query("weight != 0")


def _decode_ngrams(
    encoder: NgramEncoder, kind: str, keys: np.ndarray, corpora: list[Corpus], counts: list[csr_array]
) -> np.ndarray:
    """Recover the strings of the n-gram hashes `keys` from the first of `corpora` in which each occurs."""
    strings: dict[int, str] = {}
    for corpus, corpus_counts in zip(corpora, counts):
        is_missing = np.array([key not in strings for key in keys.tolist()])
        row_mask = corpus_counts[:, is_missing].sum(axis=1) > 0
        if row_mask.any():
            strings |= encoder.get_symbols(corpus.take(row_mask), kind).decode_ngrams(
                keys[is_missing], encoder.kinds[kind]
            )
    return np.array([strings[key] for key in keys.tolist()], object)
