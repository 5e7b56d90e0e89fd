"""Select the periods and authors of a data set."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from authorlab.core.corpus import Corpus
from authorlab.datasets.preprocessing.periods import parse_period_bound
from authorlab.utils.errors import UserError


@dataclass
class CorpusFilter:
    """The `dataset` parameters that select a subset. They apply in this order.

    Attributes:
        start: The first period, as a year or a date.
        end: The last period, as a year or a date.
        per_period: The maximum number of documents per author and period.
        min_documents: The minimum number of documents of an author.
        min_periods: The minimum number of periods in which an author has documents.
        top_authors: The number of authors to keep, in descending order of document count.
    """

    start: int | str | None
    end: int | str | None
    per_period: PositiveInt | None
    min_documents: PositiveInt
    min_periods: PositiveInt
    top_authors: PositiveInt | None

    @property
    def uses_time(self) -> bool:
        """Whether the selection depends on the rows' periods."""
        return self.start is not None or self.end is not None or bool(self.per_period) or self.min_periods > 1

    def apply(self, corpus: Corpus) -> Corpus:
        """Return the selected subset of `corpus`."""
        unit = corpus.source.period
        if self.start is not None:
            periods = corpus.require("period", "dataset.start").to_numpy()
            corpus = corpus.take(periods >= parse_period_bound(self.start, unit, "dataset.start", "start"))
        if self.end is not None:
            periods = corpus.require("period", "dataset.end").to_numpy()
            corpus = corpus.take(periods <= parse_period_bound(self.end, unit, "dataset.end", "end"))
        if len(corpus) and corpus.authors.empty:
            if self.per_period or self.top_authors or self.min_documents > 1 or self.min_periods > 1:
                raise UserError(
                    "dataset.per_period, min_documents, min_periods and top_authors select by author, "
                    "and the data names no authors; drop them"
                )
            return corpus
        if self.per_period:
            corpus = _subsample_periods(corpus, self.per_period)
        is_selected = self._select_authors(corpus)
        if not is_selected.any():
            raise UserError("no author is left; relax dataset.start, end, min_documents or min_periods")
        return corpus if is_selected.all() else corpus.take_links(is_selected[corpus.link_authors])

    def _select_authors(self, corpus: Corpus) -> np.ndarray:
        """Return a mask over `corpus.authors`."""
        document_counts = np.bincount(corpus.link_authors, minlength=len(corpus.authors))
        is_selected = document_counts >= self.min_documents
        if self.min_periods > 1:
            period_counts = _get_link_periods(corpus, "dataset.min_periods").groupby("author")["period"].nunique()
            is_selected &= period_counts.to_numpy() >= self.min_periods
        if self.top_authors:
            ranking = np.argsort(-document_counts * is_selected, kind="stable")
            is_selected[ranking[self.top_authors :]] = False
        return is_selected


def _get_link_periods(corpus: Corpus, parameter: str) -> pd.DataFrame:
    """Return the author index and period of each link. An error names `parameter` if the corpus has no times."""
    periods = corpus.require("period", parameter).to_numpy()
    return pd.DataFrame({"author": corpus.link_authors, "period": periods[corpus.link_rows]})


def _subsample_periods(corpus: Corpus, max_count: int) -> Corpus:
    """Keep at most `max_count` documents per author and period, evenly spaced in file order."""
    groups = _get_link_periods(corpus, "dataset.per_period").groupby(["author", "period"])
    ranks = groups.cumcount().to_numpy()
    sizes = groups["author"].transform("size").to_numpy()
    return corpus.take_links((ranks + 1) * max_count // sizes > ranks * max_count // sizes)
