"""Columns that make a table of predictions readable without the data."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus
from authorlab.numerics.topk import select_top_k

EXCERPT_LENGTH = 200  # characters
RUNNER_UP_COUNT = 4


def build_excerpt_columns(data: Corpus) -> dict[str, pd.Series]:
    """Return the column `text`, with the start of each text, or no column if `data` has no texts."""
    if "text" not in data.rows:
        return {}
    return {"text": data.rows["text"].str[:EXCERPT_LENGTH].reset_index(drop=True)}


def build_top_columns(scores: np.ndarray, names: pd.Index) -> dict[str, np.ndarray | list[str]]:
    """Return the columns `predicted` and `runners_up`, from `scores` of shape (rows, `names`)."""
    top_names = names.to_numpy()[select_top_k(scores, 1 + RUNNER_UP_COUNT)]
    return {"predicted": top_names[:, 0], "runners_up": list(map("; ".join, top_names[:, 1:].tolist()))}


def join_row_names(matrix: csr_array, names: pd.Index) -> list[str]:
    """Join the names of the stored entries in each row of `matrix`, of shape (rows, `names`), by semicolons."""
    entry_names = names.to_numpy()[matrix.indices].tolist()
    return ["; ".join(entry_names[start:stop]) for start, stop in pairwise(matrix.indptr.tolist())]
