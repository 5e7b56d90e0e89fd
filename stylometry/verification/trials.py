"""Draw the trials on which the verifier is calibrated."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus
from stylometry.chunks import build_pooling, get_first_indices, sample_balanced
from stylometry.outliers import Fraction
from stylometry.verification.chunk_table import ChunkTable

SAME_AUTHOR = "same author"
OTHER_AUTHOR = "different author"
SAME_TOPIC = "different author, same topic"

type Counts = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]


@dataclass(frozen=True)
class TrialConfig:
    """Parameters of the verifier's calibration.

    Attributes:
        draw_count: The maximum number of sets of known texts. Each gets one trial of each kind.
        max_chunk_count: The maximum number of chunks that trials are drawn from, besides the reference chunks.
        file_counts: The numbers of known files to draw from.
        sizes: The numbers of chunks per file to draw from.
        neighbour_count: A same-topic text is one of this many nearest to the known texts.
        same_topic_weight: The weight of a same-topic trial relative to a trial with a random other author.
        excerpt_fraction: The fraction of trials that are repeated with a short excerpt of the questioned text.
        min_excerpt_ratio: An excerpt's length relative to its chunk is log-uniform between this and ½.
        half_lengths: The candidates for `RatioModel.half_length`.
        weight_precision: The prior precision of the intercept and of the mean n-gram similarity's weight.
        feature_precision: The prior precision of the other features' weights.
        shrinkage_precision: The precision of the prior that all n-gram similarities have equal weight.
        bootstrap_count: The number of bootstrap replicates.
        interval_level: The nominal coverage of a ratio's interval.
    """

    draw_count: PositiveInt = 300
    max_chunk_count: PositiveInt = 3000
    file_counts: Counts = (1, 2, 3, 6)
    sizes: Counts = (1, 4, 16)
    neighbour_count: PositiveInt = 10
    same_topic_weight: PositiveFloat = 2.0
    excerpt_fraction: Fraction = 0.3
    min_excerpt_ratio: Annotated[float, Field(gt=0, lt=0.5)] = 0.02
    half_lengths: Counts = (300, 1000, 3000, 10000)
    weight_precision: PositiveFloat = 0.1
    feature_precision: PositiveFloat = 1.0
    shrinkage_precision: PositiveFloat = 10.0
    bootstrap_count: PositiveInt = 60
    interval_level: Fraction = 0.9


class Trial(NamedTuple):
    """A calibration trial.

    Attributes:
        questioned: The rows of the questioned chunks.
        known: The rows of the known chunks.
        kind: `SAME_AUTHOR`, `OTHER_AUTHOR` or `SAME_TOPIC`.
    """

    questioned: np.ndarray
    known: np.ndarray
    kind: str


def sample_trial_rows(
    authors: np.ndarray, files: np.ndarray, config: TrialConfig, rng: np.random.Generator
) -> np.ndarray:
    """Return a bounded sample of the chunks of authors who have several files, given each chunk's author and file."""
    file_counts = pd.Series(files).groupby(authors).nunique()
    selected_authors = rng.permutation(file_counts.index[file_counts > 1])[: config.draw_count]
    rows = np.flatnonzero(np.isin(authors, selected_authors))
    return rows[sample_balanced(authors[rows], config.max_chunk_count, 0)]


def sample_trials(chunks: Corpus, table: ChunkTable, config: TrialConfig, rng: np.random.Generator) -> list[Trial]:
    """Draw known files of one author, and question another file of theirs, a random file and a same-topic file.

    Args:
        chunks: The chunks with their authors.
        table: Their representations.
        config: The parameters.
        rng: The random generator.
    """
    authors = get_first_indices(chunks.authorship)
    author_rows = list_row_indices(chunks.authorship.T)
    file_rows = pd.Series(table.files).groupby(table.files).indices
    author_files = pd.Series(table.files).groupby(authors).unique()
    author_files = author_files[author_files.map(len) > 1].sample(frac=1, random_state=rng)
    trials = []
    for draw in range(min(config.draw_count, 3 * author_files.map(len).sum())):
        author = author_files.index[draw % len(author_files)]
        questioned_file, *known_files = rng.permutation(author_files[author])[: 1 + rng.choice(config.file_counts)]
        questioned_size, known_size = rng.choice(config.sizes, 2)
        own_rows = author_rows[author]
        known = np.concatenate(
            [rng.permutation(np.intersect1d(file_rows[file], own_rows))[:known_size] for file in known_files]
        )
        others = np.flatnonzero(~np.isin(table.files, table.files[own_rows]))
        if not len(others):
            continue
        cosines = table.topics @ (table.topics[known].T @ table.weights[known].astype(np.float32))
        nearest = others[np.argsort(-cosines[others], kind="stable")[: config.neighbour_count]]
        candidates = {
            SAME_AUTHOR: np.intersect1d(file_rows[questioned_file], own_rows),
            OTHER_AUTHOR: others,
            SAME_TOPIC: nearest,
        }
        for kind, rows in candidates.items():
            first = rng.choice(rows)
            siblings = file_rows[table.files[first]]
            siblings = rng.permutation(siblings[(siblings != first) & (authors[siblings] == authors[first])])
            trials.append(Trial(np.append(first, siblings)[:questioned_size], known, kind))
    return trials


def list_labelled_trials(chunks: Corpus, max_count: int) -> list[Trial]:
    """Return at most `max_count` of the trials in the column `same`, in which a blank marks a known text."""
    labels = chunks.rows["same"].to_numpy()
    trials = []
    for rows in list_row_indices(chunks.authorship.T):
        is_known = np.isnan(labels[rows])
        if is_known.all() or not is_known.any():
            continue
        questioned = rows[~is_known]
        for positions in list_row_indices(build_pooling(chunks.rows["row"].to_numpy()[questioned])):
            kind = SAME_AUTHOR if labels[questioned[positions[0]]] else OTHER_AUTHOR
            trials.append(Trial(questioned[positions], rows[is_known], kind))
    return [trials[index] for index in np.sort(np.random.default_rng(0).permutation(len(trials))[:max_count])]


def list_row_indices(matrix: csr_array) -> list[np.ndarray]:
    """Return the stored column indices of each row of `matrix`."""
    matrix = matrix.tocsr()
    return np.split(matrix.indices, matrix.indptr[1:-1])


def subsample_evenly(indices: np.ndarray, max_count: int) -> np.ndarray:
    """Return at most `max_count` of `indices`, at a constant stride."""
    return indices[:: 1 + (len(indices) - 1) // max_count]
