"""Split a collection of independent problems, such as a PAN competition's, one problem at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from authorlab.core.corpus import Corpus
from authorlab.core.splitter import Fold


def get_problem_rows(data: Corpus) -> dict[str, np.ndarray]:
    """Return the row positions of each value of the `problem` column. Data without it is one problem, named ""."""
    if "problem" not in data.rows:
        return {"": np.arange(len(data))}
    codes, names = pd.factorize(data.rows["problem"])
    return {str(name): np.flatnonzero(codes == code) for code, name in enumerate(names)}


def split_by_problem(split: Callable[[Corpus], Iterator[Fold]], data: Corpus) -> Iterator[Fold]:
    """Yield the folds of `split` for each value of the `problem` column, numbered consecutively.

    Data without that column is one problem.
    """
    if "problem" not in data.rows:
        yield from split(data)
        return
    fold_indices = count()
    for problem in data.rows["problem"].unique():
        for fold in split(data.take((data.rows["problem"] == problem).to_numpy())):
            yield replace(fold, number=next(fold_indices))
