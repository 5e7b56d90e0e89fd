import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC, LinearSVR

from authorlab.numerics.dual import compute_mean_squared_norm, solve_dual
from recsys.polarity import similarity
from recsys.polarity.inferrers import InferrerConfig, decode_scores, fit_inferrer
from recsys.polarity.variants import TargetUser, average_neighbors, combine_predictions, fit_dynamic_weights
from tests.synthetic import make_corpus

EPSILON = INTERCEPT = 0.1
# Neighbours with means 6 and 5 and deviations 2 and 0.5 infer 8 and 4, and weigh 3 and 1.
NEIGHBOURS = (np.array([[8.0, 4]]), np.array([[3.0, 1]]), np.array([6.0, 5]), np.array([2, 0.5]))
TARGET = TargetUser(inferred=np.array([3.0]), mean=np.array([4.0]), std=np.array([2.0]), static_weight=np.array([0.2]))


@pytest.mark.parametrize(
    ("variant", "expected"),
    [
        ("wna", (3 * 8 + 4) / 4),
        ("nni_mean_deviation", 4 + (3 * 2 - 1) / 4),
        ("nni_z_score", 4 + 2 * (3 * 1 - 2) / 4),
        ("tui_mean_deviation", 3 + (3 * 2 - 1) / 4),
        ("tui_z_score", 3 + 2 * (3 * 1 - 2) / 4),
        ("tui_static_weight", 0.2 * 3 + 0.8 * 7),
        ("tui_dynamic_weight", 0.75 * 3 + 0.25 * 7),
    ],
)
def test_each_variant_equals_its_worked_example(variant, expected):
    assert combine_predictions(variant, average_neighbors(*NEIGHBOURS), TARGET, np.array([0.75])) == pytest.approx(
        [expected]
    )


def test_zero_variance_or_zero_weight_neighbours_cause_no_division_by_zero():
    inferred, weights, means, _ = NEIGHBOURS
    for deviations, expected in [([2, 0], 4 + 2 * 1), ([0, 0], 4 + 1.25)]:
        assert (
            combine_predictions(
                "nni_z_score", average_neighbors(inferred, weights, means, np.array(deviations)), TARGET, 0
            )
            == expected
        )
    assert combine_predictions("wna", average_neighbors(inferred, 0 * weights, means, means), TARGET, 0) == 3


def test_dynamic_weight_minimises_equation_6_8():
    inferred, average, ratings = np.random.default_rng(0).normal(size=(3, 40))
    group = np.arange(40) % 8
    grid = np.linspace(0, 1, 1001)[:, None]
    errors = (ratings - grid * inferred - (1 - grid) * average) ** 2
    searched = [grid[errors[:, group == entry].sum(axis=1).argmin(), 0] for entry in range(8)]
    np.testing.assert_allclose(fit_dynamic_weights(inferred, average, ratings, group, 8), searched, atol=1e-3)


TWO_USERS = {
    "user": ["a", "a", "a", "b", "b", "b"],
    "item": ["x", "y", "z", "x", "y", ""],
    "rating": [5, 1, 5, 5, 3, np.nan],
    "text": ["good . good .", "bad . bad .", "good .", "good .", "bad . good .", "bad zombie ."],
}


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("ipv", (5 * 5 + 1 * 3) / (26 * 34) ** 0.5),
        ("prd", 1 - ((1 / 3 + 1 / 2 + ((2 / 3) ** 0.5 - (1 / 2) ** 0.5) ** 2) / 2) ** 0.5),
        # Shares of positive sentences: 1, 0 and 1, against 1, a half and 0.
        ("pspd", 1 - ((1 / 3 + ((2 / 3) ** 0.5 - (1 / 3) ** 0.5) ** 2) / 2) ** 0.5),
        ("rvp", 3 / 4),
        ("rvf", (3 * 2 + 2 * 2 + 5 * 4) / ((9 + 4 + 25) * (4 + 4 + 16 + 1)) ** 0.5),
    ],
)
def test_each_similarity_equals_its_worked_example(measure, expected):
    actual = similarity.compute_similarities(
        measure, make_corpus(TWO_USERS), np.array([1]), similarity.PSPDConfig(), None
    )
    np.testing.assert_allclose(actual[:, 0], [expected, 1], atol=1e-6)


def test_topic_similarity_equals_its_worked_example():
    topics = np.array([[0.36, 0.64], [0.64, 0.36], [0, 0]])
    np.testing.assert_allclose(
        similarity.compute_hellinger_similarity(topics, np.array([0]))[:, 0], [1, 1 - 0.2, 0], atol=1e-6
    )


def generate_texts():
    rng = np.random.default_rng(0)
    texts = (rng.random((80, 120)) < 0.15).astype(np.float32)
    return csr_array(texts), np.clip(np.round(3 + texts @ rng.normal(0, 0.3, 120)), 1, 5)


def test_ridges_in_more_lanes_than_one_pass_equal_scikit_learn():
    texts, ratings = generate_texts()
    penalties = np.linspace(2, 40, 20)
    free = np.full((80, 20), np.inf)
    actual = solve_dual(texts, ratings[:, None], -free, free, penalties, 20, tolerance=1e-5)
    expected = Ridge(penalties, fit_intercept=False).fit(texts.toarray(), np.tile(ratings[:, None], 20))
    np.testing.assert_allclose(actual.weights, expected.coef_.T, atol=1e-4)


def test_svr_and_its_held_out_ratings_equal_scikit_learn():
    (texts, ratings), folds = generate_texts(), np.arange(80) % 5
    actual = fit_inferrer(texts, ratings, folds, InferrerConfig("svr", 4, 5, EPSILON, INTERCEPT), 1)
    square = compute_mean_squared_norm(texts)
    peer = LinearSVR(C=4 / square, epsilon=EPSILON, intercept_scaling=(INTERCEPT * square) ** 0.5, random_state=0)
    peer.fit(texts.toarray(), ratings - ratings.mean())
    np.testing.assert_allclose(actual.weights[:, 0], peer.coef_, atol=0.01)
    centre = ratings[folds != 2].mean()
    peer.fit(texts.toarray()[folds != 2], ratings[folds != 2] - centre)
    np.testing.assert_allclose(actual.out_of_fold[folds == 2], centre + peer.predict(texts[folds == 2]), atol=0.04)


@pytest.mark.parametrize("kind", ["svm_ova", "svm_ovo"])
def test_svms_equal_scikit_learn(kind):
    texts, ratings = generate_texts()
    actual = fit_inferrer(texts, ratings, np.arange(80) % 5, InferrerConfig(kind, 4, 5, EPSILON, INTERCEPT), 1)
    square = compute_mean_squared_norm(texts)
    assert len(actual.class_pairs) == {"svm_ova": 5, "svm_ovo": 10}[kind]
    peer = LinearSVC(C=4 / square, intercept_scaling=(INTERCEPT * square) ** 0.5, random_state=0)
    for weights, sides in zip(actual.weights.T, actual.class_pairs):
        used = np.isin(ratings, sides) | (kind == "svm_ova")
        np.testing.assert_allclose(
            weights, peer.fit(texts.toarray()[used], ratings[used] == sides[0]).coef_[0], atol=0.01
        )
    assert (
        decode_scores(kind, texts @ actual.weights + actual.intercepts, actual.class_pairs) == ratings
    ).mean() > 0.95
