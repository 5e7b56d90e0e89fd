"""The ranking models' kernels against plain dense NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import check_grad
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge as SklearnRidge

from authorlab.utils.devices import to_device
from authorlab.utils.errors import UserError
from recsys.interactions import append_interactions, build_interaction_matrix
from recsys.linalg import compute_gram, compute_truncated_svd
from recsys.ranking.candidates import (
    gather_dense_product,
    gather_sparse_product,
    gather_square_product,
    retrieve_dense,
    retrieve_sparse,
)
from recsys.ranking.config import NeighborConfig, RerankerConfig
from recsys.ranking.ease import solve_ease, solve_ease_dual
from recsys.ranking.neighbors import compute_cooccurrence_neighbors, compute_transition_neighbors
from recsys.ranking.reranker import Reranker, compute_loss
from recsys.ridge import Ridge
from tests.synthetic import make_corpus

DEVICES = ["cpu", "cpu:0"]  # the second takes the path of a GPU, through PyTorch


def generate_sparse(rng, *shape, density=0.3):
    return csr_array((rng.integers(1, 4, shape) * (rng.random(shape) < density)).astype(np.float32))


@pytest.mark.parametrize("device", DEVICES)
def test_ease_is_a_ridge_of_each_item_on_the_others(device):
    positives = generate_sparse(np.random.default_rng(0), 60, 20).sign()
    weights = solve_ease(compute_gram(positives), 5.0, device)
    dense = positives.toarray()
    for item in range(20):
        ridge = SklearnRidge(5.0, fit_intercept=False).fit(np.delete(dense, item, axis=1), dense[:, item])
        np.testing.assert_allclose(weights[:, item], np.insert(ridge.coef_, item, 0), atol=1e-5)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("penalty", [2.0, 500.0])
def test_dual_ease_equals_the_primal(device, penalty):
    positives = generate_sparse(np.random.default_rng(0), 15, 60).sign()
    expected = solve_ease(compute_gram(positives), penalty, "cpu")
    np.testing.assert_allclose(solve_ease_dual(positives, penalty, device), expected, atol=1e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_truncated_svd_equals_numpy(device):
    rng = np.random.default_rng(0)
    matrix = generate_sparse(rng, 80, 50)
    actual = compute_truncated_svd(matrix, 40, 6, 10**6, rng, device)
    np.testing.assert_allclose(actual.squared_values[:5], np.linalg.svdvals(matrix.toarray())[:5] ** 2, rtol=1e-3)


@given(st.integers(0, 1000), st.integers(1, 40))
def test_candidates_are_the_largest_unseen_entries(seed, count):
    rng = np.random.default_rng(seed)
    left = generate_sparse(rng, 6, 9)
    right = generate_sparse(rng, 9, 30)
    seen = generate_sparse(rng, 6, 30)
    users, items = (rng.integers(-3, 4, (rows, 4)).astype(np.float32) for rows in (6, 30))  # with many ties
    cases = [(retrieve_dense(users, to_device(items, on), seen, count, on), users @ items.T, -np.inf) for on in DEVICES]
    for actual, scores, floor in [*cases, (retrieve_sparse(left, right, seen, count)[0], (left @ right).toarray(), 0)]:
        for candidates, row, is_seen in zip(actual, scores, seen.toarray() > 0):
            candidates = candidates[candidates >= 0]
            assert len(set(candidates)) == len(candidates) and not is_seen[candidates].any()
            assert sorted(row[candidates]) == sorted(row[~is_seen & (row > floor)])[-count:]


def test_products_at_candidates():
    rng = np.random.default_rng(0)
    left = generate_sparse(rng, 6, 30)
    right = generate_sparse(rng, 30, 30)
    dense = rng.random((30, 30), np.float32)
    candidates = np.array([rng.permutation(30)[:7] for _ in range(6)], np.int32)
    for actual, product in [
        (gather_sparse_product(left, right, candidates), (left @ right).toarray()),
        (gather_square_product(left, dense[:20, :20].copy(), candidates), left @ np.pad(dense[:20, :20], (0, 10))),
        (gather_dense_product(dense[:6], dense, candidates, 2, 9), dense[:6, 2:9] @ dense[:, 2:9].T),
    ]:
        np.testing.assert_allclose(actual, np.take_along_axis(product, candidates, axis=1), rtol=1e-5)


def test_neighbours_follow_their_equations():
    rng = np.random.default_rng(0)
    ranks = np.array([rng.permutation(25) + 1 for _ in range(40)]) * (rng.random((40, 25)) < 0.3)
    positives = (ranks > 0) * 1.0
    others = 1 - np.eye(25)
    counts = positives.sum(axis=0) + 1
    histories = csr_array(ranks.astype(np.float32))
    together = positives.T / positives.sum(axis=1) ** 0.5 @ positives / counts[:, None] / counts**0.6
    np.testing.assert_allclose(
        compute_cooccurrence_neighbors(histories, NeighborConfig()).toarray(), together * others, rtol=1e-4
    )
    steps = ranks[:, :, None] - ranks[:, None]
    weights = np.exp(-abs(steps) / 10) * np.where(steps > 0, 1, 0.3)
    following = np.einsum("ui,uj,uij->ij", positives, positives, weights) / counts[:, None] ** 0.5 / counts**0.3
    np.testing.assert_allclose(
        compute_transition_neighbors(histories, NeighborConfig()).toarray(), following * others, rtol=1e-4
    )


def test_ridge_equals_scikit_learn():
    rng = np.random.default_rng(0)
    features = generate_sparse(rng, 50, 20)
    targets = rng.normal(3, [1, 100], (50, 2))
    weights = rng.random(50)
    expected = SklearnRidge(5.0).fit(features.toarray(), targets, weights).predict(features.toarray())
    np.testing.assert_allclose(
        Ridge.fit(features, targets, 5.0, weights).predict(features) / [1, 100], expected / [1, 100], atol=0.02
    )


def test_reranker_learns_a_feature_interaction_and_its_gradients_are_correct():
    rng = np.random.default_rng(0)
    config = RerankerConfig()
    features = rng.normal(size=(2, 4000)).astype(np.float32)
    labels = features[0] * features[1] > 0
    reranker = Reranker.fit(features, 1, labels, np.ones(4000), config, rng)
    assert np.mean((reranker.compute_logits(features) > 0) == labels) > 0.9
    step = np.array([[0.01], [0]], np.float32)
    numerical = (reranker.compute_logits(features + step) - reranker.compute_logits(features - step)) / 0.02
    np.testing.assert_allclose(reranker.compute_score_gradients(features)[0], numerical, atol=0.02)

    prior_mean = np.zeros((1 + config.hidden_units, 3))
    arguments = (prior_mean, features[:, :20], labels[:20].astype(np.float32), np.ones(20, np.float32), config)
    error = check_grad(
        lambda parameters: compute_loss(parameters, *arguments)[0],
        lambda parameters: compute_loss(parameters, *arguments)[1],
        rng.normal(0, 0.3, prior_mean.size),
        epsilon=1e-3,
    )
    assert error < 0.05


@pytest.mark.parametrize("device", DEVICES)
def test_singular_gram_matrix_names_the_penalty(device):
    with pytest.raises(UserError, match=r"model\.penalty"):
        solve_ease(np.ones((3, 3), np.float32), 1e-30, device)


def test_interaction_matrix_holds_recency_ranks_and_negatives():
    rows = {"user": "a", "item": list("wxyzw"), "time": [2001, 2002, 2003, 2004, 2005], "rating": [5, 5, 1, 5, 5]}
    data = make_corpus(rows)
    earlier = build_interaction_matrix(data, data.authors, data.rows["item"].cat.categories, 4)
    assert earlier.toarray().tolist() == [[1, 3, -1, 2]]
    assert append_interactions(earlier, csr_array(np.array([[0, 0, 1, 0]], np.float32))).toarray().tolist() == [
        [2, 4, 1, 3]
    ]
