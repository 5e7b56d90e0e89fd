import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr, ttest_rel
from sklearn.metrics.pairwise import cosine_similarity

from authorlab.tasks.temporal.drift import run_paired_tests
from authorlab.tasks.temporal.variance import compute_mean_correlation
from tests.synthetic import generate_drifting_authors, run_job


def run_for_metrics(frame, *overrides):
    frame.to_parquet("t.parquet")
    return run_job("dataset.path=t.parquet", "encoder=precomputed", *overrides)["metrics"]


def test_mean_correlation_skips_constant_dimensions_and_unknown_rows():
    left, right = np.random.default_rng(0).random((2, 20, 3))
    left[:, 2], right[0] = 1, np.nan
    expected = pearsonr(left[1:, :2], right[1:, :2]).statistic.mean()
    assert compute_mean_correlation(left, right) == pytest.approx(expected)
    assert np.isnan(compute_mean_correlation(left, np.ones((20, 1))))


def test_variance_finds_that_authors_of_many_labels_vary_more():
    rng, (author, time, _) = np.random.default_rng(0), np.indices((40, 5, 10)).reshape(3, -1)
    labels = rng.integers(0, 1 + author % 4)
    vectors = rng.normal(size=(len(author), 6)) * np.sqrt(1 + author % 4)[:, None]
    frame = pd.DataFrame({"author": author, "time": time + 1, "label": labels, "vector": list(vectors)})
    metrics = run_for_metrics(frame, "model=kdgea", "model.variance_prior=false", "task=variance")
    assert metrics["r_empirical_variance"] > 0.95 and metrics["r_empirical_variance/empirical"] == pytest.approx(1)
    assert min(metrics["r_labels"], metrics["r_labels_per_period"], metrics["r_next_labels"]) > 0.7
    assert "r_labels/drift" in metrics and "r_texts" not in metrics  # everyone has as many texts
    assert "r_labels" not in run_for_metrics(frame.drop(columns="label"), "model=average", "task=variance")


def test_planted_drift_is_detected_and_not_in_shuffled_times():
    frame = generate_drifting_authors(authors=60, years=12)
    frame = frame[frame["authors"].map(len) == 1].assign(authors=lambda rows: rows["authors"].str[0])
    metrics = run_for_metrics(frame, "model=average", "task=drift")
    assert metrics["p_previous_vs_first"] < 1e-6
    assert metrics["micro_f1_previous"] > metrics["micro_f1_first"] + 10

    def compute_mean_cosine(author_rows, position):
        years = sorted(set(author_rows["time"]))
        last, other = (author_rows["vector"][author_rows["time"] == years[index]].tolist() for index in (-1, position))
        return cosine_similarity(last, other).mean()

    for name, position in {"previous": -2, "second_previous": -3, "first": 0}.items():
        expected = np.mean([compute_mean_cosine(author_rows, position) for _, author_rows in frame.groupby("authors")])
        assert metrics[f"cosine_{name}"] == pytest.approx(expected, abs=1e-5)
    shuffled = frame.assign(time=np.random.default_rng(0).permutation(frame["time"]))
    assert run_for_metrics(shuffled, "model=average", "task=drift", "task.epochs=1")["p_previous_vs_first"] > 0.05


def test_paired_tests_are_corrected_and_survive_identical_periods():
    recent, first = np.random.default_rng(0).random((2, 30)) + np.array([[0.3], [0]])
    tests = run_paired_tests({"previous": recent, "second_previous": recent, "first": first})
    np.testing.assert_allclose(tests["p"], [*[3 * ttest_rel(recent, first).pvalue] * 2, 1])


@pytest.mark.parametrize(("task", "cause"), [("drift", "four or more periods"), ("variance", "three or more")])
def test_too_little_data_is_refused(task, cause, run_failing_command):
    generate_drifting_authors(authors=2, years=3).to_parquet("t.parquet")
    assert cause in run_failing_command("run", "dataset.path=t.parquet", "encoder=precomputed", f"task={task}")
