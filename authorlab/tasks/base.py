"""The base class of tasks with cross-validation."""

from dataclasses import dataclass
from typing import Annotated, override

from pydantic import Field, NonNegativeInt, PositiveInt

from authorlab.core.corpus import Corpus
from authorlab.core.splitter import Splitter
from authorlab.core.task import Task
from authorlab.splits.cross_validation import CrossValidation


@dataclass
class CrossValidatedTask(Task):
    """A task on the data's `split` column, or else on repeated k-fold cross-validation.

    Attributes:
        folds: The number of folds per repetition.
        repeats: The number of repetitions.
        max_folds: The number of folds after which to stop, or None to run all.
        fold: The index of the only fold to run, counted from 0 through the repetitions.
    """

    folds: Annotated[int, Field(ge=2)]
    repeats: PositiveInt
    max_folds: PositiveInt | None
    fold: NonNegativeInt | None

    @override
    def splitter(self) -> Splitter:
        return CrossValidation(self.folds, self.repeats, self.max_folds, self.split_seed)

    @property
    @override
    def selected_fold(self) -> int | None:
        return self.fold

    @override
    def estimate_fold_count(self, data: Corpus) -> int:
        if "split" in data.rows or self.fold is not None:
            return 1
        return self.max_folds or self.folds * self.repeats
