"""Corpora whose n-gram matrix is not stored, and models that are pruned."""

import numpy as np
import pandas as pd
import pytest

import authorlab
from authorlab.core.capabilities import AuthorScores
from authorlab.datasets import load
from authorlab.encoders import ngrams
from authorlab.numerics import streaming
from authorlab.splits.cross_validation import CrossValidation
from stylometry.attribution.calibration import CalibrationConfig
from stylometry.attribution.held_out import find_single_fit_fold
from tests.stylometry.synthetic import generate_corpus, generate_text
from tests.synthetic import fit_pipeline, make_corpus

SAMPLED_AND_PRUNED = ["first.model.negative_sampling.class_count=3", "second.model.max_weight_count=9000"]


def enable_streaming(monkeypatch):
    monkeypatch.setattr(load, "MAX_COPIED_TEXT_BYTES", 0)
    monkeypatch.setattr(ngrams, "MAX_CACHED_CHARACTER_COUNT", 0)
    monkeypatch.setattr(ngrams, "CHARACTERS_PER_BATCH", 9000)
    monkeypatch.setattr(streaming, "MAX_BLOCK_ENTRY_COUNT", 20_000)
    monkeypatch.setattr(streaming, "ENTRIES_PER_TASK", 12_000)


@pytest.mark.parametrize(
    ("name", "overrides"), [("ensemble", ["style=null", *SAMPLED_AND_PRUNED]), ("ngram_svm", []), ("style_ridge", [])]
)
def test_streaming_changes_no_prediction(name, overrides, monkeypatch):
    texts = generate_corpus(range(5), length=200)
    questioned = [generate_text(0, 200, 99), generate_text(1, 2500, 99)]

    def fit_and_predict(directory):
        authorlab.model(name, "model.calibration.max_fold_count=1", *overrides).fit(texts).save(directory)
        model = authorlab.load(directory)
        return model.predict(questioned, top=3, words=3), model.predict(questioned, "evidence", words=3)

    expected = fit_and_predict("stored")
    enable_streaming(monkeypatch)
    for actual_table, expected_table in zip(fit_and_predict("streamed"), expected):
        pd.testing.assert_frame_equal(actual_table, expected_table, atol=1e-4, rtol=1e-3)


def test_a_matrix_that_cannot_fit_is_rejected_unless_the_model_streams_it(monkeypatch):
    enable_streaming(monkeypatch)
    monkeypatch.setattr(ngrams, "get_available_memory", lambda device: 1000)
    texts = generate_corpus(range(5), files=1, length=100)
    with pytest.raises(authorlab.UserError, match=r"GB of memory.*lower encoder\.characters"):
        authorlab.model("ngram_svm").fit(texts)
    authorlab.model("ngram_svm", "model.negative_sampling.class_count=3").fit(texts)
    authorlab.model("naive_bayes").fit(texts)


@pytest.mark.parametrize("max_weight_count", [3000, 10**6])
def test_naive_bayes_keeps_the_largest_divergences_and_stays_normalised(max_weight_count):
    corpus = make_corpus(generate_corpus(range(4), length=200))
    pipeline = fit_pipeline(corpus, "model=naive_bayes", f"model.max_weight_count={max_weight_count}")
    counts = (corpus.authorship.T @ pipeline.encode(corpus).features).toarray().astype(float)
    background = counts.sum(axis=0) / counts.sum()
    smoothed = counts + 200 * counts.sum() / len(corpus) * background
    expected = smoothed / smoothed.sum(axis=1, keepdims=True)
    weights = pipeline.model.scorer_.weights.T.toarray()
    actual = background * np.exp(weights + pipeline.model.scorer_.intercept[:, None])
    is_kept = weights != 0
    assert 0.8 * min(max_weight_count, np.count_nonzero(counts)) < is_kept.sum() <= max_weight_count
    np.testing.assert_allclose(actual[is_kept], expected[is_kept], rtol=1e-4)
    np.testing.assert_allclose(actual.sum(axis=1), 1, rtol=1e-4)
    divergences = smoothed * (np.log(expected / background) - 1 + background / expected)
    assert divergences[(counts > 0) & ~is_kept].max(initial=0) < 1.01 * divergences[is_kept].min() + 1e-9
    assert (pipeline.call(AuthorScores.author_scores, corpus).argmax(axis=1) == corpus.first_authors).all()


def test_the_single_calibration_fold_withholds_only_the_texts_that_it_scores():
    authors = [*np.arange(400) % 4, *range(4, 44)]  # the last 40 have one text each
    corpus = make_corpus({"author": authors, "text": [f"text {index}" for index in range(440)]})
    config = CalibrationConfig(
        min_text_count=5, single_fit_row_count=1, single_fit_fold_count=10, single_fit_score_count=20 * 44
    )
    fold = find_single_fit_fold(corpus, CrossValidation(10, 1, None, 0), config)
    assert fold.train.authors.equals(corpus.authors)
    assert 10 <= len(fold.test) <= 20
    assert sorted([*fold.train.ids, *fold.test.ids]) == corpus.ids.tolist()
