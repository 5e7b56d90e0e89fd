"""K-DGEA and R-DGEA on arrays, and the differentiable smoother."""

import numpy as np
import pandas as pd
import pytest
import simdkalman
import torch
from scipy.special import softmax
from scipy.stats import norm

import authorlab
from authorlab.cli import main
from authorlab.core.capabilities import AuthorScores
from dgea import KDGEA, RDGEA, kalman_smooth

AUTHORS = np.arange(96) % 12  # as strings they sort in another order
PERIODS = 2000 + np.arange(96) // 24
VECTORS = np.random.default_rng(0).normal(size=(96, 3)).astype(np.float32)


@pytest.mark.parametrize(("estimator_class", "parameters"), [(KDGEA, {}), (RDGEA, {"epochs": 2})])
def test_result_equals_cli(estimator_class, parameters):
    vectors = VECTORS.copy()
    vectors[12] = vectors[0]  # a duplicate by one author in one period
    pd.DataFrame({"vector": list(vectors), "author": AUTHORS, "time": PERIODS}).to_parquet("vectors.parquet")
    arguments = ["dataset.path=vectors.parquet", "encoder=precomputed", "seed=3", "output_dir=run", "logger=none"]
    overrides = [f"model.{name}={value}" for name, value in parameters.items()]
    assert main(["fit", f"model={estimator_class.MODEL}", *arguments, *overrides]) == 0
    reference = authorlab.load("run")
    expected = reference.pipeline.call(AuthorScores.author_scores, reference.texts())

    estimator = estimator_class(seed=3, **parameters).fit(*map(torch.tensor, (vectors, AUTHORS, PERIODS)))
    order = np.argsort(reference.authors.astype(int))
    np.testing.assert_array_equal(estimator.decision_function(vectors), expected[:, order])
    np.testing.assert_array_equal(estimator.predict(vectors), expected[:, order].argmax(axis=1))


def test_kdgea_attributes_agree_with_smoother_and_densities():
    model = KDGEA().fit(VECTORS, AUTHORS, PERIODS)
    assert model.trajectory_authors_.tolist() == np.repeat(np.arange(12), 4).tolist()
    assert model.trajectory_periods_.tolist() == [2000, 2001, 2002, 2003] * 12
    period_means = VECTORS.reshape(4, 2, 12, 3).mean(axis=1).transpose(1, 0, 2)
    noise = model.observation_variance_
    means, variances = kalman_smooth(period_means, noise[:, None] / 2, model.process_variance_[:, None])
    np.testing.assert_allclose(model.means_, means.reshape(48, 3), atol=1e-3)
    np.testing.assert_allclose(model.uncertainties_, variances.reshape(48, 3), rtol=1e-2)
    deviations = np.sqrt(noise + model.process_variance_ + model.uncertainties_[3::4])
    log_densities = norm.logpdf(VECTORS[:, None], model.means_[3::4], deviations).sum(axis=2)
    np.testing.assert_allclose(model.predict_proba(VECTORS), softmax(log_densities, axis=1), atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((VECTORS[:, 0], AUTHORS, PERIODS), "vectors must have shape"),
        ((VECTORS * np.nan, AUTHORS, PERIODS), "vectors contains NaN"),
        ((VECTORS, AUTHORS[1:], PERIODS), "authors must have shape"),
        ((VECTORS, AUTHORS, PERIODS / 6), "periods must be integers"),
        ((VECTORS, AUTHORS, PERIODS * 10**9), "bin timestamps"),
    ],
)
def test_invalid_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        KDGEA().fit(*arguments)


def test_smoother_matches_simdkalman():
    observations = np.random.default_rng(0).normal(size=(4, 7))
    observations[[0, 1, 1, 2], [0, 3, 4, 6]] = np.nan
    peer = simdkalman.KalmanFilter(1, process_noise=0.3, observation_model=1, observation_noise=0.8)
    expected = peer.smooth(observations, initial_value=[0], initial_covariance=[[1e7]]).states
    means, variances = kalman_smooth(observations[..., None], 0.8, 0.3, np.isfinite(observations))
    np.testing.assert_allclose(means, expected.mean, atol=1e-5)
    np.testing.assert_allclose(variances, expected.cov[..., 0], atol=1e-5)


def test_smoother_with_varying_variances_matches_dense_posterior():
    observations, noise, drift = np.random.default_rng(0).uniform(0.1, 2, (3, 5))
    differences = np.diff(np.eye(5), axis=0)
    covariance = np.linalg.inv(np.diag(1 / noise) + differences.T @ np.diag(1 / drift[1:]) @ differences)
    means, variances = kalman_smooth(observations[None, :, None], noise[:, None], drift[:, None])
    np.testing.assert_allclose(means.flatten(), covariance @ (observations / noise))
    np.testing.assert_allclose(variances.flatten(), covariance.diagonal())


def test_smoother_passes_gradcheck():
    rng = np.random.default_rng(0)
    inputs = [torch.tensor(rng.uniform(0.5, 2, shape), requires_grad=True) for shape in [(2, 4, 2), (2, 1, 2), (2,)]]
    mask = torch.tensor([[False, True, False, True], [True, True, True, False]])
    assert torch.autograd.gradcheck(lambda *tensors: kalman_smooth(*tensors, mask), inputs)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observations": torch.ones(2, 3)}, "observations must have shape"),
        ({"observations": torch.full((2, 3, 1), torch.nan)}, "observations contains NaN"),
        ({"observation_variance": 0}, "observation_variance must be finite and positive"),
        ({"process_variance": -1}, "process_variance must be finite"),
        ({"process_variance": torch.ones(5)}, "process_variance has shape"),
        ({"mask": torch.ones(3)}, "mask must have shape"),
        ({"mask": torch.zeros(2, 3)}, "without any observation"),
    ],
)
def test_smoother_names_invalid_argument(changes, message):
    arguments = {"observations": torch.ones(2, 3, 1), "observation_variance": 1, "process_variance": 1}
    with pytest.raises(ValueError, match=message):
        kalman_smooth(**arguments | changes)
