import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import random_array
from sklearn.feature_extraction.text import TfidfVectorizer

import authorlab
from authorlab.encoders.lsa import compute_principal_directions
from authorlab.encoders.ngrams import NgramEncoder
from authorlab.encoders.tokenizer import tokenize
from tests.synthetic import generate_drifting_authors, make_corpus

PATTERN = r"\w+(?:['\-]\w+)*|[^\w\s]"


def decode_tokens(tokens):
    return [tokens.words[tokens.ids[start:end]].tolist() for start, end in pairwise(tokens.starts)]


def encode_test_texts(train, test, **parameters):
    encoder = authorlab.model(
        "token_svm", **{f"encoder__{key}": value for key, value in parameters.items()}
    ).pipeline.encoder
    data = make_corpus({"author": "a", "text": [*train, *test]})
    train, test = data.take(slice(len(train))), data.take(slice(len(train), None))
    encoder.fit(encoder.prepare(train, "cpu"), train)
    return encoder.transform(encoder.prepare(test, "cpu"), test)


@given(st.lists(st.text(st.sampled_from("abAB1_ éЖж'-.,\n\t😀"))))
def test_tokens_equal_the_regular_expression(texts):
    assert decode_tokens(tokenize(pd.Series(texts, dtype=str))) == [re.findall(PATTERN, text.lower()) for text in texts]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("“Don’t”, <NAME/>", '" don\'t " , <name/>'),
        ("See www.youtube.com/abc now.", "see www youtube com abc now ."),
        ("Привет, МИР", "привет , мир"),
        ("كَتَبَ الولد", "كَتَبَ الولد"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("我爱NLP。", "我 爱 nlp 。"),
    ],
)
def test_any_script(text, tokens):
    assert decode_tokens(tokenize(pd.Series([text]))) == [tokens.split()]


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, "the cat sat"),
        ({"stopwords": "drop"}, "cat sat"),
        ({"stopwords": "only"}, "the"),
        ({"stopwords": "drop", "stopwords_path": "stopwords.txt"}, "the sat"),
        ({"min_count": 2}, "the cat"),
    ],
)
def test_the_vocabulary_comes_from_training_texts(parameters, expected):
    Path("stopwords.txt").write_text("Cat\r\n", encoding="utf-16")
    assert decode_tokens(
        encode_test_texts(["the cat sat", "the cat"], ["The unseen cat sat", "unseen"], **parameters)
    ) == [
        expected.split(),
        [],
    ]


def test_listed_phrases_are_joined_longest_first():
    Path("phrases.txt").write_text("New South Wales\nnew south\nin force\n")
    texts = ["in new south wales it was in force", "new south", "in", "force"]
    expected = [["in", "new south wales", "it", "was", "in force"], ["new south"], ["in"], ["force"]]
    assert decode_tokens(encode_test_texts(texts, texts, phrases_path="phrases.txt")) == expected


def test_phrases_are_found_in_training_texts():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice([*"abcdefghij", "new south wales"], 30)) for _ in range(40)]
    assert [word for word in encode_test_texts(texts, ["a"], find_phrases=True).words if " " in word] == [
        "new south wales"
    ]


@pytest.mark.parametrize(
    ("kind", "vectorizer_options"),
    [
        ((2, 0, 0), {"token_pattern": PATTERN, "ngram_range": (1, 2)}),
        ((0, 4, 0), {"analyzer": "char", "ngram_range": (2, 4), "lowercase": False}),
    ],
)
def test_ngram_weights_equal_scikit_learn(kind, vectorizer_options):
    data = make_corpus(generate_drifting_authors())
    train, test = data.take(slice(300)), data.take(slice(300, None))
    encoder = NgramEncoder(*kind, masked=0, min_documents=2, weighting="tfidf", names=True, layout=True)
    encoder.fit(encoder.prepare(train, "cpu"), train)
    actual = encoder.transform(encoder.prepare(test, "cpu"), test)
    expected = (
        TfidfVectorizer(min_df=2, sublinear_tf=True, **vectorizer_options)
        .fit(train.rows["text"])
        .transform(test.rows["text"])
    )
    assert actual.shape == expected.shape
    np.testing.assert_allclose((actual @ actual.T).toarray(), (expected @ expected.T).toarray(), atol=1e-5)


def test_shapes_ignore_the_letters():
    data = make_corpus({"author": "a", "text": ["Hi Bob, it's 10", "Да Иван, no'o 99", "hi bob"]})
    encoder = NgramEncoder(0, 0, 6, 0, 1, "tfidf", names=True, layout=True)
    encoder.fit(encoder.prepare(data, "cpu"), data)
    features = encoder.transform(encoder.prepare(data, "cpu"), data).toarray()
    assert features[0] @ features[1] == pytest.approx(1)
    assert features[0] @ features[2] < 0.5


def test_lsa_finds_the_leading_singular_values():
    matrix = random_array((200, 80), density=0.2, rng=0, dtype=np.float32).multiply(0.9 ** np.arange(80)).tocsr()
    singular_values = np.linalg.norm(matrix @ compute_principal_directions(matrix, 5), axis=0)
    np.testing.assert_allclose(singular_values, np.linalg.svd(matrix.toarray(), compute_uv=False)[:5], rtol=1e-3)
