"""Author clustering, on synthetic authors with known word distributions."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

import authorlab
from authorlab.cli import main
from authorlab.metrics.clustering import compute_bcubed
from authorlab.numerics.logistic import fit_logistic_weights
from stylometry.clustering.features import FeatureConfig, compute_features
from stylometry.unsupervised_features import build_text_corpus
from tests.stylometry.unlabelled import WORDS, sample_texts


def test_bcubed_equals_its_definition():
    rng = np.random.default_rng(0)
    for _ in range(20):
        classes, clusters = rng.integers(4, size=(2, 15))
        precision = np.mean([np.mean(classes[clusters == clusters[row]] == classes[row]) for row in range(15)])
        recall = np.mean([np.mean(clusters[classes == classes[row]] == clusters[row]) for row in range(15)])
        assert compute_bcubed(classes, clusters) == pytest.approx((2 / (1 / precision + 1 / recall), precision, recall))


def test_logistic_weights_are_a_stationary_point_of_the_posterior():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(50, 3))
    labels = rng.random(50) < 0.4
    prior_mean = rng.normal(size=3)

    def compute_loss(weights):
        probabilities = 1 / (1 + np.exp(-features @ weights))
        return -2 * np.log(np.where(labels, probabilities, 1 - probabilities)).sum() + sum((weights - prior_mean) ** 2)

    weights = fit_logistic_weights(features, labels, np.full(50, 2.0), prior_mean, 2)
    assert approx_fprime(weights, compute_loss) == pytest.approx(0, abs=0.01)


def test_unlabelled_texts_are_grouped_by_author_through_the_cli():
    pd.DataFrame({"text": [*sample_texts([0, 1, 2, 3] * 3), ""]}).to_csv("texts.csv", index=False)
    assert main(["fit", "model=author_clustering", "dataset.path=texts.csv", "output_dir=run", "logger=none"]) == 0
    assert main(["predict", "run", "texts.csv", "--what", "clusters", "--out", "clusters.csv"]) == 0
    clusters = pd.read_csv("clusters.csv")
    assert clusters["cluster"].tolist() == [1, 2, 3, 4] * 3 + [0]
    assert set(clusters["author_count"]) == {4}
    assert main(["predict", "run", "texts.csv", "--out", "clusters.html"]) == 0
    assert main(["report", "run", "--out", "report.html"]) == 0
    for page in ("clusters.html", "report.html"):
        assert 'alt="dendrogram"' in Path(page).read_text()
    assert authorlab.load("run").export("clusters")["cluster"].equals(clusters["cluster"])


def test_one_author_forms_one_cluster_unless_a_count_is_given():
    texts = pd.DataFrame({"text": sample_texts([0] * 8)})
    assert set(authorlab.model("author_clustering").fit(texts).predict(texts)["cluster"]) == {1}
    assert set(authorlab.model("author_clustering", author_count=3).fit(texts).predict(texts)["cluster"]) == {1, 2, 3}


def test_pan_problems_are_cross_validated_and_update_the_weights():
    for problem in range(3):
        Path(f"pan/problem{problem}").mkdir(parents=True)
        Path(f"pan/truth/problem{problem}").mkdir(parents=True)
        for index, text in enumerate(sample_texts([3 * problem + row % 3 for row in range(9)])):
            Path(f"pan/problem{problem}/{index}.txt").write_text(text)
        truth = [[{"document": f"{index}.txt"} for index in range(author, 9, 3)] for author in range(3)]
        Path(f"pan/truth/problem{problem}/clustering.json").write_text(json.dumps(truth))
    (outcome,) = authorlab.run("model=author_clustering", "dataset=pan", "dataset.path=pan", "logger=none")
    assert outcome.metrics["bcubed_f1"].tolist() == [1, 1, 1]
    assert outcome.predictions.groupby("problem")["fold"].nunique().tolist() == [1, 1, 1]
    model = outcome.model.pipeline.model
    assert not np.allclose(model.pair_weights_, list(model.pair_weights.values()))


def test_novels_are_clustered_without_names(real_data):
    (outcome,) = authorlab.run("model=author_clustering", f"dataset.path={real_data / 'novels'}", "logger=none")
    assert outcome.metrics["bcubed_f1"].item() >= 0.85


def test_the_single_author_test_equals_that_of_a_random_sample_of_long_texts():
    rng = np.random.default_rng(0)
    texts = [rng.choice(WORDS, 40_000, p=rng.dirichlet(np.full(len(WORDS), 20))) for _ in range(6)]
    config = FeatureConfig(1, 1, max_dispersion_length=5000)
    actual, expected = (
        compute_features(build_text_corpus([" ".join(text[:length]) for text in texts]), config, layout=False)[1]
        for length in (40_000, 5000)
    )
    np.testing.assert_allclose(actual, expected, atol=0.25)
