"""The topic models on document-term matrices."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csc_matrix
from sklearn.utils.estimator_checks import check_estimator

import authorlab
from authorlab.cli import main
from authorlab.core.capabilities import AuthorProbabilities, DocumentTopics, TopicWords
from topicmodels import DADT, LDA, AuthorTopic

SCHEDULE = {"burn_in": 4, "chains": 2, "samples": 1}
WORDS = np.array(["the", "of", "tax", "war", "navy", "trade"])
COUNTS = np.random.default_rng(0).poisson([24, 16, 10, 6, 3, 1], (24, 6))  # columns by descending frequency
AUTHORS = np.arange(24) % 12  # as strings they sort in another order


@pytest.mark.parametrize(
    ("estimator_class", "sizes"),
    [(LDA, {"doc_topics": 3}), (AuthorTopic, {"author_topics": 3}), (DADT, {"doc_topics": 2, "author_topics": 3})],
)
def test_result_equals_cli(estimator_class, sizes):
    texts = [" ".join(np.repeat(WORDS, row)) for row in COUNTS]
    pd.DataFrame({"text": texts, "author": AUTHORS}).to_csv("texts.csv", index=False)
    overrides = [f"model.{name}={value}" for name, value in (SCHEDULE | sizes).items()]
    arguments = ["dataset.path=texts.csv", f"model={estimator_class.MODEL}", "seed=3", "output_dir=run", "logger=none"]
    assert main(["fit", *arguments, *overrides]) == 0
    reference = authorlab.load("run")
    pipeline = reference.pipeline

    keywords = {"stopword_mask": np.arange(6) < 2} if estimator_class is DADT else {}
    estimator = estimator_class(seed=3, **SCHEDULE, **sizes).fit(csc_matrix(COUNTS), AUTHORS, **keywords)
    assert pipeline.call(TopicWords.topics).words.tolist() == WORDS.tolist()
    np.testing.assert_array_equal(estimator.components_, pipeline.model.estimate_components())
    expected_topics = pipeline.call(DocumentTopics.document_topics, reference.texts())
    np.testing.assert_array_equal(estimator.transform(torch.tensor(COUNTS)), expected_topics)
    if estimator_class is not LDA:
        expected = pipeline.call(AuthorProbabilities.author_probabilities, reference.texts())
        expected = expected[:, np.argsort(reference.authors.astype(int))]
        np.testing.assert_array_equal(estimator.predict_proba(COUNTS), expected)
        np.testing.assert_array_equal(estimator.predict(COUNTS), expected.argmax(axis=1))


class IntegerLDA(LDA):
    """The tag makes scikit-learn's checks generate integers, since fractional counts are rejected."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


def test_lda_passes_scikit_learn_checks():
    results = check_estimator(IntegerLDA(doc_topics=2, burn_in=1, chains=1, samples=1), on_fail=None, on_skip=None)
    failures = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert len(results) > 40
    assert not failures


def test_attributes_are_distributions():
    lda = LDA(doc_topics=3, **SCHEDULE).fit(COUNTS)
    dadt = DADT(doc_topics=2, author_topics=3, **SCHEDULE).fit(COUNTS[:13], AUTHORS[:13])
    matrices = [lda.document_topics_, dadt.document_components_, dadt.author_components_, dadt.author_topics_]
    assert [matrix.shape for matrix in matrices] == [(24, 3), (2, 6), (3, 6), (12, 3)]
    for matrix in matrices:
        np.testing.assert_allclose(matrix.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(dadt.author_prior_, np.array([3] + [2] * 11) / 25)
    np.testing.assert_allclose(dadt.estimate_author_shares(np.zeros((1, 6))), 4.889 / (4.889 + 1.222))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((COUNTS / 7, AUTHORS), "counts in X must be integers"),
        ((-COUNTS, AUTHORS), "Negative values"),
        ((0 * COUNTS, AUTHORS), "no positive count"),
        ((COUNTS, AUTHORS[1:]), r"authors must have shape \(24,\)"),
        ((COUNTS, [None] * 24), "authors contains a missing"),
        ((COUNTS, AUTHORS, [True]), "stopword_mask must have shape"),
    ],
)
def test_invalid_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        DADT().fit(*arguments)
