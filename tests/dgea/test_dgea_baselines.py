"""DAR, Usr2Vec, Aut2Vec and R-DGEA's alternatives."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch.nn.functional import cross_entropy, linear

from authorlab.core.capabilities import AuthorTrajectories, AuthorVectors
from authorlab.core.persistence import load_pipeline, save_pipeline
from authorlab.core.training import networks
from authorlab.tasks.ranking import unit_rows
from dgea.baselines import cross_entropy as fused
from dgea.recurrent.network import Forecaster
from tests.synthetic import fit_pipeline, generate_drifting_authors, make_corpus

SMALL_DAR = "model=dar model.width=24 model.mlp_layers=2 model.learning_rate=0.01 model.epochs=20"
SMALL_USR2VEC = "model=usr2vec model.width=16 model.epochs=5 model.word_epochs=3 model.word_learning_rate=0.03"


def generate_field_texts(field_of, authors=18, years=4, texts=8):
    """Generate texts in which each field has ten words of its own, and all share ten more."""
    rng, rows = np.random.default_rng(0), []
    for author, year, _ in np.ndindex(authors, years, texts):
        words = rng.integers(0, 10, 6) + 10 * (1 + field_of(author, year)) * (rng.random(6) < 0.7)
        rows.append((f"{author:02}", 2000 + year, " ".join(f"w{word}" for word in words)))
    return make_corpus(pd.DataFrame(rows, columns=["author", "time", "text"]))


def compute_separation_auc(vectors, fields):
    """Return the probability that two authors of one field are closer than two of different fields."""
    directions, pairs = unit_rows(vectors - vectors.mean(axis=0)), np.triu_indices(len(vectors), 1)
    return roc_auc_score((fields[:, None] == fields)[pairs], (directions @ directions.T)[pairs])


@pytest.fixture(autouse=True)
def require_picklable_networks(monkeypatch):
    """DDP sends each to its processes."""
    fit = networks.fit_module
    monkeypatch.setattr(
        networks, "fit_module", lambda module, *rest: pickle.loads(pickle.dumps(module)) and fit(module, *rest)
    )


@pytest.mark.parametrize("model", [f"{SMALL_DAR} model.negative_count=8", SMALL_USR2VEC])
def test_vectors_from_words_recover_planted_fields(model):
    predictions = fit_pipeline(generate_field_texts(lambda author, year: author % 3), *model.split()).ask(
        AuthorVectors.author_vectors
    )
    for method, vectors in predictions.items():
        assert compute_separation_auc(vectors, np.arange(18) % 3) > 0.9, method


def test_dar_dynamic_vectors_follow_the_period():
    # Everyone changes field in 2002, and the odd authors stop before that.
    data = generate_field_texts(lambda author, year: year // 2)
    data = data.take((data.link_authors % 2 == 0) | (data.rows["period"].to_numpy() < 2002))
    vectors = fit_pipeline(data, *SMALL_DAR.split()).ask(AuthorVectors.author_vectors)
    assert [(name, value.shape[1]) for name, value in vectors.items()] == [
        ("static", 30),
        ("dynamic", 10),
        ("concat", 40),
    ]
    assert compute_separation_auc(vectors["dynamic"], np.arange(18) % 2) > 0.95


def test_aut2vec_recovers_fields_that_the_starting_means_blur():
    # The field shows in two low-variance dimensions, and the others are noise.
    rng, authors = np.random.default_rng(0), np.repeat(np.arange(18), 30)
    vectors = np.hstack([0.1 * np.eye(2)[authors % 2], rng.normal(0, 0.5, (540, 4))])
    data = make_corpus({"author": [f"{author:02}" for author in authors], "vector": list(vectors)})
    settings = "model=aut2vec model.width=16 model.batch_size=64 model.learning_rate=0.01 model.patience=10"
    start, *learned = (
        compute_separation_auc(
            fit_pipeline(data, "encoder=precomputed", *model.split()).call(AuthorVectors.author_vectors),
            np.arange(18) % 2,
        )
        for model in ("model=average", *(f"{settings} seed={seed}" for seed in range(3)))
    )
    # Early stopping on 54 texts is noisy, so one seed says little.
    assert start < 0.85 < np.median(learned)


@pytest.mark.parametrize("model", [SMALL_DAR, SMALL_USR2VEC, "model=aut2vec encoder=lsa"])
def test_single_empty_and_undated_texts_give_the_same_finite_vectors_twice(model):
    data = make_corpus({"author": ["a", "b;c", "d"], "text": ["one two two", "two three one", ""]})
    overrides = [*model.split(), "model.epochs=2", *([] if "lsa" in model else ["encoder.min_count=1"])]
    first, second = (fit_pipeline(data, *overrides).call(AuthorVectors.author_vectors) for _ in range(2))
    assert len(first) == 4 and np.isfinite(first).all()
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("sequence", ["lstm", "gru", "transformer"])
def test_a_forecast_reads_no_later_period(sequence):
    torch.manual_seed(0)
    network, (means, variances) = Forecaster(6, 1e-4, sequence, "lstm").eval(), torch.rand(2, 5, 2, 6)
    full_output, early = (
        network(means[:steps], variances[:steps], torch.ones(steps, 2), torch.arange(2), torch.arange(6))
        for steps in (5, 3)
    )
    torch.testing.assert_close(full_output, early)


@pytest.mark.parametrize(
    "option", ["variance=mean", "variance=lstm", "variance=single", "sequence=gru", "sequence=transformer"]
)
def test_alternatives_recover_planted_means_and_variances(option, tmp_path):
    rng, (author, time, _) = np.random.default_rng(0), np.indices((60, 6, 8)).reshape(3, -1)
    means, deviations = rng.normal(size=(60, 4)), np.tile([0.5, 1.5], 30)
    vectors = means[author] + deviations[author, None] * rng.normal(size=(len(author), 4))
    frame = pd.DataFrame({"author": [f"{value:02}" for value in author], "time": time + 1, "vector": list(vectors)})
    settings = [
        "model=rdgea",
        "model.loss=likelihood",
        "encoder=precomputed",
        "model.learning_rate=0.02",
        "model.batch_size=16",
    ]
    save_pipeline(
        fit_pipeline(make_corpus(frame), *settings, "model.epochs=30", f"model.{option}"), tmp_path / "model", {}
    )
    pipeline = load_pipeline(tmp_path / "model")[0]
    trajectories = pipeline.call(AuthorTrajectories.trajectories, make_corpus(frame))
    assert np.corrcoef(trajectories.mean[trajectories.last].ravel(), means.ravel())[0, 1] > 0.7
    if option in ("variance=lstm", "variance=single"):
        assert roc_auc_score(deviations > 1, trajectories.variance[trajectories.last].mean(axis=1)) > 0.95
    unseen = pipeline.call(AuthorTrajectories.trajectories, make_corpus(generate_drifting_authors(authors=2, width=4)))
    assert np.isfinite(unseen.mean).all() and (unseen.variance > 0).all()


def test_the_blocked_log_loss_and_its_gradients_equal_pytorchs(monkeypatch):
    monkeypatch.setattr(fused, "BLOCK_LOGIT_COUNT", 1)
    torch.manual_seed(0)
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in ((150, 5), (9, 5), (9,))]
    targets = torch.randint(9, (150,))
    actual, reference = (
        fused.compute_linear_cross_entropy(*inputs, targets),
        cross_entropy(linear(*inputs), targets, reduction="sum"),
    )
    torch.testing.assert_close(
        [actual, *torch.autograd.grad(actual / 3, inputs)], [reference, *torch.autograd.grad(reference / 3, inputs)]
    )


def test_the_sampled_softmax_has_an_unbiased_normalizer():
    rng = np.random.default_rng(0)
    counts, logits, targets = 1000 // np.arange(1, 201), rng.normal(size=200), np.array([3, 150, 150])
    probabilities = fused.compute_inclusion_probabilities(counts, 30, 0.75)
    samples = [fused.sample_vocabulary(targets, probabilities, rng) for _ in range(2000)]
    assert all(np.isin(targets, words).all() for words, _ in samples)
    assert np.mean([len(words) for words, _ in samples]) < 32
    normalizers = [np.exp(logits[words] + offsets).sum() for words, offsets in samples]
    assert np.mean(normalizers) == pytest.approx(np.exp(logits).sum(), rel=0.03)
    words, offsets = fused.sample_vocabulary(targets, fused.compute_inclusion_probabilities(counts, None, 0.75), rng)
    assert len(words) == 200 and not offsets.any()
