"""Find the covariate that `--by` names, and the independent units of a corpus."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from authorlab.core.corpus import Corpus
from authorlab.io.cells import as_strings, is_missing
from authorlab.io.headers import normalize_header
from authorlab.utils.errors import UserError

MAX_CATEGORY_COUNT = 200  # a column with more is most likely an identifier


def get_covariate(texts: Corpus, name: str | None, groups: Sequence[str] | None = None) -> pd.Series:
    """Return each text's value of a column or an author attribute, indexed by position, without the missing ones.

    Args:
        texts: The corpus.
        name: A column of the user's file, a column role, or an attribute of each text's first author.
        groups: The only categories to keep. With them, a numeric column is treated as categorical.

    Returns:
        Floats for times, and for a column other than `label` with more than two distinct numbers; else strings.
    """
    columns = _collect_covariates(texts)
    available = ", ".join(columns) or "none"
    if name is None:
        raise UserError(f"by (--by) is required: name a column; the data has {available}")
    key = next((key for key in columns if normalize_header(key) == normalize_header(name)), None)
    if key is None:
        raise UserError(f"by={name} is not a column of the data, which has {available}")
    cells = columns[key].reset_index(drop=True).dropna()
    values = as_strings(cells)
    values = values[~is_missing(values)]
    if groups:
        if unknown := set(groups) - set(values):
            examples = ", ".join(values.unique()[:10])
            raise UserError(f"groups has {min(unknown)!r}, which is not a value of by={name}, such as {examples}")
        values = values[values.isin(groups)]
    if values.nunique() < 2:
        raise UserError(f"by={name} needs at least two distinct values, and has {values.nunique()}")
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    is_categorical = bool(groups) or cells.name in ("label", "author", "group", "item")
    if not is_categorical and np.isfinite(numbers).all() and (cells.name == "period" or numbers.nunique() > 2):
        return numbers
    if values.nunique() > MAX_CATEGORY_COUNT:
        raise UserError(
            f"by={name} has {values.nunique():,} categories, more than {MAX_CATEGORY_COUNT}; select some with --groups"
        )
    return values


def get_cluster_ids(texts: Corpus) -> np.ndarray:
    """Return each text's independent unit: its first author or, with fewer than two authors, its group or itself."""
    if len(texts.authors) > 1:
        ids = texts.first_authors
    elif "group" in texts.rows:
        ids = pd.factorize(texts.rows["group"])[0]
    else:
        ids = np.arange(len(texts))
    return pd.factorize(np.where(ids < 0, -1 - np.arange(len(texts)), ids))[0]


def _collect_covariates(texts: Corpus) -> dict[str, pd.Series]:
    """Return every candidate covariate by name, with one value per text."""
    by_role = {role: texts.rows[role] for role in ("label", "period", "rating", "group", "item") if role in texts.rows}
    if "period" in by_role:
        by_role["time"] = by_role["period"]
    if len(texts.authors):
        by_role["author"] = pd.Series(texts.authors).reindex(texts.first_authors).rename("author")
    columns = dict(by_role)
    if texts.source.attributes is not None and "author" in by_role:
        attributes = texts.source.attributes.reindex(by_role["author"])
        columns |= {str(name): values for name, values in attributes.items()}
    columns |= {names[0]: by_role[role] for role, names in texts.source.columns.items() if role in by_role}
    if texts.source.metadata is not None:
        metadata = texts.source.metadata.iloc[texts.rows["row"].to_numpy()]
        columns |= {str(name): values for name, values in metadata.items()}
    return columns
