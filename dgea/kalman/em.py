"""Expectation-maximisation for K-DGEA: the E step is a Kalman smoother, and the M step has a closed form."""

from math import ceil
from typing import Any

import numpy as np

from authorlab.core.trajectories import Trajectories
from authorlab.utils.devices import to_device, to_numpy
from dgea.statistics import SufficientStatistics
from dgea.variance_prior import VariancePrior
lazy from dgea.kalman import cpu, gpu

DIFFUSE_VARIANCE_FACTOR = 1e4  # δ₀² / σ², which approximates a flat prior on the first state


class KalmanEM:
    """A `Solver` whose step is `check_interval` iterations of EM.

    Args:
        statistics: The observations.
        floor: The lower bound on every variance.
        max_iterations: The iteration limit.
        tolerance: The gain in log-likelihood per iteration, document and dimension at which to stop, or 0 for none.
        device: `cpu` for the Numba kernel, or a PyTorch device for the Triton kernel.
        prior: The prior for maximum a posteriori estimates of δ² and σ², or None for maximum likelihood.
        check_interval: The number of iterations per step.
        initial_drift_fraction: Without `prior`, the initial δ² as a fraction of the author's variance.

    Attributes:
        parameters: φ₀, δ₀², δ² and σ², (authors, 4, dimensions).
        mean: The smoothed means, (rows, dimensions).
        variance: The smoothed variances, (rows, dimensions).
        deviance: Each author's −2 log-likelihood.
        log_likelihoods: The log-likelihood per document and dimension after each step, or NaN before it.
    """

    def __init__(
        self,
        statistics: SufficientStatistics,
        floor: float,
        max_iterations: int,
        tolerance: float,
        device: str = "cpu",
        prior: VariancePrior | None = None,
        check_interval: int = 20,
        initial_drift_fraction: float = 0.1,
    ) -> None:
        self.statistics = statistics
        self.floor = floor
        self.max_iterations = max_iterations
        self.tolerance = tolerance
        self.check_interval = check_interval
        self.step_count = ceil(max_iterations / check_interval)
        self.prior_count = prior.count if prior else 0.0
        self._kernel: Any = cpu.run_em if device == "cpu" else gpu.run_em

        dimension_count = statistics.mean.shape[1]
        parameters = np.empty((len(statistics.authors), 4, dimension_count), np.float32)
        parameters[:, 0] = statistics.mean[statistics.first_rows]
        prior_variances = np.zeros((2, dimension_count), np.float32)
        if prior:
            prior_variances[:] = prior.process_variance, prior.observation_variance
            parameters[:, 1] = DIFFUSE_VARIANCE_FACTOR * prior.observation_variance
            parameters[:, 2:] = prior_variances
        else:
            author_variances = np.maximum(statistics.pool_periods()[2], floor)
            parameters[:, 1] = parameters[:, 3] = author_variances
            parameters[:, 2] = np.maximum(initial_drift_fraction * author_variances, floor)

        author_scatter = statistics.sum_by_author(statistics.scatter)
        inputs = (
            statistics.offsets,
            statistics.gaps,
            statistics.count,
            statistics.mean,
            author_scatter,
            prior_variances,
        )
        self.inputs = [to_device(array, device) for array in inputs]
        self.parameters = to_device(parameters, device)
        self.mean = to_device(np.empty_like(statistics.mean), device)
        self.variance = to_device(np.empty_like(statistics.mean), device)
        self.deviance = to_device(np.zeros(len(statistics.authors)), device)
        self.log_likelihoods = np.full(self.step_count, np.nan)

    @property
    def completed_iterations(self) -> int:
        """The number of iterations that `advance` has run."""
        return min(self.check_interval * int(np.isfinite(self.log_likelihoods).sum()), self.max_iterations)

    def run_iterations(self, iteration_count: int) -> float:
        """Run EM and one more smoothing pass, and return the log-likelihood per document and dimension."""
        outputs = (self.parameters, self.mean, self.variance, self.deviance)
        self._kernel(*self.inputs, *outputs, self.floor, self.prior_count, iteration_count)
        value_count = self.statistics.count.sum(dtype=float) * self.statistics.mean.shape[1]
        return -0.5 * float(self.deviance.sum()) / max(value_count, 1)

    def advance(self, step: int) -> dict[str, float] | None:
        """Run the iterations of `step` and return the log-likelihood, or return None if EM has converged."""
        if step > 1 and self.tolerance > 0:
            # Under a prior, EM raises the posterior, and the likelihood may fall.
            change = abs(self.log_likelihoods[step - 1] - self.log_likelihoods[step - 2])
            if change < self.check_interval * self.tolerance:
                return None
        remaining_iterations = self.max_iterations - step * self.check_interval
        self.log_likelihoods[step] = self.run_iterations(min(self.check_interval, remaining_iterations))
        return {"log_likelihood": self.log_likelihoods[step]}

    def state(self) -> dict[str, Any]:
        """Return the arrays that `advance` changes, for checkpoints."""
        return {
            "parameters": self.parameters,
            "mean": self.mean,
            "variance": self.variance,
            "likelihoods": self.log_likelihoods,
        }

    def to_trajectories(self) -> Trajectories:
        """Return the smoothed states with each author's variances."""
        return self.statistics.to_trajectories(
            mean=to_numpy(self.mean),
            variance=self.statistics.repeat_for_rows(to_numpy(self.parameters[:, 3])),
            uncertainty=to_numpy(self.variance),
            drift=to_numpy(self.parameters[:, 2]).copy(),
        )


def check_kernel(device: str) -> None:
    """Raise `AssertionError` unless the kernel of `device` agrees with the CPU's on a tiny problem."""
    rng = np.random.default_rng(0)
    statistics = SufficientStatistics.from_arrays(
        rng.normal(size=(40, 5)), rng.integers(3, size=40), rng.integers(6, size=40)
    )
    for prior in (None, VariancePrior.fit_random_walk(statistics, 1e-4)):
        actual, reference = (KalmanEM(statistics, 1e-4, 3, 0, name, prior) for name in (device, "cpu"))
        np.testing.assert_allclose(actual.run_iterations(3), reference.run_iterations(3), rtol=1e-3)
        np.testing.assert_allclose(to_numpy(actual.mean), reference.mean, rtol=1e-3, atol=1e-4)
