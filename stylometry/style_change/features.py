"""The features of paragraph boundaries, for the supervised classifier."""

from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt
from scipy.sparse import csr_array
lazy from sklearn.utils.extmath import randomized_svd

from authorlab.core.corpus import Corpus
from authorlab.encoders.ngrams import NgramEncoder
from authorlab.serialization.records import storable
from authorlab.tasks.ranking import unit_rows
from stylometry.unsupervised_features import build_ngram_encoder, build_text_corpus

# A paragraph's density of each class of character, and of each habit, is a feature.
STYLE_PATTERNS = (
    r"\pL", r"\p{Lu}", r"\p{Lu}{2,}", r"\pN", r"\pL{9,}", r" ", r"  ", r"[.!?] ", r"[.!?] \p{Ll}", r"^\p{Ll}", r"\.$",
    r"[\pL\pN]$", r"[^\x00-\x7f]", r",", r";", r":", r"!", r"\?", r"\.\.|…", r"\(", r"'", r"[‘’]", r'"', r"[“”«»„]",
    r"\pL-\pL", r" - |--", r"[–—]", r"/", r"[&%$€£]", r"[*_\[]",
)  # fmt: skip


@dataclass(frozen=True)
class FeatureConfig:
    """The sizes of the views of a paragraph.

    Attributes:
        words: The maximum order of word n-grams.
        characters: The maximum order of character n-grams.
        shapes: The maximum order of word-shape n-grams.
        min_documents: The minimum number of training paragraphs that contain an n-gram.
        topic_count: The dimensions of the latent semantic view.
        input_topic_count: The number of its leading dimensions that are features themselves.
    """

    words: PositiveInt = 1
    characters: PositiveInt = 4
    shapes: PositiveInt = 4
    min_documents: PositiveInt = 2
    topic_count: PositiveInt = 100
    input_topic_count: NonNegativeInt = 10

    def build_encoders(self, layout: bool) -> list[NgramEncoder]:
        """Return an unfitted encoder for each kind of n-gram, words first."""
        orders = {"words": self.words, "characters": self.characters, "shapes": self.shapes}
        return [build_ngram_encoder(kind, order, self.min_documents, "tfidf", layout) for kind, order in orders.items()]


@storable("stylometry.BoundaryFeaturizer")
@dataclass
class BoundaryFeaturizer:
    """The vocabularies from which boundary features are computed.

    Attributes:
        keys: For each kind of n-gram, the hashes of its vocabulary.
        idf: For each kind, the weight of each n-gram.
        topics: The latent semantic basis, (word n-grams, topics).
    """

    keys: list[np.ndarray]
    idf: list[np.ndarray]
    topics: np.ndarray

    @classmethod
    def fit(
        cls, documents: list[list[str]], paragraphs: Corpus, config: FeatureConfig, layout: bool, seed: int
    ) -> Self:
        """Learn the vocabularies from the `paragraphs` of `documents`, and the topics from whole documents."""
        encoders = config.build_encoders(layout)
        for encoder in encoders:
            encoder.fit(encoder.prepare(paragraphs, "cpu"), paragraphs)
        words = encoders[0].transform(encoders[0].prepare(paragraphs, "cpu"), paragraphs)
        offsets = np.cumsum([0, *map(len, documents)])
        pooling = csr_array((np.ones(len(paragraphs), np.float32), np.arange(len(paragraphs)), offsets))
        document_words = (pooling @ words).sqrt()
        topic_count = min(config.topic_count, *document_words.shape)
        _, _, topics = randomized_svd(document_words, topic_count, n_iter=3, random_state=seed)
        return cls([encoder.keys_[0] for encoder in encoders], [encoder.idf_ for encoder in encoders], topics.T)

    def transform(
        self, documents: list[list[str]], paragraphs: Corpus, config: FeatureConfig, layout: bool
    ) -> np.ndarray:
        """Return a row per boundary of `documents`, each of which has two or more of `paragraphs`."""
        views = []
        for encoder, keys, idf in zip(config.build_encoders(layout), self.keys, self.idf):
            encoder.keys_ = [keys]
            encoder.idf_ = idf
            views.append(encoder.transform(encoder.prepare(paragraphs, "cpu"), paragraphs).tocsr())
        topics = views[0] @ self.topics
        views.append(unit_rows(topics[:, 1:]))  # the first direction is the mean text
        sizes = np.array([len(document) for document in documents])
        offsets = np.append(0, sizes.cumsum())
        left = np.delete(np.arange(len(paragraphs)), offsets[1:] - 1)
        document_indices = np.repeat(np.arange(len(documents)), sizes)
        columns = [_compare_in_context(view, left, document_indices) for view in views]
        styles = _measure_styles(paragraphs.rows["text"])
        document_styles = (np.add.reduceat(styles, offsets[:-1]) / sizes[:, None])[document_indices[left]]
        position = left - offsets[document_indices[left]]
        size = sizes[document_indices[left]]
        columns += [styles[left], styles[left + 1], np.abs(styles[left] - styles[left + 1]), document_styles]
        leading_topics = views[-1][:, : config.input_topic_count]
        columns += [leading_topics[left] + leading_topics[left + 1], leading_topics[left] * leading_topics[left + 1]]
        columns += [np.column_stack([np.log(size), size == 2, position == 0, position == size - 2])]
        return np.hstack(columns, dtype=np.float32)


def build_paragraph_corpus(documents: list[list[str]]) -> Corpus:
    """Return a corpus with a row per paragraph of `documents`."""
    return build_text_corpus(list(chain.from_iterable(documents)))


def _compare_in_context(vectors: csr_array | np.ndarray, left: np.ndarray, document_indices: np.ndarray) -> np.ndarray:
    """Return the cosine across each boundary, and the cosines around it that show whether it is low for its document.

    Args:
        vectors: The unit vector of each paragraph.
        left: The index of the paragraph before each boundary.
        document_indices: The document of each paragraph.
    """

    def compute_lagged_cosines(lag: int) -> np.ndarray:
        """Return each paragraph's cosine with the one `lag` later, NaN across documents, and two trailing NaNs."""
        cosines = np.full(len(document_indices) + 2, np.nan)
        rows = np.flatnonzero(document_indices[:-lag] == document_indices[lag:])
        cosines[rows] = (vectors[:-lag] * vectors[lag:]).sum(axis=1)[rows]
        return np.sign(cosines) * np.sqrt(np.abs(cosines))

    adjacent, skipping_one, skipping_two = map(compute_lagged_cosines, (1, 2, 3))
    by_document = pd.Series(adjacent[left]).groupby(document_indices[left])
    context = [
        adjacent[left - 1],
        adjacent[left + 1],
        skipping_one[left - 1],
        skipping_one[left],
        skipping_two[left - 1],
    ]
    context += [by_document.transform(statistic).to_numpy() for statistic in ("mean", "min", "max")]
    return np.column_stack([adjacent[left], np.nan_to_num(np.column_stack(context) - adjacent[left, None])])


def _measure_styles(paragraphs: pd.Series) -> np.ndarray:
    """Return each paragraph's log length, and the fourth root of its density of each of `STYLE_PATTERNS`."""
    lengths = paragraphs.str.len().to_numpy(float).clip(1)
    counts = np.column_stack([paragraphs.str.count(pattern).to_numpy(float) for pattern in STYLE_PATTERNS])
    return np.column_stack([np.log(lengths), (counts / lengths[:, None]) ** 0.25])
