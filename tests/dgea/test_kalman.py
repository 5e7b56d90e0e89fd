from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import simdkalman
import torch
from scipy.stats import multivariate_normal

from dgea.kalman.em import KalmanEM
from dgea.kalman.module import KalmanModule
from dgea.statistics import SufficientStatistics
from dgea.variance_prior import VariancePrior
from tests.synthetic import make_corpus

FLOOR = 1e-4


def generate_documents(width=3, authors=4, seed=0):
    rng = np.random.default_rng(seed)
    author = np.append(rng.integers(0, authors - 1, 12 * authors), authors - 1)  # the last has one document
    time = rng.choice([1, 2, 3, 7, 8, 15], len(author))
    vectors = (rng.normal(size=(len(author), width)) + 0.3 * time[:, None]).astype(np.float32)
    return replace(make_corpus({"author": author, "time": time}), features=vectors), author, time


def run_dense_em_step(times, values, parameters, prior_count, prior_variances):
    """Condition the joint Gaussian of one chain's states and documents, then maximise."""
    start, start_variance, drift, noise = parameters
    periods, state_of = np.unique(times, return_inverse=True)
    prior = start_variance + drift * (np.minimum.outer(periods, periods) - periods[0])
    marginal = prior[np.ix_(state_of, state_of)] + noise * np.eye(len(times))
    gain = prior[:, state_of] @ np.linalg.inv(marginal)
    mean, covariance = start + gain @ (values - start), prior - gain @ prior[state_of]
    variance = np.diag(covariance)
    steps = (np.diff(mean) ** 2 + variance[1:] + variance[:-1] - 2 * np.diag(covariance, 1)) / np.diff(periods)
    variances = [
        variance[0],
        (steps.sum() + prior_count * prior_variances[0]) / max(len(steps) + prior_count, 1),
        (np.sum((values - mean[state_of]) ** 2 + variance[state_of]) + prior_count * prior_variances[1])
        / (len(values) + prior_count),
    ]
    likelihood = multivariate_normal(np.full(len(times), start), marginal).logpdf(values)
    updated = [mean[0], *np.maximum(variances, FLOOR)]
    if prior_count:
        updated[:2] = start, start_variance
    return mean, variance, likelihood, updated


@pytest.mark.parametrize(("iterations", "has_prior"), [(0, False), (4, False), (4, True)])
@pytest.mark.parametrize("kernel", ["numba", "triton"])
def test_kernels_equal_the_dense_gaussian(kernel, iterations, has_prior, request):
    data, author, time = generate_documents()
    statistics = SufficientStatistics.from_corpus(data)
    prior = VariancePrior.fit_random_walk(statistics, FLOOR) if has_prior else None
    solver = KalmanEM(statistics, FLOOR, iterations, 0, "cpu", prior)
    first = solver.parameters.astype(float)
    if kernel == "numba":
        solver.run_iterations(iterations)
    else:
        device = request.getfixturevalue("triton_device")
        from dgea.kalman import gpu

        arrays = [*solver.inputs, solver.parameters, solver.mean, solver.variance, solver.deviance]
        tensors = [torch.tensor(array, device=device) for array in arrays]
        gpu.run_em(*tensors, FLOOR, solver.prior_count, iterations)
        solver.parameters, solver.mean, solver.variance, solver.deviance = (t.cpu().numpy() for t in tensors[-4:])

    for index, (start, end) in enumerate(pairwise(statistics.offsets)):
        total = 0
        for column in range(3):
            updated = first[index, :, column]
            for _ in range(iterations + 1):
                parameters, author_rows = updated, author == index
                mean, variance, likelihood, updated = run_dense_em_step(
                    time[author_rows],
                    data.features[author_rows, column].astype(float),
                    parameters,
                    solver.prior_count,
                    solver.inputs[-1][:, column],
                )
            total += likelihood
            np.testing.assert_allclose(solver.mean[start:end, column], mean, rtol=1e-4, atol=1e-5)
            np.testing.assert_allclose(solver.variance[start:end, column], variance, rtol=1e-4)
            np.testing.assert_allclose(solver.parameters[index, :, column], parameters, rtol=1e-4, atol=1e-6)
        assert -solver.deviance[index] / 2 == pytest.approx(total, rel=1e-4)


def test_smoother_agrees_with_simdkalman_across_gaps():
    times, values = np.array([1, 2, 5, 6, 11]), np.array([0.3, 1.0, -0.5, 0.2, 2.0], np.float32)
    data = replace(make_corpus({"author": "a", "time": times}), features=values[:, None])
    solver = KalmanEM(SufficientStatistics.from_corpus(data), FLOOR, 0, 0)
    solver.parameters[0, :, 0] = 0.1, 0.7, 0.2, 0.5
    solver.run_iterations(0)
    series = np.full(11, np.nan)
    series[times - 1] = values
    reference = simdkalman.KalmanFilter([[1]], [[0.2]], [[1]], 0.5).smooth(series, [0.1], [[0.7]]).states
    np.testing.assert_allclose(solver.mean[:, 0], reference.mean[times - 1, 0], rtol=1e-5)
    np.testing.assert_allclose(solver.variance[:, 0], reference.cov[times - 1, 0, 0], rtol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_likelihood_never_falls(seed):
    solver = KalmanEM(SufficientStatistics.from_corpus(generate_documents(width=150, seed=seed)[0]), FLOOR, 0, 0)
    likelihoods = [solver.run_iterations(1) for _ in range(150)]
    assert np.diff(likelihoods).min() > -1e-6
    assert likelihoods[-1] > likelihoods[0]


def test_em_stops_when_the_likelihood_converges():
    solver = KalmanEM(SufficientStatistics.from_corpus(generate_documents()[0]), FLOOR, 2000, 1e-4)
    assert 1 < next(step for step in range(solver.step_count) if solver.advance(step) is None) < 20


def test_module_accepts_tensors_and_rejects_fractional_periods_and_unfitted_use():
    data, authors, periods = generate_documents()
    module = KalmanModule(*map(torch.tensor, (data.features, authors, periods)), 5, FLOOR)
    with pytest.raises(RuntimeError, match="not fitted"):
        module.trajectories()
    module.solver.advance(0)
    assert len(module.trajectories().mean) == len(set(zip(authors, periods)))
    with pytest.raises(ValueError, match="periods must be integers"):
        KalmanModule(data.features, authors, periods / 2, 5, FLOOR)
