"""The base classes of attributors that are linear in sparse features."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, override

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat
from scipy.sparse import csr_array

from authorlab.core.capabilities import Evidence, FeatureEvidence, WordSupport
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.encoder import Encoder
from authorlab.encoders.ngrams import NgramEncoder
from authorlab.numerics.jit import njit
from authorlab.numerics.linear_scorer import LinearScorer
from authorlab.numerics.streaming import SparseRows
from authorlab.numerics.topk import select_top_words
from authorlab.serialization.records import storable
from authorlab.utils.errors import UserError
from stylometry.attribution.base import Attributor
from stylometry.attribution.calibration import Calibration, HeldOutScores
from stylometry.attribution.evidence import decompose_margin, merge_evidence
from stylometry.attribution.held_out import collect_held_out_scores, find_single_fit_fold, iter_calibration_folds
from stylometry.attribution.word_support import compute_author_word_means, compute_word_support, encode_words
from stylometry.chunks import average_pools, average_sparse_pools, build_text_pooling

TOKEN_PATTERN = re.compile(
    r"<NAME/>|[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+(?:['’-]\w+)*|[^\w\s]"
)

type Grid = Annotated[list[PositiveFloat], Field(min_length=1)]

storable("authorlab.LinearScorer")(LinearScorer)


@dataclass
class LinearAttributor(Attributor, Evidence):
    """score(text, author) = w·x + b, with a regularisation constant chosen on the texts that also calibrate it.

    Attributes:
        regularization_: The chosen constant.
        scorer_: The weights and the intercepts.
    """

    regularization_: float = field(init=False)
    scorer_: LinearScorer = field(init=False)

    @abstractmethod
    def get_grid(self) -> Sequence[float]:
        """Return the candidates for the regularisation constant."""

    @abstractmethod
    def fit_scorer(self, data: Corpus, regularization: float, seed: int) -> LinearScorer:
        """Fit the weights to the encoded `data` under one regularisation constant."""

    def get_inputs(self, data: Corpus) -> SparseRows:
        """Return x for the encoded `data`, (texts, features)."""
        return data.features

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        data = self.select_training_texts(data)
        seed = int(context.rng().integers(2**63))
        needs_calibration = context.wanted is None or "author_probabilities" in context.wanted
        held_out: dict[float, list[HeldOutScores]] = {candidate: [] for candidate in self.get_grid()}
        single_fold = None
        if needs_calibration and len(held_out) == 1:
            single_fold = find_single_fit_fold(data, context.splitter, self.calibration)
        if needs_calibration or len(held_out) > 1:
            for fold in (
                [single_fold] if single_fold else iter_calibration_folds(data, context.splitter, self.calibration)
            ):
                for candidate, folds in held_out.items():
                    self.scorer_ = self.fit_scorer(fold.train, candidate, seed)
                    scores = self.scorer_.compute_scores(self.get_inputs(fold.test))
                    folds.append(collect_held_out_scores(data, fold, [scores], self.uses_layout))
        self.regularization_ = max(held_out, key=lambda key: sum(fold.correct_count for fold in held_out[key]))
        if needs_calibration:
            self.calibrate(data, held_out[self.regularization_], np.ones(1))
        else:
            self.calibration_ = Calibration.from_weights(np.ones(1))
            self.outlier_detector_ = self.margin_model_ = None
        if not single_fold:
            self.scorer_ = self.fit_scorer(data, self.regularization_, seed)

    @override
    def compute_member_scores(self, data: Corpus) -> np.ndarray:
        return self.scorer_.compute_scores(self.get_inputs(data))[..., None]

    @override
    def evidence(self, data: Corpus, authors: np.ndarray, count: int) -> list[list[str]]:
        word_lists = [list(dict.fromkeys(TOKEN_PATTERN.findall(text))) for text in data.rows["text"].tolist()]
        word_ids, vocabulary = pd.factorize(pd.Series([word for words in word_lists for word in words], dtype=str))
        if not len(vocabulary):
            return word_lists
        word_features = self.get_inputs(encode_words(self.encoder, vocabulary)).tocsr()
        inputs = self.get_inputs(data).tocsr()
        word_offsets = np.cumsum([0, *map(len, word_lists)])
        word_weights = _split_contributions(
            (inputs.indptr, inputs.indices, self.scorer_.compute_contributions(inputs, authors)),
            (word_offsets, word_ids),
            (word_features.indptr, word_features.indices),
            word_features.shape[1],
        )
        return select_top_words(vocabulary.to_numpy()[word_ids], word_weights, word_offsets, count)


@dataclass
class NgramAttributor(LinearAttributor, FeatureEvidence, WordSupport):
    """A linear attributor on the features of an `NgramEncoder`, which can be decoded as evidence.

    Attributes:
        author_means_: The authors' mean inputs in the frequent word columns, or None under another encoder.
    """

    author_means_: csr_array | None = field(init=False)

    @property
    def ngram_encoder(self) -> NgramEncoder:
        """The encoder, checked to be an `NgramEncoder`."""
        if not isinstance(self.encoder, NgramEncoder):
            raise UserError(f"{type(self).__name__} needs n-gram features here; use encoder=style or encoder=ngrams")
        return self.encoder

    def get_streaming_author_count(self) -> int:
        """Return the number of authors from which `fit_scorer` never holds all rows of the features at once."""
        return 0

    @override
    def adapt_encoder(self, encoder: Encoder) -> Encoder:
        if isinstance(encoder, NgramEncoder):
            encoder.streaming_author_count = self.get_streaming_author_count()
        return encoder

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        super().fit(data, context)
        self.author_means_ = None
        if isinstance(self.encoder, NgramEncoder):
            self.author_means_ = compute_author_word_means(self.encoder, self.get_inputs(data), data.authorship)

    @override
    def word_support(self, data: Corpus, author_pairs: np.ndarray, words: list[list[str]]) -> np.ndarray:
        if self.author_means_ is None:
            return np.zeros(sum(map(len, words)))
        inputs = self.get_inputs(data).tocsr()
        if len(data) > len(words):  # an ensemble passes chunks
            inputs = average_sparse_pools(build_text_pooling(data), inputs)
        weights = self.scorer_.weights
        return compute_word_support(self.ngram_encoder, weights, self.author_means_, inputs, author_pairs, words)

    @override
    def feature_evidence(self, data: Corpus, first: int, second: int, known: Corpus | None, count: int) -> pd.DataFrame:
        author_texts = [known.by([self.authors_[author]]) for author in (first, second)] if known else []
        known_inputs = [(texts, self.get_inputs(texts).tocsr()) for texts in author_texts]
        weights = self.scorer_.weights[:, [first, second]] @ np.array([1.0, -1.0])
        intercept = self.scorer_.intercept[first] - self.scorer_.intercept[second]
        intercept += self.calibration_.get_offset_difference(first, second) / self.calibration_.weights[0]
        table = decompose_margin(
            self.ngram_encoder, data, self.get_inputs(data).tocsr(), weights, intercept, known_inputs, count
        )
        scales = average_pools(
            build_text_pooling(data), self.score_texts(data).compute_log_odds_per_score(first, second)
        )
        return merge_evidence([table], scales * self.calibration_.weights, count)


@njit(nogil=True)
def _split_contributions(
    contribution_matrix: tuple[np.ndarray, np.ndarray, np.ndarray],
    text_words: tuple[np.ndarray, np.ndarray],
    word_features: tuple[np.ndarray, np.ndarray],
    feature_count: int,
) -> np.ndarray:
    """Split each feature's contribution equally among the text's words that have it. The tuples are CSR arrays."""
    indptr, features, contributions = contribution_matrix
    word_offsets, word_ids = text_words
    feature_offsets, feature_ids = word_features
    feature_contributions = np.zeros(feature_count, np.float32)
    word_counts = np.zeros(feature_count, np.int32)
    word_weights = np.zeros(len(word_ids))
    for text in range(len(indptr) - 1):
        entries = slice(indptr[text], indptr[text + 1])
        positions = range(word_offsets[text], word_offsets[text + 1])
        feature_contributions[features[entries]] = contributions[entries]
        word_counts[features[entries]] = 0
        for position in positions:
            for feature in feature_ids[feature_offsets[word_ids[position]] : feature_offsets[word_ids[position] + 1]]:
                word_counts[feature] += 1
        for position in positions:
            for feature in feature_ids[feature_offsets[word_ids[position]] : feature_offsets[word_ids[position] + 1]]:
                word_weights[position] += feature_contributions[feature] / word_counts[feature]
        feature_contributions[features[entries]] = 0
    return word_weights
