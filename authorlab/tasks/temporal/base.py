"""The base class of tasks with a temporal split."""

from dataclasses import dataclass, field
from typing import Annotated, override

from pydantic import Field

from authorlab.analysis.change_points import ChangePointDetector
from authorlab.core.outputs import Outputs
from authorlab.core.task import Task
from authorlab.splits.temporal import TemporalProtocol, TemporalSplitter
from authorlab.tasks.temporal.outputs import build_outputs
from authorlab.utils.errors import UserError


@dataclass
class TemporalTask(Task):
    """A task that trains on earlier periods and tests on later ones.

    Attributes:
        protocol: `strict` or `published`, which hold out each author's last period, or `cutoff`.
        cutoff: The last training period under `protocol=cutoff`.
        min_test_fraction: The minimum fraction of texts to hold out under `protocol=cutoff` without a `cutoff`.
        change_points: The detector of `export change_points` and of the fitted model's report.
    """

    protocol: TemporalProtocol
    cutoff: int | str | None
    min_test_fraction: Annotated[float, Field(gt=0, lt=1)] = field(default=0.1, kw_only=True)
    change_points: ChangePointDetector = field(default_factory=ChangePointDetector, kw_only=True)

    @override
    def get_outputs(self) -> Outputs:
        return build_outputs(self.change_points)

    @override
    def splitter(self) -> TemporalSplitter:
        if self.cutoff is not None and self.protocol != "cutoff":
            raise UserError("task.cutoff applies only with task.protocol=cutoff; add that")
        return TemporalSplitter(self.protocol, self.cutoff, self.min_test_fraction)
