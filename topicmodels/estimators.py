"""The topic models as scikit-learn estimators on a document-term matrix."""

from dataclasses import dataclass
from typing import Any, Self, override

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.base import ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from authorlab.core.capabilities import AuthorScores, DocumentTopics
from authorlab.core.corpus import Corpus
from authorlab.encoders.tokenizer import Tokens
from authorlab.estimator import (
    Estimator,
    build_array_corpus,
    convert_tensor,
    to_names,
    validate_integers,
    validate_vector,
)
from authorlab.utils.errors import UserError
from topicmodels.gibbs.dirichlet import estimate_distributions


@dataclass(kw_only=True, repr=False, eq=False)
class TopicEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """A topic model of word counts, fitted by collapsed Gibbs sampling.

    Topics differ between chains, so the attributes and `transform` use the first chain's last sample.

    Attributes:
        beta: The symmetric Dirichlet prior β on a topic's words.
        burn_in: The number of sweeps before the first sample, or None to run until convergence.
        spacing: The number of sweeps between samples.
        learn_priors: Whether an asymmetric α is learned during the burn-in.
        components_: φ, each topic's distribution over words, of shape (topics, words).
        alpha_: α, the Dirichlet prior of each topic, of shape (topics,).
    """

    beta: float = 0.01
    burn_in: int | None = None
    spacing: int = 25
    learn_priors: bool = False

    def transform(self, X: Any) -> np.ndarray:
        """Infer the topic distributions of the counts `X`, of shape (documents, words), as (documents, topics)."""
        documents = self._build_query(X)
        return self.pipeline_.call_encoded(DocumentTopics.document_topics, documents)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _fit_tokens(self, tokens: Tokens, authors: np.ndarray) -> Any:
        """Set the attributes of this class, and return the fitted model."""
        if not len(tokens.ids):
            raise UserError("X has no positive count")
        model = self._fit_pipeline(build_array_corpus(len(tokens), authors, tokens))
        self.components_ = model.estimate_components()
        self.alpha_ = model.samples_[0].alpha
        return model

    def _build_tokens(self, X: Any, reset: bool, stopword_mask: Any = None) -> Tokens:
        """Validate the counts `X`, and expand each row to a sequence of tokens in column order."""
        matrix = validate_data(self, convert_tensor(X), accept_sparse="csr", reset=reset)
        check_non_negative(matrix, f"{type(self).__name__} as X")
        matrix = csr_array(matrix, copy=True)
        matrix.sum_duplicates()
        counts = validate_integers(matrix.data.astype(float), "the counts in X")
        word_count = matrix.shape[1]
        is_stopword = np.zeros(word_count, bool)
        if stopword_mask is not None:
            is_stopword = validate_vector(stopword_mask, "stopword_mask", word_count)
            if is_stopword.dtype != bool:
                raise UserError(f"stopword_mask must be Boolean, and has dtype {is_stopword.dtype}")
        word_indices = np.repeat(matrix.indices.astype(np.int32), counts)
        offsets = np.append(0, counts.cumsum())[matrix.indptr]
        return Tokens(pd.RangeIndex(word_count), is_stopword, word_indices, offsets)

    def _build_query(self, X: Any) -> Corpus:
        check_is_fitted(self)
        tokens = self._build_tokens(X, reset=False)
        return build_array_corpus(len(tokens), None, tokens)

    @override
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class LDA(TopicEstimator):
    """Latent Dirichlet Allocation (Blei et al., 2003): p(w | d) = Σₜ θ_dt φ_tw.

    Attributes:
        doc_topics: The number of topics.
        doc_alpha: Their symmetric Dirichlet prior α. With None it is min(0.1, 5 / topics).
        chains: The number of chains. They decide together when the burn-in ends.
        samples: The number of samples per chain.
        document_topics_: θ, each training document's distribution over topics, of shape (documents, topics).

    Examples:
        >>> from topicmodels import LDA
        >>> counts = [[9, 8, 0, 0], [7, 9, 0, 0], [0, 0, 9, 8], [0, 0, 7, 9]]
        >>> lda = LDA(doc_topics=2, burn_in=50).fit(counts)
        >>> lda.components_.shape
        (2, 4)
        >>> lda.transform([[5, 5, 0, 0]]).max().round(1).item()
        1.0
    """

    MODEL = "lda"

    doc_topics: int = 100
    doc_alpha: float | None = None
    chains: int | None = 4
    samples: int = 8

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to the counts `X`, of shape (documents, words). `y` is ignored."""
        tokens = self._build_tokens(X, reset=True)
        model = self._fit_tokens(tokens, np.zeros(len(tokens), int))
        self.document_topics_ = estimate_distributions(model.samples_[0].documents, self.alpha_)
        return self


class AuthorTopicEstimator(ClassifierMixin, TopicEstimator):
    """A topic model that attributes documents. Predictions average all samples of all chains.

    Attributes:
        classes_: The sorted distinct authors.
        author_topics_: θ⁽ᴬ⁾, each author's distribution over author topics, of shape (classes, author topics).
    """

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable author of each row of the counts `X`."""
        documents = self._build_query(X)
        scores = self.pipeline_.call_encoded(AuthorScores.author_scores, documents)
        return self.classes_[scores[:, self._author_indices].argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the posterior over authors of each row of the counts `X`, of shape (documents, classes)."""
        documents = self._build_query(X)
        probabilities = self.pipeline_.predict_probabilities(documents)
        if probabilities is None:
            raise UserError("predict_proba needs p as the first of options['methods']")
        return probabilities[:, self._author_indices]

    def _fit_authors(self, tokens: Tokens, authors: Any) -> Any:
        """Set the attributes of this class, and return the fitted model."""
        authors = validate_vector(authors, "authors", len(tokens))
        model = self._fit_tokens(tokens, authors)
        self.classes_ = np.unique(authors)
        self._author_indices = model.authors_.get_indexer(to_names(self.classes_))
        self.author_topics_ = model.author_topics_[self._author_indices]
        return model


@dataclass(kw_only=True, repr=False, eq=False)
class AuthorTopic(AuthorTopicEstimator):
    """The Author-Topic model (Rosen-Zvi et al., 2004): p(w | a) = Σₜ θ_at φ_tw.

    Attributes:
        author_topics: The number of topics, or a list from which the one with the most coherent topics is selected.
        author_alpha: Their symmetric Dirichlet prior α. With None it is min(0.1, 5 / topics).
        chains: The number of chains.
        samples: The number of samples per chain.

    Examples:
        >>> from topicmodels import AuthorTopic
        >>> counts = [[9, 8, 0, 0], [7, 9, 0, 0], [0, 0, 9, 8], [0, 0, 7, 9]]
        >>> model = AuthorTopic(author_topics=2, burn_in=50).fit(counts, ["ann", "ann", "bo", "bo"])
        >>> model.predict([[0, 0, 3, 4]]).tolist()
        ['bo']
    """

    MODEL = "at"

    author_topics: int | list[int] = 100
    author_alpha: float | None = None
    chains: int | None = 4
    samples: int = 8

    def fit(self, X: Any, authors: Any) -> Self:
        """Fit to the counts `X`, of shape (documents, words), and one label in `authors` per document."""
        self._fit_authors(self._build_tokens(X, reset=True), authors)
        return self


@dataclass(kw_only=True, repr=False, eq=False)
class DADT(AuthorTopicEstimator):
    """The Disjoint Author-Document Topic model (Seroussi, 2012): p(w | a, d) = π θ⁽ᴬ⁾·φ⁽ᴬ⁾ + (1 − π) θ⁽ᴰ⁾·φ⁽ᴰ⁾.

    In `components_` and `transform`, document topics precede author topics.

    Attributes:
        doc_topics: The number of document topics. With None it is 10, or 50 for a large corpus of few authors.
        author_topics: The number of author topics. With None it is 90, or 150 for such a corpus.
        doc_alpha: The symmetric Dirichlet prior α⁽ᴰ⁾. With None it is min(0.1, 5 / topics).
        author_alpha: α⁽ᴬ⁾, likewise.
        epsilon: ε, by which a stopword's β is higher in author topics and lower in document topics.
        doc_delta: δ⁽ᴰ⁾ of the Beta prior on π.
        author_delta: δ⁽ᴬ⁾ of that prior.
        eta: η, the pseudo-count of each author's documents.
        chains: The number of chains. With None it is 12, or 4 for a large corpus.
        samples: The number of samples per chain.
        document_components_: φ⁽ᴰ⁾, of shape (document topics, words).
        author_components_: φ⁽ᴬ⁾, of shape (author topics, words).
        author_prior_: χ, the corpus's distribution over authors, of shape (classes,).

    Examples:
        >>> from topicmodels import DADT
        >>> counts = [[9, 8, 0, 0], [7, 9, 0, 0], [0, 0, 9, 8], [0, 0, 7, 9]]
        >>> model = DADT(doc_topics=1, author_topics=4, burn_in=50).fit(counts, ["ann", "ann", "bo", "bo"])
        >>> model.predict([[0, 0, 3, 4]]).tolist()
        ['bo']
        >>> model.author_prior_.tolist()
        [0.5, 0.5]
    """

    MODEL = "dadt"

    doc_topics: int | None = None
    author_topics: int | None = None
    doc_alpha: float | None = None
    author_alpha: float | None = None
    epsilon: float = 0.009
    doc_delta: float = 1.222
    author_delta: float = 4.889
    eta: float = 1.0
    chains: int | None = None
    samples: int = 1

    def fit(self, X: Any, authors: Any, stopword_mask: Any = None) -> Self:
        """Fit the topics.

        Args:
            X: The counts, of shape (documents, words).
            authors: One label per document.
            stopword_mask: Whether each word is a stopword, to which `epsilon` applies. By default none is.

        Returns:
            This estimator.
        """
        model = self._fit_authors(self._build_tokens(X, reset=True, stopword_mask=stopword_mask), authors)
        self.document_components_, self.author_components_ = np.split(self.components_, [model.priors_.doc_topics])
        weights = model.eta + model.text_counts_[self._author_indices]
        self.author_prior_ = weights / weights.sum()
        return self

    def estimate_author_shares(self, X: Any) -> np.ndarray:
        """Infer π, the fraction of words from author topics, for each row of the counts `X`."""
        return self.transform(X)[:, len(self.document_components_) :].sum(axis=1)
