"""Average-linkage clustering of same-author probabilities."""

from dataclasses import dataclass, field
from typing import Annotated, override

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.special import expit
lazy from scipy.cluster.hierarchy import fcluster, linkage

from authorlab.core.capabilities import AuthorClusters
from authorlab.core.clusters import Clustering
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from authorlab.encoders.tokens import tokenize_corpus
from authorlab.metrics.clustering import compute_bcubed
from authorlab.numerics.logistic import fit_logistic_weights
from authorlab.splits.problems import get_problem_rows
from authorlab.utils.errors import UserError
from stylometry.chunks import get_layout
from stylometry.clustering.features import PAIR_FEATURES, PROBLEM_FEATURES, FeatureConfig, compute_features

type Probability = Annotated[float, Field(ge=0, le=1)]


@dataclass
class AuthorClustering(Model, AuthorClusters):
    """Clusters texts by average linkage on 1 − σ(w·x), for the features x of each pair.

    Those features are relative to the problem's other texts, so they cannot show that all are by one author. A second
    logistic model, σ(v·u) on the features u of the whole problem, decides that. Labelled problems, which a `problem`
    column delimits, update w and v under a Gaussian prior centred on their defaults.

    Attributes:
        author_count: The number of clusters, or None to estimate it.
        threshold: The mean same-author probability down to which two clusters are merged.
        threshold_factors: The multiples of `threshold` that are compared by BCubed F1 on labelled problems.
        single_author_threshold: The probability of a single author above which all texts form one cluster.
        pair_weights: The default of w, by feature name.
        single_author_weights: The default of v, by feature name.
        prior_precision: The precision of the prior on w and v.
        max_text_count: The maximum number of texts in a problem. Memory grows with its square.
        features: The sizes of the features.
        threshold_: The selected threshold.
        pair_weights_: The fitted w.
        single_author_weights_: The fitted v.
    """

    author_count: PositiveInt | None
    threshold: Probability
    threshold_factors: Annotated[list[PositiveFloat], Field(min_length=1)]
    single_author_threshold: Probability
    pair_weights: dict[str, float]
    single_author_weights: dict[str, float]
    prior_precision: PositiveFloat
    max_text_count: PositiveInt
    features: FeatureConfig
    threshold_: float = field(init=False)
    pair_weights_: np.ndarray = field(init=False)
    single_author_weights_: np.ndarray = field(init=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        self.threshold_ = self.threshold
        self.pair_weights_ = np.array([self.pair_weights[name] for name in PAIR_FEATURES])
        self.single_author_weights_ = np.array([self.single_author_weights[name] for name in PROBLEM_FEATURES])
        if "problem" not in data.rows:
            return
        labelled = data.take((data.first_authors >= 0) & self._find_texts_with_tokens(data))
        problems = [labelled.take(rows) for rows in get_problem_rows(labelled).values() if len(rows) > 1]
        if not problems:
            return
        pair_features, problem_features = zip(*map(self._compute_features, problems))
        is_same = [_find_same_author_pairs(problem) for problem in problems]
        # A problem's pairs are dependent, so its weight grows only with its number of texts.
        pair_weights = np.concatenate([np.full(len(labels), len(labels) ** -0.5) for labels in is_same])
        self.pair_weights_ = fit_logistic_weights(
            np.vstack(pair_features), np.concatenate(is_same), pair_weights, self.pair_weights_, self.prior_precision
        )
        self.threshold_ = self._select_threshold(problems, list(map(self._build_tree, pair_features)))
        is_single = np.array([labels.all() for labels in is_same])
        self.single_author_weights_ = fit_logistic_weights(
            np.vstack(problem_features),
            is_single,
            np.ones(len(problems)),
            self.single_author_weights_,
            self.prior_precision,
        )

    @override
    def author_clusters(self, data: Corpus) -> Clustering:
        has_tokens = self._find_texts_with_tokens(data)
        labels = has_tokens.astype(int)
        if self.author_count and 0 < has_tokens.sum() < self.author_count:
            raise UserError(f"model.author_count={self.author_count} exceeds the {has_tokens.sum()} texts with words")
        if has_tokens.sum() < 2:
            return Clustering(labels, np.empty((0, 4)), 1.0)
        pair_features, problem_features = self._compute_features(data.take(has_tokens))
        tree = self._build_tree(pair_features)
        if self.author_count:
            merge_count = len(tree) + 1 - self.author_count
            cut_height = float(np.r_[0, tree[:, 2], 1][merge_count : merge_count + 2].mean())
        elif expit(problem_features @ self.single_author_weights_) > self.single_author_threshold:
            cut_height = 1.0
        else:
            cut_height = 1 - self.threshold_
        labels[has_tokens] = pd.factorize(fcluster(tree, cut_height, "distance"))[0] + 1
        return Clustering(labels, tree, cut_height)

    def _build_tree(self, pair_features: np.ndarray) -> np.ndarray:
        return linkage(expit(-pair_features @ self.pair_weights_), "average")

    def _select_threshold(self, problems: list[Corpus], trees: list[np.ndarray]) -> float:
        """Return the candidate with the best BCubed F1 on `problems`. Ties go to the one nearest to `threshold`."""

        def sum_scores(threshold: float) -> float:
            clusterings = (fcluster(tree, 1 - threshold, "distance") for tree in trees)
            pairs = zip(problems, clusterings)
            return sum(compute_bcubed(problem.first_authors, clusters)[0] for problem, clusters in pairs)

        factors = sorted(self.threshold_factors, key=lambda factor: abs(factor - 1))
        return max((factor * self.threshold for factor in factors), key=sum_scores)

    def _find_texts_with_tokens(self, data: Corpus) -> np.ndarray:
        return np.diff(tokenize_corpus(data, get_layout(self.encoder, default=False)).starts) > 0

    def _compute_features(self, problem: Corpus) -> tuple[np.ndarray, np.ndarray]:
        if len(problem) > self.max_text_count:
            raise UserError(
                f"{len(problem):,} texts exceed model.max_text_count={self.max_text_count}; "
                f"raise it if there are {len(problem) ** 2 * 150 / 1e9:.1f} GB of memory for their pairs"
            )
        return compute_features(problem, self.features, get_layout(self.encoder, default=False))


def _find_same_author_pairs(problem: Corpus) -> np.ndarray:
    first, second = np.triu_indices(len(problem), 1)
    return problem.first_authors[first] == problem.first_authors[second]
