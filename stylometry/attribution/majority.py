"""The majority-class baseline."""

from dataclasses import dataclass, field
from typing import override

import numpy as np

from authorlab.core.capabilities import AuthorProbabilities, AuthorScores
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model


@dataclass
class Majority(Model, AuthorScores, AuthorProbabilities):
    """Predicts the author with the most training texts, whatever the text.

    Attributes:
        priors_: Each author's fraction of the training texts.
    """

    priors_: np.ndarray = field(init=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        text_counts = np.bincount(data.link_authors)
        self.priors_ = text_counts / text_counts.sum()

    @override
    def author_scores(self, data: Corpus) -> np.ndarray:
        # Ranks break ties between equally prolific authors, since the metrics count a tie as an error.
        ranks = np.argsort(np.argsort(-self.priors_, kind="stable"))
        return np.tile(-ranks.astype(np.float32), (len(data), 1))

    @override
    def author_probabilities(self, data: Corpus) -> np.ndarray:
        return np.tile(self.priors_, (len(data), 1))
