import numpy as np
import pytest
import torch

from authorlab.core.capabilities import AuthorScores, AuthorTrajectories
from dgea.recurrent.network import Forecaster, MovingAverageConfig, compute_gaussian_loss
from tests.synthetic import fit_pipeline, generate_drifting_authors, make_corpus, run_job

MODELS = ["average", "ndgea", "kdgea", "rdgea", "mdgea"]


@pytest.mark.parametrize("model", MODELS)
def test_degenerate_authors_and_dimensions_stay_finite(model):
    rows = [("one document", 1, [1, 2, 5]), ("one period", 3, [0, 1, 5]), ("one period", 3, [2, 1, 5])]
    rows += [("identical", time, [3, 3, 5]) for time in (1, 1, 2, 9)]
    data = make_corpus([dict(zip(["author", "time", "vector"], row)) for row in rows])
    pipeline = fit_pipeline(data, f"model={model}", "encoder=precomputed")
    trajectories = pipeline.call(AuthorTrajectories.trajectories)
    assert trajectories.mean.shape == (5, 3)
    assert np.isfinite([trajectories.mean, trajectories.variance, trajectories.uncertainty]).all()
    assert (trajectories.variance > 0).all()
    assert np.isfinite(pipeline.call(AuthorScores.author_scores, data)).all()


def test_empirical_models_equal_a_group_by():
    frame = generate_drifting_authors().explode("authors")
    vectors = frame.set_index(["authors", "time"])["vector"].apply(lambda vector: vector[3])
    for model, keys in {"average": "authors", "ndgea": ["authors", "time"]}.items():
        trajectories = fit_pipeline(
            make_corpus(generate_drifting_authors()),
            f"model={model}",
            "encoder=precomputed",
            "model.variance_prior=false",
        ).call(AuthorTrajectories.trajectories)
        rows = trajectories.last if model == "average" else slice(None)
        np.testing.assert_allclose(trajectories.mean[rows, 3], vectors.groupby(keys).mean(), atol=1e-5)
        np.testing.assert_allclose(trajectories.variance[rows, 3], vectors.groupby(keys).var(ddof=0), atol=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_an_unseen_author_gets_the_trajectory_of_a_seen_one_with_the_same_texts(model):
    frame = generate_drifting_authors()
    pipeline = fit_pipeline(make_corpus(frame), f"model={model}", "encoder=precomputed")
    twin = make_corpus(frame[frame["authors"].map(lambda names: "author0" in names)].assign(authors="new"))
    seen, unseen = pipeline.call(AuthorTrajectories.trajectories), pipeline.call(AuthorTrajectories.trajectories, twin)
    np.testing.assert_allclose(unseen.mean, seen.mean[: seen.starts[1]], atol=1e-4)


def test_loss_from_bins_equals_the_loss_per_document():
    torch.manual_seed(0)
    documents, mean, variance = torch.randn(7, 4), torch.randn(1, 4), torch.rand(1, 4) + 0.1
    expected = -2 * torch.distributions.Normal(mean, variance.sqrt()).log_prob(documents).sum() - 28 * np.log(2 * np.pi)
    statistics = torch.tensor([7.0]), documents.mean(0, keepdim=True), 6 * documents.var(0, keepdim=True)
    torch.testing.assert_close(compute_gaussian_loss(mean, variance, *statistics), expected)


@pytest.mark.parametrize("sequence", ["lstm", "gru", "transformer"])
def test_the_untrained_network_is_a_weighted_moving_average(sequence):
    torch.manual_seed(0)
    means, counts = 0.3 * torch.randn(6, 2, 8), torch.randint(1, 30, (6, 2)).float()
    network = Forecaster(8, 0, sequence, moving_average=MovingAverageConfig())
    average, total = 0, counts[0].sqrt() / (1 - 0.6)
    for mean, weight in zip(means, counts.sqrt()):
        total = 0.6 * total + weight
        average += (weight / total)[:, None] * (mean - average)
    last = network(means, means, counts, torch.arange(2), torch.tensor([10, 11]))[0]
    torch.testing.assert_close(last, average, atol=0.01, rtol=0)


@pytest.mark.parametrize(
    "model", ["model=kdgea", "model=rdgea", "model=rdgea model.loss=likelihood model.learning_rate=0.02"]
)
def test_dynamic_models_beat_the_average_on_authors_who_drift(model, tmp_path):
    frame = generate_drifting_authors(authors=200, years=20)
    frame[frame["authors"].map(len) == 1].to_parquet("drift.parquet")
    common = ["dataset.path=drift.parquet", "encoder=precomputed"]
    errors = [run_job(*common, *name.split())["metrics"]["coverage_error"] for name in (model, "model=average")]
    assert errors[0] < errors[1]


def test_acl_split_has_the_known_size(real_data):
    np.save("random.npy", np.random.default_rng(0).normal(size=(50082, 4)))
    path = real_data / "acl.jsonl"
    results = run_job(f"dataset.path={path}", "model=average", "encoder=precomputed", "encoder.path=random.npy")
    counts = results["folds"][0]["counts"]
    assert (counts["authors"], counts["test"] + counts["test texts that training holds"]) == (952, 3454)
    assert results["metrics"]["coverage_error"] > 50
