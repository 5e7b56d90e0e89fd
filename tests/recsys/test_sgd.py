import numpy as np
import pytest
from scipy.sparse import csr_array

from authorlab.core.context import Context
from authorlab.utils.devices import to_numpy
from recsys.ratings.attribute_fit import AttributeProblem, AttributeSGDSolver
from recsys.ratings.gaussians import (
    compute_covariances,
    compute_moments,
    compute_posteriors,
    get_means,
    to_partner_weights,
)
from recsys.ratings.sgd import solver as sgd
from recsys.ratings.sgd.solver import SGDProblem, SGDSchedule, SGDSolver
from recsys.ratings.variational import PriorRegression
from recsys.sparse import get_row_indices

PENALTIES = (0.06, 0.2, 0.01, 0.3)


def generate_ratings(seed, users=9, items=7):
    rng = np.random.default_rng(seed)
    return csr_array(rng.normal(size=(users, items)) * (rng.random((users, items)) < 0.6), dtype=np.float32)


def run_algorithm_7_1(ratings, x, y, user_bias, item_bias, rates):
    for rate in rates:
        for u, i, r in ratings:
            error = r - (user_bias[u] + item_bias[i] + x[u] @ y[i])
            user_bias[u] += rate * (error - PENALTIES[2] * user_bias[u])
            item_bias[i] += rate * (error - PENALTIES[3] * item_bias[i])
            x[u], y[i] = (
                x[u] + rate * (error * y[i] - PENALTIES[0] * x[u]),
                y[i] + rate * (error * x[u] - PENALTIES[1] * y[i]),
            )


def check_against_the_algorithm(factors, device):
    problems = [SGDProblem(generate_ratings(seed), PENALTIES, Context(None, key=(seed,))) for seed in range(2)]
    solver = SGDSolver(problems, factors, SGDSchedule(3, 0.1 / (2 + factors), 0.9, True), device)
    users, items = (to_numpy(rows).astype(float) for rows in (solver.users, solver.items))
    ratings = list(zip(to_numpy(solver.user_indices), to_numpy(solver.item_indices), to_numpy(solver.targets)))
    assert sorted(r for *_, r in ratings) == sorted(np.concatenate([entry.ratings.data for entry in problems]))
    run_algorithm_7_1(ratings, users[:, 2:], items[:, 2:], users[:, 0], items[:, 1], solver.schedule.rates)
    solver.advance(0)
    np.testing.assert_allclose(to_numpy(solver.users), users, atol=1e-5)
    np.testing.assert_allclose(to_numpy(solver.items), items, atol=1e-5)


@pytest.mark.parametrize("factors", [0, 10, 100])
def test_cpu_kernel_follows_algorithm_7_1(factors):
    check_against_the_algorithm(factors, "cpu")


@pytest.mark.parametrize("factors", [10, 40])
def test_gpu_kernel_follows_algorithm_7_1(factors, triton_device, monkeypatch):
    import torch

    monkeypatch.setattr(sgd, "to_device", lambda array, _: torch.tensor(array, device=triton_device))
    check_against_the_algorithm(factors, "cuda")


def test_rounds_are_full_and_free_of_conflicts(triton_device):
    from recsys.ratings.sgd.gpu import get_round_size, order_ratings

    rng = np.random.default_rng(0)
    user = np.sort(rng.integers(3000, size=50_000))
    item = (2000 * rng.random(50_000) ** 1.3).astype(int)
    order, starts = order_ratings(user.astype(np.int32), item.astype(np.int32), 16, rng)
    assert sorted(order) == list(range(50_000))
    for ratings in np.split(order, starts[1:-1]):
        assert len(set(user[ratings])) == len(set(item[ratings])) == len(ratings) <= get_round_size(16)
    assert len(starts) < 1.15 * 50_000 / get_round_size(16)


def build_attribute_problem(factors):
    rng = np.random.default_rng(0)
    p = rng.random((9, 4)) * (rng.random((9, 4)) < 0.6)
    items = rng.normal(0, factors**-0.5, (8, 1 + factors)).astype(np.float32)
    return AttributeProblem(generate_ratings(0), items, csr_array(p, dtype=np.float32)), p, items


