"""The capabilities through which tasks and commands use a model.

A model declares a capability by inheriting its protocol. A plug-in may instead list the method's name under `provides`
in its YAML file. Where one fit serves several scoring methods, a capability returns a dict of results by method name,
with the primary method first.
"""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import pandas as pd

from authorlab.config.instantiation import import_target
from authorlab.core.clusters import Clustering
from authorlab.core.corpus import Corpus
from authorlab.core.topics import Topics
from authorlab.core.trajectories import Trajectories

type ByMethod[Result] = Result | Mapping[str, Result]


class AuthorVectors(Protocol):
    """Embeds the training authors."""

    @abstractmethod
    def author_vectors(self) -> ByMethod[np.ndarray]:
        """Return the embeddings, of shape (authors, dimensions), in the order of `authors_`."""


class AuthorScores(Protocol):
    """Ranks the training authors for a text."""

    @abstractmethod
    def author_scores(self, data: Corpus) -> ByMethod[np.ndarray]:
        """Return scores of shape (rows of `data`, `authors_`). A higher score is a more probable author."""


class Affinities(Protocol):
    """Scores how well a text matches an author, for reviewer matching."""

    @abstractmethod
    def affinities(self, data: Corpus) -> ByMethod[np.ndarray]:
        """Return scores of shape (rows of `data`, `authors_`) that, unlike `author_scores`, compare across rows."""


class AuthorProbabilities(Protocol):
    """Gives a posterior distribution over the training authors."""

    @abstractmethod
    def author_probabilities(self, data: Corpus) -> ByMethod[np.ndarray]:
        """Return probabilities of shape (rows of `data`, `authors_`). Each row sums to one."""


class OutsiderProbability(Protocol):
    """Supports open-set attribution."""

    @abstractmethod
    def outsider_probability(self, data: Corpus) -> ByMethod[np.ndarray]:
        """Return, for each row of `data`, the probability that its author is none of `authors_`."""


class Evidence(Protocol):
    """Explains an attribution with words."""

    @abstractmethod
    def evidence(self, data: Corpus, authors: np.ndarray, count: int) -> ByMethod[list[list[str]]]:
        """Return, for each row of `data`, up to `count` words that most support its author's index in `authors`."""


class FeatureEvidence(Protocol):
    """Decomposes the log-odds of one author over another into the contributions of features."""

    @abstractmethod
    def feature_evidence(
        self, data: Corpus, first: int, second: int, known: Corpus | None, count: int
    ) -> ByMethod[pd.DataFrame]:
        """Return the features that separate two authors in each text.

        Args:
            data: The texts to explain.
            first: The index of the predicted author.
            second: The index of the runner-up.
            known: The two authors' training texts, if they are available.
            count: The maximum number of features per text in each direction.

        Returns:
            The columns `text`, a position in `data`; `kind`; `feature`; `weight`, positive toward `first`; and
            `rate_in_text`, `rate_in_author` and `rate_in_runner_up`, per thousand tokens. A row with an empty `feature`
            holds a kind's total weight, and those totals sum to the log-odds.
        """


class WordSupport(Protocol):
    """Checks the words of `Evidence` against `FeatureEvidence`, so that no listed word has `side=against`."""

    @abstractmethod
    def word_support(self, data: Corpus, author_pairs: np.ndarray, words: list[list[str]]) -> ByMethod[np.ndarray]:
        """Return one value per word of the flattened `words`, which is negative if it may favour the runner-up.

        `author_pairs` has shape (rows, 2), and holds the index of the predicted author and of the runner-up.
        """


class MemberScores(Protocol):
    """Exposes the members of an ensemble."""

    @abstractmethod
    def member_scores(self, data: Corpus) -> ByMethod[np.ndarray]:
        """Return each member's `author_scores` for `data`, by the member's name."""


class TextDistances(Protocol):
    """Measures the stylistic distance between texts."""

    @abstractmethod
    def text_distances(self, data: Corpus, share: float = 1.0) -> ByMethod[np.ndarray]:
        """Return distances of shape (rows, rows) within `data`. `share` scales the number of words compared."""


class WordFrequencies(Protocol):
    """Counts the most frequent words of the training texts."""

    @abstractmethod
    def word_frequencies(self, data: Corpus) -> ByMethod[pd.DataFrame]:
        """Return relative frequencies, with a row per row of `data` and a column per word, the most frequent first."""


class AuthorClusters(Protocol):
    """Groups texts by author, without candidates."""

    @abstractmethod
    def author_clusters(self, data: Corpus) -> ByMethod[Clustering]:
        """Return the clustering of the rows of `data`."""


