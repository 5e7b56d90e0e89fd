"""The evaluation protocols that the rating and ranking tasks share."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import NonNegativeInt

from authorlab.core.splitter import Splitter, TieOrder
from authorlab.splits.given import GivenX
from authorlab.splits.holdout import Cutoff, Latest, LeaveLastOut, NewItems
from authorlab.splits.imitation import ImitatingFolds
from authorlab.tasks.base import CrossValidatedTask
from authorlab.utils.errors import UserError


@dataclass
class HoldoutTask(CrossValidatedTask):
    """A task that holds out one part in `folds` of the interactions. The texts of test rows reach no model.

    Attributes:
        given: X of the GivenX protocol: folds over users, in which each tested user keeps X rows for training.
        holdout: Which rows are held out: random ones, each user's latest or only their last, all after a date, or all
            of some items.
        cutoff: The last training date under `holdout=cutoff`.
        tie_order: The order of a user's rows with equal timestamps: random, or that of the file.
    """

    given: NonNegativeInt | None
    holdout: Literal["random", "latest", "leave_last_out", "cutoff", "new_items"]
    cutoff: int | str | None
    tie_order: TieOrder = field(default="random", kw_only=True)

    def build_holdout_splitter(self, implicit: bool) -> Splitter:
        """Build the splitter. With `implicit`, any row with an item can be tested; otherwise, only rated rows."""
        if self.cutoff is not None and self.holdout != "cutoff":
            raise UserError("task.cutoff applies only with task.holdout=cutoff; add that")
        if self.given is not None and self.holdout != "random":
            raise UserError(f"task.given picks a user's rows at random; drop it or task.holdout={self.holdout}")
        if self.repeats > 1 and self.holdout in ("latest", "leave_last_out", "cutoff"):
            raise UserError(f"task.holdout={self.holdout} makes one split; drop task.repeats")
        match self.holdout:
            case "latest":
                return Latest(self.folds, self.split_seed, implicit, self.tie_order)
            case "leave_last_out":
                return LeaveLastOut(self.folds, self.split_seed, implicit, self.tie_order)
            case "cutoff":
                return Cutoff(self.folds, self.split_seed, implicit, self.cutoff)
            case "new_items":
                return NewItems(self.folds, self.split_seed, implicit, self.repeats, self.max_folds)
        fold_arguments = (self.folds, self.repeats, self.max_folds, self.split_seed)
        if self.given is None:
            return ImitatingFolds(*fold_arguments, reads_text=False, implicit=implicit, tie_order=self.tie_order)
        return GivenX(self.given, *fold_arguments, reads_text=False, implicit=implicit)
