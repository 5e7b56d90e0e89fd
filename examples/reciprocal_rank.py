"""A metric: the mean reciprocal rank of a text's best-ranked author."""

import pandas as pd


def reciprocal_rank(predictions: pd.DataFrame) -> pd.Series:
    """Return one value per row of a fold's `predictions`."""
    return 1 / predictions["best_rank"]
