"""Find the rows that are not usable data for a job."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from authorlab.core.corpus import Corpus
from authorlab.datasets.preprocessing.periods import UNDATED
from authorlab.io.cells import as_strings

TOTAL_WORD = r"(?:sub-?)?(?:totals?|totale|totaal|gesamt|gesamtergebnis|итого|всего|合计|总计|合計)"
SUMMARY_LABEL = (
    rf"(?i)(?:(?:grand|overall|общий) )?{TOTAL_WORD}(?: (?:général|general|geral|generale|result))?:?|"
    r"(?:sum|summe|somme|suma|average|avg|mean|median|mittelwert|moyenne|promedio|count|overall)(?: of .*| rating)?:?"
)
SUBTOTAL_LABEL = rf"(?i)(?:.+ {TOTAL_WORD}|{TOTAL_WORD} .+)"  # a pivot table's `Ann Total`
FOOTNOTE_PATTERN = r"^[*(]|: |(?:\S+ ){4}"
MAX_SCALE_SIZE = 21  # ratings with more distinct values are counts or measurements


def find_unusable_rows(
    table: pd.DataFrame, corpus: Corpus, needs: Collection[str], is_training: bool, drop_undated: bool
) -> dict[str, np.ndarray]:
    """Return a row mask for each reason to drop rows. A key completes the phrase "rows with ...".

    Args:
        table: The raw cells, with roles as column names.
        corpus: The same rows, converted.
        needs: The roles that the job requires.
        is_training: Whether the rows are training data. Prediction input keeps its summary rows and footnotes.
        drop_undated: Whether rows without a time are unusable even if `needs` lacks `time`.
    """
    rows = corpus.rows
    masks = {}
    if "author" in needs:
        masks["no author"] = np.diff(corpus.authorship.indptr) == 0
    if "period" in rows and (drop_undated or "time" in needs):
        masks["no time"] = rows["period"].to_numpy() == UNDATED
    if "time" in needs and "text" in rows and "vector" not in rows:
        masks["no text"] = (rows["text"] == "").to_numpy()
    if "item" in needs and "rating" in needs:
        masks["a rating and no item"] = ((rows["item"] == "") & rows["rating"].notna()).to_numpy()
    if is_training and "author" in needs:
        masks["a total"] = _find_summary_rows(corpus)
        if "text" in rows:
            masks["a remark under the table"] = _find_footnotes(corpus)
    if "rating" in needs and "author" in table:
        masks["an exact copy earlier"] = _find_exact_duplicates(table, corpus)
    return masks


def _find_summary_rows(corpus: Corpus) -> np.ndarray:
    """Return a mask of a spreadsheet's totals and averages.

    A label alone is not enough, since a user can be called Total. The row must also have no words in its text, and
    either a rating that is impossible for a data row or no item.
    """
    rows = corpus.rows
    is_summary_author = _match_summary_labels(corpus.authors)
    has_summary_author = corpus.authorship @ is_summary_author if is_summary_author.any() else np.zeros(len(rows), bool)
    is_candidate = has_summary_author.copy()
    if "item" in rows and (is_summary_item := _match_summary_labels(rows["item"].cat.categories)).any():
        is_candidate |= is_summary_item[rows["item"].cat.codes]
    ratings = rows["rating"].to_numpy() if "rating" in rows else np.full(len(rows), np.nan)
    if _is_last_rating_sum(corpus, ratings):  # its label may be in any language
        is_candidate[-1] = True
    if "text" in rows and is_candidate.any():
        is_candidate[is_candidate] = ~rows["text"][is_candidate].str.contains(r"\pL").to_numpy()
    if is_candidate.all() or not is_candidate.any():
        return np.zeros(len(rows), bool)

    data_ratings = np.unique(ratings[~is_candidate & np.isfinite(ratings)])
    is_scale = len(data_ratings) <= MAX_SCALE_SIZE and (~is_candidate).sum() > 3 * len(data_ratings)
    is_outlier = ~np.isin(ratings, data_ratings) if is_scale else ratings > data_ratings.max(initial=0)
    has_single_row = corpus.authorship @ (corpus.authorship.sum(axis=0) == 1)
    has_no_content = has_summary_author & has_single_row & ("vector" not in rows)
    if "item" in rows:  # the item cell of a summary row is blank, or a sum or count of ids
        is_new_item = ~rows["item"].isin(rows["item"][~is_candidate]).to_numpy()
        is_aggregate = np.asarray(rows["item"].cat.categories.str.fullmatch(r"[\d.,]*"))[rows["item"].cat.codes]
        has_no_content &= is_new_item & is_aggregate
    return is_candidate & ((np.isfinite(ratings) & is_outlier) | has_no_content)


def _is_last_rating_sum(corpus: Corpus, ratings: np.ndarray) -> bool:
    """Return whether the last rating is the sum of the others, in the only row of its author."""
    if len(ratings) <= 4 or not ratings[-1] > np.nanmax(ratings[:-1], initial=0):
        return False
    link_offset = corpus.authorship.indptr[-2]
    has_other_rows = np.isin(corpus.link_authors[link_offset:], corpus.link_authors[:link_offset]).any()
    return not has_other_rows and bool(np.isclose(ratings[-1], np.nansum(ratings[:-1], dtype=float)))


def _match_summary_labels(names: pd.Index) -> np.ndarray:
    """Return a mask of labels such as `Grand Total`, and `Ann Total` if `Ann` is one of the names."""
    if names.str.isdigit().all():
        return np.zeros(len(names), bool)
    is_label = np.array(names.str.fullmatch(SUMMARY_LABEL), bool)
    for index in np.flatnonzero(names.str.fullmatch(SUBTOTAL_LABEL)):
        is_label[index] |= re.sub(rf"(?i) {TOTAL_WORD}$|^{TOTAL_WORD} (?:for )?", "", names[index]) in names
    return is_label


def _find_footnotes(corpus: Corpus) -> np.ndarray:
    """Return a mask of the last rows whose only value is a remark in the author column, such as `Source: archive`."""
    rows = corpus.rows
    is_empty = (rows["text"] == "").to_numpy(copy=True)
    if not is_empty[-1:].any() or is_empty.all():
        return np.zeros(len(rows), bool)
    for name in rows.columns.intersection(["rating", "timestamp"]):
        is_empty &= rows[name].isna().to_numpy()
    if "item" in rows:
        is_empty &= (rows["item"] == "").to_numpy()
    is_remark = corpus.authorship @ np.asarray(corpus.authors.str.contains(FOOTNOTE_PATTERN), bool)
    return np.logical_and.accumulate(is_empty[::-1])[::-1] & is_remark


def _find_exact_duplicates(table: pd.DataFrame, corpus: Corpus) -> np.ndarray:
    """Return a mask of the rows that equal an earlier row in everything but the id."""
    rows = corpus.rows
    pair_keys = corpus.authorship @ np.arange(1, len(corpus.authors) + 1)
    if "item" in rows:
        pair_keys = pair_keys * len(rows["item"].cat.categories) + rows["item"].cat.codes.to_numpy()
    sorted_keys = np.sort(pair_keys)
    repeated_keys = sorted_keys[1:][sorted_keys[1:] == sorted_keys[:-1]]
    is_duplicate = np.zeros(len(rows), bool)
    if len(repeated_keys):  # only these rows need a comparison of their texts
        candidates = np.flatnonzero(pd.Index(pair_keys).isin(repeated_keys))
        values = rows.iloc[candidates].drop(columns=["row", "id"], errors="ignore")
        raw_values = {
            role: as_strings(table[role].iloc[candidates]).array for role in ("time", "vector") if role in table
        }
        is_duplicate[candidates] = values.assign(pair_key=pair_keys[candidates], **raw_values).duplicated()
    return is_duplicate
