"""Attribution under class imbalance and duplicated training texts, and the consistency of its explanations."""

import pandas as pd
import pytest

import authorlab
from tests.stylometry.synthetic import generate_corpus, generate_text

ATTRIBUTORS = ["ngram_svm", "token_svm", "naive_bayes", "style_ridge", "delta", "ensemble"]


@pytest.mark.parametrize("name", ATTRIBUTORS)
def test_minority_authors_are_recalled(name):
    texts = pd.concat([generate_corpus([0], 60, 400), generate_corpus([1, 2], 6, 400)])
    authors = [0, 1, 2] * 10
    questioned = [generate_text(author, 400, 100 + seed) for seed, author in enumerate(authors)]
    predicted = authorlab.model(name).fit(texts).predict(questioned)["author"]
    recalls = (predicted == [f"author{author}" for author in authors]).groupby(pd.Series(authors)).mean()
    assert recalls[0] >= 0.6 and recalls[[1, 2]].mean() >= 0.6


@pytest.mark.parametrize("name", ["ngram_svm", "token_svm"])
def test_svms_attribute_the_disputed_federalist_essays_to_madison(name, real_data):
    model = authorlab.model(name).fit(real_data / "federalist/known")
    assert (model.predict([real_data / "federalist/disputed"])["author"] == "Madison").sum() >= 11


@pytest.mark.parametrize("name", ["delta", "ensemble"])
def test_duplicate_training_texts_change_no_prediction(name):
    texts = generate_corpus(range(3), length=100)
    duplicated = pd.concat([texts, texts[:5], texts[:5]])
    expected, actual = (
        authorlab.model(name).fit(rows).predict([generate_text(1, 100, 99)], top=3) for rows in (texts, duplicated)
    )
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize("candidates", [None, ["author0", "author2"]])
@pytest.mark.parametrize("name", ["ngram_svm", "naive_bayes", "style_ridge", "ensemble"])
def test_no_listed_word_is_evidence_against_its_author(name, candidates):
    model = authorlab.model(name).fit(generate_corpus(range(4)))
    questioned = [generate_text(0, 300, 99), generate_text(1, 2500, 99), generate_text(7, 300, 99)]
    predictions = model.predict(questioned, words=10, candidates=candidates)
    evidence = model.predict(questioned, "evidence", words=300, candidates=candidates)
    against = evidence.query("side == 'against' and kind == 'words'").groupby("id")["feature"].agg(set)
    for text_id, words in zip(predictions["id"], predictions["words"].str.lower().str.split(", ")):
        assert len(words) >= 5
        assert against[text_id].isdisjoint(words)
