"""K-DGEA as a `LightningModule`."""

import numpy as np
from numpy.typing import ArrayLike

from authorlab.core.training.solvers import SolverModule
from authorlab.core.trajectories import Trajectories
from dgea.kalman.em import KalmanEM
from dgea.statistics import SufficientStatistics, compute_mean_variance
from dgea.variance_prior import VariancePrior


class KalmanModule(SolverModule):
    """K-DGEA's EM, to be fitted by your own `Trainer`.

    Args:
        vectors: The document vectors, (documents, dimensions), as an array or a CPU tensor.
        authors: Each document's author.
        periods: Each document's period, as an integer.
        iterations: The number of EM iterations.
        variance_floor: The lower bound on every variance, as a fraction of the data's mean variance.
        device: The device of the kernel.
        variance_prior: Whether to shrink each author's variances toward the population's.
    """

    def __init__(
        self,
        vectors: ArrayLike,
        authors: ArrayLike,
        periods: ArrayLike,
        iterations: int,
        variance_floor: float,
        device: str = "cpu",
        variance_prior: bool = True,
    ) -> None:
        floor = variance_floor * compute_mean_variance(np.asarray(vectors))
        statistics = SufficientStatistics.from_arrays(vectors, authors, periods)
        prior = VariancePrior.fit_random_walk(statistics, floor) if variance_prior else None
        solver = KalmanEM(statistics, floor, iterations, 0, device, prior)
        super().__init__(solver, solver.step_count)

    def trajectories(self) -> Trajectories:
        """Return each author's smoothed trajectory."""
        if not self.solver.completed_iterations:
            raise RuntimeError("KalmanModule is not fitted; call Trainer.fit before trajectories()")
        return self.solver.to_trajectories()
