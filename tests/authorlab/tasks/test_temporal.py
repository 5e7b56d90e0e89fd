"""The tasks over time, and their ranks."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import coverage_error
from sklearn.svm import LinearSVC

from authorlab.numerics.svm import fit_dense_svm
from authorlab.tasks.ranking import compute_true_ranks
from authorlab.utils.errors import DivergedError
from tests.synthetic import run_job


def test_coverage_error_equals_scikit_learn_with_ties():
    rng = np.random.default_rng(0)
    scores, truth = rng.integers(0, 6, (50, 12)).astype(float), rng.random((50, 12)) < 0.2
    truth[:, 0] = True
    assert compute_true_ranks(scores, csr_array(truth))[1].mean() == pytest.approx(coverage_error(truth, scores))


def test_ties_count_against_model_and_nan_raises():
    truth = csr_array(np.array([[True, True, False, False]]))
    assert np.concatenate(compute_true_ranks(np.zeros((1, 4)), truth)).tolist() == [3, 4]
    with pytest.raises(DivergedError):
        compute_true_ranks(np.full((1, 4), np.nan), truth)


@pytest.mark.parametrize("rows", [15, 200])
def test_svm_equals_liblinear(rows):
    rng = np.random.default_rng(0)
    labels = np.arange(rows) % 3
    vectors = rng.normal(size=(rows, 20)) + np.eye(20)[labels] * 2
    peer = LinearSVC(C=0.5, tol=1e-8, max_iter=100_000).fit(vectors, labels)
    svm = fit_dense_svm(vectors, labels, 0.5, tolerance=1e-4)
    np.testing.assert_allclose(svm.compute_scores(vectors), peer.decision_function(vectors), atol=2e-3)


def test_links_are_ranked_among_other_authors():
    history = [(name, 1, [np.cos(angle), np.sin(angle)]) for name, angle in zip("abcd", [0, 0.1, 0.5, 2])]
    rows = [*history, ("a;c", 2, [1, 0]), ("b", 2, [1, 0]), ("d", 2, [1, 0])]
    pd.DataFrame(rows, columns=["author", "time", "vector"]).to_parquet("t.parquet")
    results = run_job("dataset.path=t.parquet", "encoder=precomputed", "model=average", "task=link_prediction")
    assert results["metrics"]["coverage_error"] == pytest.approx(100 * 2 / 3)  # b is nearer to both a and c


@pytest.mark.parametrize("protocol", ["strict", "published", "cutoff"])
def test_every_task_finds_planted_structure(protocol, papers):
    def run_task(task):
        common = [f"dataset.path={papers}", "encoder=lsa", "encoder.dimensions=16", "model=ndgea"]
        return run_job(*common, f"task={task}", f"task.protocol={protocol}")["metrics"]

    assert run_task("identification")["coverage_error"] < 30
    assert run_task("link_prediction")["coverage_error"] < 45
    assert run_task("classification")["micro_f1"] > 75
