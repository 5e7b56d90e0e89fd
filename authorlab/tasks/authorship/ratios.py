"""`predict --what ratios`: the likelihood ratio of each text against known texts."""

import logging
import re

import numpy as np
import pandas as pd

from authorlab.core.capabilities import LikelihoodRatios, RatioIntervals
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.utils.errors import UserError, require_finite
lazy from authorlab.encoders.layout import get_texts
lazy from authorlab.splits.trials import assign_claimed_authors

MIN_EXCERPT_LENGTH = 100  # letters; a shorter text can occur inside another by coincidence
# The verbal scale of forensic science, by the lowest ratio of each band.
VERBAL_SCALE = {2: "weak", 10: "moderate", 100: "moderately strong", 1000: "strong"}
ONLY_COPIES_NOTE = "every known text overlaps the questioned text"

logger = logging.getLogger(__name__)


def predict_ratios(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> pd.DataFrame:
    """Verify each text of `data` against `options.known`, or against each author there if it names several.

    Returns:
        The columns `id`, `log10_lr` and `wording`, and `author` if there are several. A model with `RatioIntervals`
        adds its other columns.
    """
    known = _validate_known_texts(options.known)
    rows, authors = np.divmod(np.arange(len(data) * len(known.authors)), len(known.authors))
    parts = []
    for excluded_rows, questioned_rows in _group_by_overlap(data, known).items():
        remaining = known.take(~np.isin(np.arange(len(known)), excluded_rows))
        trials = np.flatnonzero(np.isin(rows, questioned_rows) & known.authors.isin(remaining.authors)[authors])
        if len(trials):
            questioned = assign_claimed_authors(data, rows[trials], known.authors[authors[trials]])
            parts.append(_compute_ratios(pipeline, questioned, remaining).set_axis(trials))
    if not parts:  # the model names its columns even for no trials
        parts.append(_compute_ratios(pipeline, data.take(slice(0)), known))
    results = pd.concat(parts)
    ratios = results.drop(columns="note", errors="ignore").reindex(range(len(rows)), fill_value=0.0)
    require_finite(ratios.to_numpy())
    table = ratios.round(4) + 0.0  # adding zero turns -0.0 into 0.0
    table.insert(0, "id", data.ids[rows])
    table.insert(2, "wording", [describe_ratio(value) for value in table["log10_lr"]])
    if len(known.authors) > 1:
        table.insert(1, "author", known.authors[authors])
    if "note" in results:
        table["note"] = results["note"].reindex(table.index, fill_value=ONLY_COPIES_NOTE)
    return table


def describe_ratio(log10_ratio: float) -> str:
    """Return the verbal equivalent of a log₁₀ likelihood ratio."""
    strengths = [strength for ratio, strength in VERBAL_SCALE.items() if abs(log10_ratio) >= np.log10(ratio)]
    if not strengths:
        return "no support either way"
    return f"{strengths[-1]} support for {'the same' if log10_ratio > 0 else 'a different'} author"


def _compute_ratios(pipeline: Pipeline, questioned: Corpus, known: Corpus) -> pd.DataFrame:
    if pipeline.provides(RatioIntervals):
        table: pd.DataFrame = pipeline.call(RatioIntervals.ratio_intervals, questioned, known)
        return table
    ratios = pipeline.call(LikelihoodRatios.likelihood_ratios, questioned, known) if len(questioned) else np.zeros(0)
    return pd.DataFrame({"log10_lr": ratios})


def _validate_known_texts(known: Corpus | None) -> Corpus:
    """Return `known` with an author for every text: one unnamed author, unless it names several."""
    if known is None or not (known.rows["text"].str.strip() != "").any():
        raise UserError("verifying needs texts that the author is known to have written; give them with --known")
    if len(known.authors) < 2:
        return assign_claimed_authors(known, np.arange(len(known)), pd.Index([""] * len(known)))
    if not np.diff(known.authorship.indptr).all():
        raise UserError("some known texts name their author and others do not; give each author one directory")
    logger.info(
        "The known texts name %d authors, such as %r. Each is verified separately.",
        len(known.authors),
        known.authors[0],
    )
    return known


def _group_by_overlap(questioned: Corpus, known: Corpus) -> dict[tuple[int, ...], list[int]]:
    """Map each set of known rows to the questioned rows that they equal, contain or are contained in."""
    known_texts = _normalize_texts(known)
    groups: dict[tuple[int, ...], list[int]] = {}
    for row, text in enumerate(_normalize_texts(questioned)):
        overlapping = tuple(index for index, known_text in enumerate(known_texts) if _is_overlapping(text, known_text))
        groups.setdefault(overlapping, []).append(row)
    if affected_rows := [row for overlapping, rows in groups.items() if overlapping for row in rows]:
        logger.warning(
            "Questioned texts that are also among the known texts: %d, such as %s. None is compared with its own copy, "
            "and log10_lr is 0 where the author has no other known text.",
            len(affected_rows),
            questioned.ids[affected_rows[0]],
        )
    return groups


def _normalize_texts(data: Corpus) -> list[str]:
    return [re.sub(r"[\W_]+", "", text.casefold()) for text in get_texts(data, False)]


def _is_overlapping(first: str, second: str) -> bool:
    shorter, longer = sorted((first, second), key=len)
    return shorter in longer if len(shorter) >= MIN_EXCERPT_LENGTH else shorter == longer
