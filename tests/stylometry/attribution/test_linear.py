import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array, random_array
from scipy.special import softmax
from scipy.stats import genpareto
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC

import authorlab
from authorlab.contract import generate_reviews
from authorlab.metrics.classification import compute_calibration_error
from authorlab.numerics.svm import NegativeSamplingConfig, SVMSolverConfig, fit_sampled_svm, fit_sparse_svm
from stylometry.attribution.calibration import Calibration, CalibrationConfig, HeldOutScores
from tests.synthetic import run_job


def test_sparse_svm_equals_liblinear():
    features, labels = random_array((200, 60), density=0.1, rng=0, dtype=np.float32).tocsr(), np.arange(200) % 40
    actual = fit_sparse_svm(
        features, csr_array(np.eye(40, dtype=bool)[labels]), 0.5, seed=0, solver=SVMSolverConfig(tolerance=1e-4)
    )
    reference = LinearSVC(C=0.5, tol=1e-8).fit(features, labels)
    np.testing.assert_allclose(actual.compute_scores(features), reference.decision_function(features), atol=1e-3)


def test_calibration_recovers_the_weights_that_made_the_data():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(4000, 6, 3))
    truth = np.eye(6, dtype=bool)[(scores @ [2, 0.5, 0] + rng.gumbel(size=(4000, 6))).argmax(axis=1)]
    calibration = Calibration.fit(
        [HeldOutScores(scores, truth, np.ones(4000), np.ones(4000), np.ones(6), np.arange(6), 1)], CalibrationConfig()
    )
    np.testing.assert_allclose(calibration.weights, [2, 0.5, 0], atol=0.1)
    pooled = scores @ calibration.weights
    probabilities = softmax(pooled * calibration.compute_inverse_temperatures(pooled, np.ones(4000))[:, None], axis=1)
    assert (
        compute_calibration_error(probabilities.max(axis=1), truth[np.arange(4000), probabilities.argmax(axis=1)]) < 3
    )


@pytest.mark.parametrize("tail", [0, 0.5])
def test_calibration_recovers_the_tail_that_made_the_data(tail):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3000, 100))
    gaps = 8 * (scores.max(axis=1, keepdims=True) - scores)
    logits = np.log(genpareto(tail / (1 - tail), scale=1 / (1 - tail)).pdf(gaps))  # (1 + tail × gap)^(−1 / tail)
    truth = np.eye(100, dtype=bool)[(logits + rng.gumbel(size=scores.shape)).argmax(axis=1)]
    calibration = Calibration.fit(
        [HeldOutScores(scores[..., None], truth, np.ones(3000), np.ones(3000), np.ones(100), np.arange(100), 1)],
        CalibrationConfig(),
    )
    assert calibration.tail == pytest.approx(tail, abs=0.05)
    pooled = scores * calibration.weights
    probabilities = softmax(
        calibration.compute_logits(pooled, calibration.compute_inverse_temperatures(pooled, np.ones(3000))), axis=1
    )
    assert np.abs(probabilities - softmax(logits, axis=1)).max(axis=1).mean() < 0.03


def test_calibration_error_of_a_worked_example():
    assert compute_calibration_error(np.array([0.95, 0.95, 0.25, 1]), np.array([1, 0, 0, 1])) == pytest.approx(
        100 * 1.15 / 4
    )


@pytest.mark.parametrize("name", ["token_svm", "ngram_svm", "naive_bayes", "ensemble"])
def test_the_discriminative_word_is_the_evidence(name):
    reviews = generate_reviews()[0]
    reviews.loc[reviews["author"] == "user3", "text"] += " cheerio"
    prediction = authorlab.model(name).fit(reviews).predict(["It is the good one . cheerio"], words=1)
    assert prediction[["author", "words"]].to_numpy().tolist() == [["user3", "cheerio"]]


def write_split_dataset(outsiders=()):
    reviews = generate_reviews()[0]
    tested = (reviews["time"] == 2004) | reviews["author"].isin(outsiders)
    reviews.assign(split=np.where(tested, "test", "train")).to_csv("t.csv", index=False)
    return "dataset.path=t.csv"


def test_metrics_agree_with_the_predictions_and_an_unseen_author_is_wrong():
    (outcome,) = authorlab.run(write_split_dataset(["user0"]), "model=naive_bayes", "logger=none")
    items, metrics = pd.read_parquet(outcome.folder / "predictions.parquet"), outcome.results["metrics"]
    assert metrics["accuracy"] == pytest.approx(100 * (items["author"] == items["predicted"]).mean())
    assert metrics["macro_f1"] == pytest.approx(100 * f1_score(items["author"], items["predicted"], average="macro"))
    assert items.query("author == 'user0'")["top_5"].tolist() == [0] * 15


def test_abstaining_beats_always_answering_when_there_are_outsiders(run_failing_command):
    data = write_split_dataset(["user0", "user1"])
    metrics = run_job(data, "model=ensemble", "task.open_set=true", "model.outsider_share=0.3")["metrics"]
    assert metrics["accuracy"] > metrics["accuracy_always_answering"] + 10
    assert "ensemble" in run_failing_command("run", data, "model=majority", "task.open_set=true")


@pytest.mark.parametrize("others", ["true", "false"])
def test_only_candidates_are_named(others):
    overrides = ["model=token_svm", "task.candidates=[user1,user2]", f"task.train_on_others={others}", "logger=none"]
    (outcome,) = authorlab.run(write_split_dataset(), *overrides)
    assert set(pd.read_parquet(outcome.folder / "predictions.parquet")["predicted"]) == {"user1", "user2"}


def test_an_ensemble_takes_any_scoring_model_and_ignores_a_useless_one():
    data = write_split_dataset()
    baseline = run_job(data, "model=average", "encoder=lsa", "task=attribution")["metrics"]["accuracy"]
    together = run_job(data, "model=ensemble", "style=null", "first=majority", "second=average", "second.encoder=lsa")
    assert together["metrics"]["accuracy"] >= baseline - 2 > 50


def test_empty_texts_unknown_words_and_one_text_authors_work():
    texts = pd.DataFrame({"author": ["a", "b", "c", "c"], "text": ["red apples", "green pears", "", "red pears"]})
    prediction = authorlab.model("ensemble").fit(texts).predict(["", "zzz"], top=3)
    np.testing.assert_allclose(prediction.groupby("id")["probability"].sum(), 1)


def test_ensemble_on_pan11(real_data):
    metrics = run_job("dataset=pan11", f"dataset.path={real_data / 'pan11'}", "model=ensemble")["metrics"]
    assert metrics["accuracy"] >= 75
    assert metrics["calibration_error"] < 5


def test_sampled_negatives_attribute_nearly_as_well_as_all():
    rng, authors = np.random.default_rng(0), np.arange(3000) % 300
    author_columns = (authors[:, None] * 7 + rng.integers(0, 20, (3000, 3))) % 2000
    columns = np.hstack([author_columns, rng.zipf(1.3, (3000, 9)) % 2000]).astype(np.int32)
    features = csr_array((np.full(columns.size, 12**-0.5, np.float32), columns.ravel(), np.arange(3001) * 12))
    labels = csr_array(np.eye(300, dtype=bool)[authors[:2400]])
    exact, sampled = (
        np.mean(
            fit(features[:2400], labels, 1.0, 0, SVMSolverConfig(), *extra)
            .compute_scores(features[2400:])
            .argmax(axis=1)
            == authors[2400:]
        )
        for fit, *extra in ((fit_sparse_svm,), (fit_sampled_svm, NegativeSamplingConfig()))
    )
    assert sampled > exact - 0.03 > 0.3
