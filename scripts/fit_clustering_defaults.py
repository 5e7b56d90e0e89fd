"""Fit the default weights of `model=author_clustering`, and test them with each corpus left out.

Usage: python scripts/fit_clustering_defaults.py DATA_DIRECTORY
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import yaml
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.special import expit

from authorlab.config.catalog import load_option
from authorlab.datasets.load import load_corpus
from authorlab.metrics.clustering import compute_bcubed
from authorlab.numerics.logistic import fit_logistic_weights
from authorlab.runs.planning import plan_jobs
from stylometry.clustering.features import PAIR_FEATURES, PROBLEM_FEATURES, FeatureConfig, compute_features
from stylometry.unsupervised_features import build_text_corpus

DATASET_BY_PATH = {"blog": "blog", "imdb62": "imdb62", "guardian.csv": "table", "oz/reference": "folder"}
PROBLEMS_PER_CORPUS = 80  # half have a single author
TEXT_LENGTHS = (500, 6000, 30000)  # characters to which a problem's texts are truncated
MAX_TEXTS_PER_AUTHOR = (4, 8, 20)


class Problem(NamedTuple):
    """The authors and the features of a sampled problem."""

    corpus_name: str
    authors: np.ndarray
    pair_features: np.ndarray
    problem_features: np.ndarray

    @property
    def is_same(self) -> np.ndarray:
        """Whether each pair shares an author."""
        first, second = np.triu_indices(len(self.authors), 1)
        return self.authors[first] == self.authors[second]


def sample_problems(directory: Path, rng: np.random.Generator) -> Iterator[Problem]:
    """Yield problems of 1 to 12 authors from each corpus under `directory`."""
    for path, dataset in DATASET_BY_PATH.items():
        (job,) = plan_jobs([f"dataset={dataset}", f"dataset.path={directory / path}"], evaluates=False)
        corpus = load_corpus(job.config["dataset"])
        corpus = corpus.take(corpus.rows["text"].str.len().to_numpy() > 300)
        authors = corpus.first_authors
        for index in range(PROBLEMS_PER_CORPUS):
            author_count = 1 if index % 2 else rng.integers(2, 13)
            max_count = rng.choice(MAX_TEXTS_PER_AUTHOR)
            rows = []
            for author in rng.choice(np.flatnonzero(np.bincount(authors) > 2), author_count):
                text_count = rng.integers(2, max_count + 1)
                rows += list(rng.permutation(np.flatnonzero(authors == author))[:text_count])
            rows = list(dict.fromkeys(rows))
            texts = corpus.rows["text"].iloc[rows].str[: rng.choice(TEXT_LENGTHS, p=(0.2, 0.4, 0.4))]
            features = compute_features(build_text_corpus(texts.tolist()), FeatureConfig(), layout=False)
            yield Problem(path, authors[rows], *features)


def fit_weights(problems: list[Problem]) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights of the pair model, fitted to problems of several authors, and of the single-author model."""
    is_single = np.array([problem.is_same.all() for problem in problems])
    mixed = [problem for problem in problems if not problem.is_same.all()]
    pair_weights = fit_logistic_weights(
        np.vstack([problem.pair_features for problem in mixed]),
        np.concatenate([problem.is_same for problem in mixed]),
        np.concatenate([np.full(len(problem.is_same), len(problem.is_same) ** -0.5) for problem in mixed]),
        np.zeros(len(PAIR_FEATURES)),
        3.0,
    )
    features = np.vstack([problem.problem_features for problem in problems])
    prior_mean = np.zeros(len(PROBLEM_FEATURES))
    return pair_weights, fit_logistic_weights(features, is_single, np.ones(len(problems)), prior_mean, 0.01)


def main() -> None:
    """Print the held-out scores, and then the weights as YAML."""
    problems = list(sample_problems(Path(sys.argv[1]), np.random.default_rng(0)))
    defaults = load_option("model", "author_clustering")
    records = []
    for name in DATASET_BY_PATH:
        pair_weights, single_weights = fit_weights([problem for problem in problems if problem.corpus_name != name])
        for problem in (problem for problem in problems if problem.corpus_name == name):
            is_merged = expit(problem.problem_features @ single_weights) > defaults["single_author_threshold"]
            tree = linkage(expit(-problem.pair_features @ pair_weights), "average")
            clusters = fcluster(tree, 1 if is_merged else 1 - defaults["threshold"], "distance")
            records.append(
                (problem.is_same.all(), name, clusters.max() == 1, compute_bcubed(problem.authors, clusters)[0])
            )
    table = pd.DataFrame(records, columns=["single_author", "corpus", "one_cluster", "bcubed_f1"])
    print(table.groupby(["single_author", "corpus"]).mean().round(3))
    for names, weights in zip((PAIR_FEATURES, PROBLEM_FEATURES), fit_weights(problems)):
        print(yaml.dump(dict(zip(names, weights.round(2).tolist())), sort_keys=False))


if __name__ == "__main__":
    main()
