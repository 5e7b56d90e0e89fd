"""Compute the scores of trials against the reference."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from authorlab.serialization.records import storable
from stylometry.verification.background import Reference, TrialRows
from stylometry.verification.chunk_table import ChunkPair, ChunkTable, compute_effective_count
from stylometry.verification.grammar import GrammarConfig, NgramIndex, compute_lambda_g

NEIGHBOUR_COUNT = 10  # the reference chunks over which a side's topic similarity to the reference is averaged


@storable("stylometry.Impostors")
@dataclass(frozen=True)
class Impostors:
    """The reference chunks as topic vectors and content-masked sequences.

    Attributes:
        authors: The name of each chunk's author.
        topics: The topic vectors.
        symbols: The concatenated masked sequences.
        token_counts: The length of each sequence.
        symbol_count: The size of the masked alphabet.
    """

    authors: list[str]
    topics: csr_array
    symbols: np.ndarray
    token_counts: np.ndarray
    symbol_count: int


@dataclass(frozen=True)
class TrialScores:
    """The scores of trials, one row each. A pair of columns is the questioned side, then the known side.

    Attributes:
        similarities: The n-gram similarities of both sides, (trials, 2 × kinds).
        self_similarities: The same between the known files.
        has_several_files: Whether there is more than one known file.
        impostor_similarities: The questioned side's n-gram similarity to other authors on the known side's topic.
        lambda_g: The LambdaG score of each side under the other side's language model, (trials, 2).
        lengths: The weighted mean length of a chunk, in characters, (trials, 2).
        chunk_counts: The effective number of chunks, (trials, 2).
        mismatch_statistics: Five statistics that are high if the reference does not represent the trial.
        foreign_probabilities: The probability that either side is in another language, or is not prose.
    """

    similarities: np.ndarray
    self_similarities: np.ndarray
    has_several_files: np.ndarray
    impostor_similarities: np.ndarray
    lambda_g: np.ndarray
    lengths: np.ndarray
    chunk_counts: np.ndarray
    mismatch_statistics: np.ndarray
    foreign_probabilities: np.ndarray


def score_trials(
    reference: Reference,
    impostors: Impostors,
    table: ChunkTable,
    kinds: list[csr_array],
    pairs: list[ChunkPair],
    excluded: list[np.ndarray],
    config: GrammarConfig,
) -> TrialScores:
    """Score each trial. No trial affects another's scores.

    Args:
        reference: The reference chunks' n-gram profiles.
        impostors: Their topics and masked sequences.
        table: The trials' chunks.
        kinds: `table.ngrams`, split by kind of n-gram.
        pairs: The trials, as rows of `table`.
        excluded: For each trial, the reference chunks that it must not use.
        config: The parameters of LambdaG.
    """
    reference_count = len(impostors.authors)
    offsets = np.cumsum([0, *impostors.token_counts, *map(len, table.symbols)])
    symbols = np.concatenate([impostors.symbols, *table.symbols])
    index = NgramIndex(symbols, offsets, impostors.symbol_count, config.order)
    topic_cosines = (table.topics @ impostors.topics.T).toarray()

    lambda_g, lengths, chunk_counts, neighbour_cosines, outlier_z, foreign = np.zeros((6, len(pairs), 2))
    pair_cosines = np.zeros(len(pairs))
    trials = []
    for trial, (pair, excluded_references) in enumerate(zip(pairs, excluded)):
        usable = np.delete(np.arange(reference_count), excluded_references)
        weights = [table.weights[rows] / table.weights[rows].sum() for rows in pair]
        for side, rows in enumerate(pair):
            cosines = (weights[side] @ topic_cosines[rows])[usable]
            order = np.argsort(-cosines, kind="stable")
            nearest = usable[order]
            lambda_g[trial, 1 - side] = compute_lambda_g(
                index, reference_count + pair[1 - side], reference_count + rows, nearest, config
            )
            neighbour_cosines[trial, side] = cosines[order[:NEIGHBOUR_COUNT]].sum() / NEIGHBOUR_COUNT
            lengths[trial, side] = weights[side] @ table.lengths[rows]
            chunk_counts[trial, side] = compute_effective_count(weights[side])
            outlier_z[trial, side], foreign[trial, side] = weights[side] @ table.outlier_scores[rows]
        questioned, known = pair
        questioned_topic = table.topics[questioned].T @ weights[0].astype(np.float32)
        pair_cosines[trial] = weights[1] @ (table.topics[known] @ questioned_topic)
        trials.append(TrialRows(questioned, known, excluded_references, nearest[: config.impostor_count]))

    by_kind = [
        model.score_trials(kind, trials, table.weights, table.files)
        for model, kind in zip(reference.backgrounds, kinds)
    ]
    dispersions = np.mean([scores.dispersions for scores in by_kind], axis=0)
    neighbour_cosine = neighbour_cosines.mean(axis=1)
    mismatch_statistics = [
        outlier_z.sum(axis=1),  # unusual rates of frequent words
        np.log(dispersions.clip(1e-4)).sum(axis=1),  # at an extreme of the population
        -np.log(neighbour_cosine + 5e-4),  # no reference text on the topic
        pair_cosines / (pair_cosines + neighbour_cosine + 1e-6),  # nearer in topic to each other than to any reference
        np.mean([scores.similarities[:, 0] for scores in by_kind], axis=0),  # any two texts of another genre are alike
    ]
    return TrialScores(
        similarities=np.hstack([scores.similarities for scores in by_kind]),
        self_similarities=np.hstack([scores.self_similarities for scores in by_kind]),
        has_several_files=np.array([np.ptp(table.files[known]) > 0 for _, known in pairs]),
        impostor_similarities=np.mean([scores.impostor_similarities for scores in by_kind], axis=0),
        lambda_g=lambda_g,
        lengths=lengths,
        chunk_counts=chunk_counts,
        mismatch_statistics=np.column_stack(mismatch_statistics),
        foreign_probabilities=1 - (1 - foreign).prod(axis=1),
    )
