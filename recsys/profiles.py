"""User profiles from texts, computed by any nested model that provides author vectors."""

from dataclasses import replace

import numpy as np
import pandas as pd

from authorlab.core.capabilities import AuthorTrajectories, AuthorVectors
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Splitter
from authorlab.splits.cross_validation import CrossValidation
from authorlab.splits.temporal import TemporalSplitter
from authorlab.utils.errors import UserError


def has_texts(data: Corpus) -> bool:
    """Return whether any row has a text or a precomputed vector."""
    return bool(_mask_text_rows(data).any())


def fit_author_profiles(template: Pipeline, data: Corpus, context: Context) -> tuple[pd.Index, np.ndarray]:
    """Fit a clone of `template` to the texts of `data`, rated or not.

    Returns:
        The users who have texts, and their vectors of shape (users, dimensions).
    """
    if not has_texts(data):
        raise UserError(f"{template.name} describes users by their texts, and there are none; set dataset.columns.text")
    # The nested model validates on held-out texts, as in its own default task, and not on held-out ratings.
    splitter: Splitter = CrossValidation(10, 1, None, context.key[0])
    if template.provides(AuthorTrajectories) and "period" in data.rows:
        splitter = TemporalSplitter("strict")
    texts = replace(data, features=None).take(_mask_text_rows(data))
    pipeline = template.clone().fit(texts, replace(context, splitter=splitter, wanted=frozenset(["author_vectors"])))
    return pipeline.authors, pipeline.call(AuthorVectors.author_vectors)


def is_row_stochastic(vectors: np.ndarray) -> bool:
    """Return whether every row is a probability distribution, as a topic model's author vectors are."""
    return bool(vectors.min() >= 0 and np.allclose(vectors.sum(axis=1), 1, atol=1e-3))


def _mask_text_rows(data: Corpus) -> np.ndarray:
    """Return whether each row of `data` has a text or a precomputed vector."""
    if "vector" in data.rows:
        return np.ones(len(data), bool)
    if "text" in data.rows:
        return (data.rows["text"] != "").to_numpy()
    return np.zeros(len(data), bool)