@pytest.mark.parametrize("factors", [3, 20])
def test_attribute_kernel_follows_algorithm_7_2(factors):
    problem, p, items = build_attribute_problem(factors)
    solver = AttributeSGDSolver(problem, (0.1, 0.02), SGDSchedule(4, 0.05, 0.9, True), np.random.default_rng(0))
    weights = solver.weights[:, : 1 + factors].astype(float)
    ratings_matrix = generate_ratings(0).toarray()
    bias, z = weights[:, 0], weights[:, 1:]
    for rate in solver.schedule.rates:
        for u, i in zip(solver.user_indices, solver.item_indices):
            error = ratings_matrix[u, i] - (items[i, 0] + p[u] @ (bias + z @ items[i, 1:]))
            for t in np.flatnonzero(p[u]):
                bias[t] += rate * (p[u, t] * error - 0.1 * bias[t])
                z[t] += rate * (p[u, t] * error * items[i, 1:] - 0.02 * z[t])
    solver.advance(0)
    np.testing.assert_allclose(solver.weights[:, : 1 + factors], weights, atol=1e-5)


def test_algorithm_7_2_ends_at_the_exact_minimum():
    problem = build_attribute_problem(3)[0]
    solver = AttributeSGDSolver(problem, (0.1, 0.02), SGDSchedule(8000, 0.05, 0.9993, True), np.random.default_rng(0))
    solver.advance(0)
    np.testing.assert_allclose(solver.weights[:, :4], problem.solve(0.1, 0.02), atol=2e-3)


def build_gaussian_case():
    rng = np.random.default_rng(1)
    items = rng.normal(size=(7, 3))
    root = rng.normal(size=(3, 3))
    return (
        generate_ratings(2),
        items,
        rng.normal(size=3),
        root @ root.T + np.eye(3),
        np.column_stack([np.ones(7), items[:, 1:]]),
    )


def test_update_is_gaussian_conditioning_when_items_are_certain():
    ratings_matrix, items, mean, covariance, features = build_gaussian_case()
    moments, _ = compute_posteriors(ratings_matrix, compute_moments(items, np.zeros((3, 3))), mean, covariance, 0.5)
    for user in range(ratings_matrix.shape[0]):
        seen, values = ratings_matrix[[user]].indices, ratings_matrix[[user]].data
        gain = covariance @ features[seen].T
        gain = gain @ np.linalg.inv(features[seen] @ gain + 0.5 * np.eye(len(seen)))
        expected = mean + gain @ (values - items[seen, 0] - features[seen] @ mean)
        np.testing.assert_allclose(get_means(moments, 3)[user], expected, atol=1e-4)
        np.testing.assert_allclose(
            compute_covariances(moments, 3)[user], covariance - gain @ features[seen] @ covariance, atol=1e-4
        )


def test_expected_errors_agree_with_sampling():
    ratings_matrix, items, mean, covariance, _ = build_gaussian_case()
    item_moments = compute_moments(items, 0.2 * covariance)
    rng = np.random.default_rng(0)
    moments, error = compute_posteriors(ratings_matrix, item_moments, mean, covariance, 0.5)
    x, y = (
        np.stack(
            [rng.multivariate_normal(*entry, 20_000) for entry in zip(get_means(side, 3), compute_covariances(side, 3))]
        )
        for side in (moments, item_moments)
    )
    x, y = x[get_row_indices(ratings_matrix)], y[ratings_matrix.indices]
    drawn = x[..., 0] + y[..., 0] + (x[..., 1:] * y[..., 1:]).sum(axis=2)
    assert error == pytest.approx(((drawn - ratings_matrix.data[:, None]) ** 2).mean(axis=1).sum(), rel=0.02)
    squares = (
        moments[get_row_indices(ratings_matrix)] * to_partner_weights(item_moments, 3)[ratings_matrix.indices]
    ).sum(axis=1)
    np.testing.assert_allclose(squares, (drawn**2).mean(axis=1), rtol=0.08)


def test_prior_regression_is_the_mode_of_the_dense_gaussian():
    ratings_matrix, items, mean, covariance, features = build_gaussian_case()
    p = np.random.default_rng(3).random((9, 2))
    user = get_row_indices(ratings_matrix)
    seen = features[ratings_matrix.indices]
    design = (p[user, :, None] * seen[:, None, :]).reshape(ratings_matrix.nnz, -1)
    noise = (user[:, None] == user) * (seen @ covariance @ seen.T) + 0.5 * np.eye(ratings_matrix.nnz)
    prior = np.kron(np.eye(2), covariance / 2)
    residuals = ratings_matrix.data - items[ratings_matrix.indices, 0] - seen @ mean
    expected = prior @ design.T @ np.linalg.solve(design @ prior @ design.T + noise, residuals)
    moments, _ = compute_posteriors(ratings_matrix, compute_moments(items, np.zeros((3, 3))), mean, covariance, 0.5)
    actual = PriorRegression(moments, csr_array(p, dtype=np.float32), mean, covariance).solve(2)
    np.testing.assert_allclose(actual.ravel(), expected, atol=1e-3)
