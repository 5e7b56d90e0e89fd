import numpy as np
import pandas as pd

from authorlab.analysis.topic_coherence import compute_coherences, compute_diversity
from authorlab.core.topics import Topics
from authorlab.encoders.tokenizer import tokenize


def build_topics(*word_lists):
    words = pd.Index(sorted({word for word_list in word_lists for word in word_list}))
    weights = np.zeros((len(word_lists), len(words)))
    for row, word_list in zip(weights, word_lists):
        row[words.get_indexer(word_list)] = np.arange(len(word_list), 0, -1)
    return Topics(pd.RangeIndex(len(word_lists)), words, weights, np.empty((0, len(word_lists))))


def test_coherences_equal_those_of_gensim():
    texts = [
        " ".join(f"w{(index**2 * (text + 1) // 7 + text) % (5 + 3 * text) + text}" for index in range(length))
        for text, length in enumerate([3, 9, 10, 11, 40, 130, 250])
    ]
    topics = build_topics([",", "w5", "w6", "w7"], ["w12", "w2", "w9"])
    expected = {  # from gensim 4.4.0's CoherenceModel, without the comma
        "c_npmi": [-0.5083963410410662, -0.4761844068132995],
        "c_v": [0.40201893287620455, 0.2240858364003723],
        "u_mass": [-8.927907751844781, -17.816554491807604],
    }
    pd.testing.assert_frame_equal(compute_coherences(topics, tokenize(pd.Series(texts)), 3), pd.DataFrame(expected))


def test_words_absent_from_the_reference_are_not_coherent():
    actual = compute_coherences(build_topics(["bank", "loan"]), tokenize(pd.Series(["river stream", ""])), 2)
    np.testing.assert_allclose(actual.iloc[0], [0, 0, np.log(1e-12)])


def test_diversity_is_the_fraction_of_distinct_top_words():
    assert compute_diversity(build_topics(["bank", "loan"], ["bank", "river"]), 2) == 0.75
