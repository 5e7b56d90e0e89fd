"""The K-DGEA model."""

from dataclasses import dataclass, field
from typing import override

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.trajectories import Trajectories
from dgea.gaussian import HierarchicalModel
from dgea.kalman.em import KalmanEM, check_kernel
from dgea.statistics import SufficientStatistics
from dgea.variance_prior import VariancePrior

CPU_SECONDS_PER_VALUE = 1e-9  # of one author, period and dimension in one iteration


@dataclass
class KDGEA(HierarchicalModel):
    """K-DGEA (Gourru et al., 2022): φₜ ~ N(φₜ₋₁, gap × δ²), and each document ~ N(φₜ, σ²).

    EM fits δ² and σ² per author and dimension. With `variance_prior`, they have a population prior and φ₁ is diffuse.

    Attributes:
        iterations: The maximum number of EM iterations.
        tolerance: EM stops when an iteration gains less log-likelihood per document and dimension.
        check_interval: The number of iterations between convergence checks.
        initial_drift_fraction: Without `variance_prior`, the initial δ² as a fraction of the author's variance.
        iterations_: The number of iterations that were run.
    """

    iterations: PositiveInt
    tolerance: NonNegativeFloat
    check_interval: PositiveInt
    initial_drift_fraction: PositiveFloat
    iterations_: int = field(init=False)

    @override
    def fit_trajectories(self, data: Corpus, statistics: SufficientStatistics, context: Context) -> Trajectories:
        self.prior_ = VariancePrior.fit_random_walk(statistics, self.min_variance_) if self.variance_prior else None
        cpu_seconds = CPU_SECONDS_PER_VALUE * statistics.mean.size * self.iterations
        solver = self._build_solver(statistics, context.resolve_accelerator(cpu_seconds).device_for(check_kernel))
        context.solve(solver, solver.step_count)
        self.iterations_ = solver.completed_iterations
        return solver.to_trajectories()

    @override
    def infer_trajectories(self, statistics: SufficientStatistics) -> Trajectories:
        # The training run's iteration count makes an author's result independent of the other authors in the input.
        solver = self._build_solver(statistics, "cpu")
        solver.run_iterations(self.iterations_)
        return solver.to_trajectories()

    def _build_solver(self, statistics: SufficientStatistics, device: str) -> KalmanEM:
        return KalmanEM(
            statistics,
            self.min_variance_,
            self.iterations,
            self.tolerance,
            device,
            self.prior_,
            self.check_interval,
            self.initial_drift_fraction,
        )