class StyleChanges(Protocol):
    """Finds where the author changes within a document."""

    @abstractmethod
    def style_changes(self, documents: list[list[str]]) -> ByMethod[pd.DataFrame]:
        """Return `probability` and the Boolean `change`, for each boundary between the paragraphs of `documents`."""


class LikelihoodRatios(Protocol):
    """Verifies a claimed author."""

    @abstractmethod
    def likelihood_ratios(self, data: Corpus, known: Corpus) -> ByMethod[np.ndarray]:
        """Return each row's log₁₀ likelihood ratio for its claimed author, whose texts are in `known`."""


class RatioIntervals(Protocol):
    """Qualifies the ratios of `LikelihoodRatios`."""

    @abstractmethod
    def ratio_intervals(self, data: Corpus, known: Corpus) -> ByMethod[pd.DataFrame]:
        """Return each row's `log10_lr`, its `log10_lr_low` and `log10_lr_high`, and a `note` on what limits it."""


class RatioReference(Protocol):
    """Describes the population that likelihood ratios were calibrated on."""

    @abstractmethod
    def ratio_reference(self) -> ByMethod[tuple[pd.DataFrame, pd.DataFrame]]:
        """Return the reference's `author`, `chunks` and `tokens`, and its trials' `kind` and `log10_lr`."""


class AuthorTrajectories(Protocol):
    """Represents each author as a Gaussian per period."""

    @abstractmethod
    def trajectories(self, data: Corpus | None = None) -> ByMethod[Trajectories]:
        """Return the trajectories of the authors in `data`, or by default of the training authors."""


class TopicWords(Protocol):
    """Has topics, as distributions over words."""

    @abstractmethod
    def topics(self) -> ByMethod[Topics]:
        """Return each topic's word distribution, and each author's topic distribution."""


class DocumentTopics(Protocol):
    """Infers the topic mixture of a text."""

    @abstractmethod
    def document_topics(self, data: Corpus) -> ByMethod[np.ndarray]:
        """Return topic proportions of shape (rows of `data`, topics). Each row sums to one."""


class Ratings(Protocol):
    """Predicts a user's rating of an item."""

    @abstractmethod
    def ratings(self, data: Corpus, history: Corpus | None = None) -> ByMethod[pd.DataFrame]:
        """Return `predicted`, `basis`, and optionally `low` and `high`, per row. `history` adds observed ratings."""


class TopItems(Protocol):
    """Recommends training items."""

    @abstractmethod
    def top_items(self, data: Corpus, count: int, history: Corpus | None = None) -> ByMethod[pd.DataFrame]:
        """Return up to `count` rows of `author`, `rank` and `item` per user in `data`. `history` adds interactions."""


class TopItemsAmong(Protocol):
    """Recommends from a given set of items, which may be new."""

    @abstractmethod
    def top_items_among(
        self, data: Corpus, count: int, items: pd.Series, history: Corpus | None = None
    ) -> ByMethod[pd.DataFrame]:
        """Return lists as `top_items` does, but only of `items`, which holds each item's text by its name."""


class ItemVectors(Protocol):
    """Embeds the training items."""

    @abstractmethod
    def item_vectors(self) -> ByMethod[pd.DataFrame]:
        """Return a row per item: `item`, optionally `title`, its number of `users`, and `vector_0` onward."""


class Reasons(Protocol):
    """Explains recommendations."""

    @abstractmethod
    def reasons(
        self, data: Corpus, lists: pd.DataFrame, items: pd.Series | None = None, history: Corpus | None = None
    ) -> ByMethod[pd.DataFrame]:
        """Return columns that explain each row of `lists`, the recommendations for the same other arguments."""


class Polarities(Protocol):
    """Infers the rating that a review's author gave."""

    @abstractmethod
    def polarities(self, data: Corpus) -> ByMethod[pd.DataFrame]:
        """Return the `predicted` rating of each row's text, and its `basis`."""


# Each protocol above, by the name of its one method.
CAPABILITIES: dict[str, type] = {
    method_name: protocol
    for protocol in list(globals().values())
    if isinstance(protocol, type) and Protocol in protocol.__bases__
    for method_name in protocol.__abstractmethods__  # type: ignore[attr-defined]
}


def get_capability_name(capability: type | str) -> str:
    """Return the method name of the protocol `capability`. A name is returned unchanged."""
    if isinstance(capability, str):
        return capability
    return next(name for name, protocol in CAPABILITIES.items() if protocol is capability)


def list_capabilities(config: Mapping[str, Any]) -> list[str]:
    """Return the capability names of a model's `config`: those that its class inherits, then its `provides` list."""
    target = import_target(config["_target_"])
    inherited = [
        name for name, protocol in CAPABILITIES.items() if isinstance(target, type) and protocol in target.__mro__
    ]
    return list(dict.fromkeys([*inherited, *(config.get("provides") or [])]))
