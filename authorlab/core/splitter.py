"""The base class of every splitter."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from authorlab.core.corpus import Corpus

type HeldOutUnit = Literal["rows", "random_interactions", "items", "future"]
type TieOrder = Literal["random", "file"]


@dataclass(frozen=True)
class Fold:
    """One split into training and test rows.

    Attributes:
        train: The training rows.
        test: The test rows.
        repeat: The index of the repetition of cross-validation.
        number: The index of the fold within its repetition.
        dropped: The number of rows left out of both parts, by reason.
        overlap: The number of test rows that have a duplicate in `train`.
        validation: The rows that the data's `split` column marks for validation, if they are in neither part.
    """

    train: Corpus
    test: Corpus
    repeat: int = 0
    number: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    overlap: int = 0
    validation: Corpus | None = None


class Splitter(ABC):
    """Splits a corpus for the task and, applied again to the training part, for model selection."""

    @abstractmethod
    def folds(self, data: Corpus) -> Iterator[Fold]:
        """Yield the evaluation folds of `data`, one at a time."""

    def hold_out(self, train: Corpus) -> Fold:
        """Return one validation split of `train`, or raise `UserError` if it is too small to split."""
        return next(self.folds(train))

    def hold_outs(self, train: Corpus) -> Iterator[Fold]:
        """Yield validation splits of `train`, several if possible, for when one holds out too few rows."""
        yield self.hold_out(train)

    def get_fold_count(self) -> int | None:
        """Return the number of random folds, or None if the split is not random k-fold cross-validation."""
        return None

    def with_fold_count(self, fold_count: int) -> Self:
        """Return a copy with `fold_count` folds, or this splitter if `get_fold_count` returns None."""
        return self

    def validation_folds(self, data: Corpus) -> Iterator[Fold]:
        """Yield a validation split of each fold's training part, so that tuning sees no test row."""
        for fold in self.folds(data):
            yield replace(self.hold_out(fold.train), repeat=fold.repeat, number=fold.number)

    @property
    def held_out_unit(self) -> HeldOutUnit:
        """What a fold holds out. `future` is every row after one date, and `rows` stands for any other rule."""
        return "rows"

    @property
    def min_positive_rating(self) -> float | None:
        """The rating below which an interaction is negative feedback, or None if every interaction is positive."""
        return None

    @property
    def breaks_ties_by_file(self) -> bool:
        """Whether models may take the file's order as the order in time of a user's rows with equal timestamps."""
        return False

    def resolve(self, train: Corpus) -> Splitter:
        """Return the splitter whose rule `hold_out` applies to `train`. A `split` column may imply another."""
        return self

    def select(self, data: Corpus) -> Corpus:
        """Return the rows of `data` that the task counts."""
        return data

    def get_cold_start_splitter(self, fold_count: int) -> Splitter | None:
        """Return the task's protocol for new users with `fold_count` folds, or None if it tests no new users."""
        return None
