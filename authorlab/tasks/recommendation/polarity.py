"""`task=polarity`: infer the rating that goes with a review."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import override

import pandas as pd
from pydantic import NonNegativeInt

from authorlab.core.capabilities import Polarities
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Splitter
from authorlab.splits.given import GivenX, RatingFolds
from authorlab.tasks.recommendation.rating_errors import RatingErrorTask


@dataclass
class Polarity(RatingErrorTask):
    """Infer, from a review's text, the rating that its author gave.

    Attributes:
        given: X of the GivenX protocol: folds over users, in which each tested user keeps X ratings for training.
    """

    given: NonNegativeInt | None

    @override
    def splitter(self) -> Splitter:
        fold_arguments = (self.folds, self.repeats, self.max_folds, self.split_seed)
        return RatingFolds(*fold_arguments) if self.given is None else GivenX(self.given, *fold_arguments)

    @override
    def predict_ratings(self, pipeline: Pipeline, unrated: Corpus) -> dict[str, pd.DataFrame]:
        return pipeline.ask(Polarities.polarities, unrated)

    @override
    def get_default_prediction(self, input_columns: Collection[str]) -> str:
        return "polarities"
