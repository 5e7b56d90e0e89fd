"""The likelihood ratio that a questioned text and a set of known texts have the same author."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Annotated, override

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.sparse import csr_array, vstack

from authorlab.core.capabilities import LikelihoodRatios, RatioIntervals, RatioReference
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.model import Model
from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus
from authorlab.encoders.ngrams import NgramEncoder
from authorlab.encoders.tokens import tokenize_corpus
from authorlab.splits.duplicates import drop_duplicate_texts
from authorlab.splits.groups import get_group_ids
from authorlab.splits.trials import assign_claimed_authors, is_labelled
from authorlab.utils.errors import UserError
from stylometry.chunks import build_chunk_pooling, chunk_texts, get_first_indices, get_text_lengths, sample_balanced
from stylometry.outliers import OutlierConfig, OutlierDetector
from stylometry.verification import format3
from stylometry.verification.background import BackgroundModel, Reference
from stylometry.verification.calibration import RatioModel
from stylometry.verification.chunk_table import ChunkPair, ChunkTable, hash_texts
from stylometry.verification.content import ContentMask
from stylometry.verification.grammar import GrammarConfig
from stylometry.verification.mismatch import MismatchConfig, MismatchModel, discount_log_ratios
from stylometry.verification.scores import Impostors, TrialScores, score_trials
from stylometry.verification.trials import (
    SAME_AUTHOR,
    Trial,
    TrialConfig,
    list_labelled_trials,
    list_row_indices,
    sample_trial_rows,
    sample_trials,
    subsample_evenly,
)

logger = logging.getLogger(__name__)

TEXT_BLOCK_SIZE = 1000  # bounds memory
MIN_AUTHOR_COUNT = 3  # a calibration trial excludes two authors from its reference
MIN_USEFUL_RATIO = 4  # a lower bound on the ratio gets a warning
MIN_NOTED_MISMATCH = 0.1  # from this probability, a mismatch keeps the ratio below 10
RATIO_COLUMNS = ["log10_lr", "log10_lr_low", "log10_lr_high"]
UNCALIBRATED_NOTE = "too few reference authors have two files or more"
FOREIGN_NOTE = "a text is not in the language or form of the reference texts"
MISMATCH_NOTE = "the reference has no texts of this genre or topic, so similarity is no evidence"
PARTIAL_MISMATCH_NOTE = "limited: the reference may not represent this genre or topic"
BOUND_NOTE = "limited: the reference is too small to support a more extreme ratio"


@dataclass
class Verifier(Model, LikelihoodRatios, RatioIntervals, RatioReference):
    """A `RatioModel` of n-gram similarities and LambdaG, discounted by the probability of a reference mismatch.

    It is calibrated on trials within the reference corpus, each scored without the texts of its own authors. Most of
    the weight of the different-author trials is on texts that share the known texts' topic.

    Attributes:
        ngrams: The number of most frequent n-grams of each kind that are compared.
        references: The maximum number of reference chunks.
        max_author_chunk_count: The maximum number of reference chunks by one author.
        chunk_length: The approximate length of a chunk, in characters without layout.
        length_exponent: A chunk's weight in a trial is its length to this power.
        min_known_weight: Known chunks with less than this fraction of the highest weight are left out.
        max_known_chunk_count: The maximum number of an author's chunks that a text is compared with.
        ridge: The penalty of the regression on the references.
        scale_smoothing: The fraction of the mean deviation that is added to each n-gram's.
        grammar: The parameters of the content mask and of LambdaG.
        calibration: The parameters of the calibration.
        mismatch: The parameters of the mismatch probability.
        outliers: The parameters of the outlier detector.
        reference_: The reference chunks' n-gram profiles.
        mask_: The content mask. It and `impostors_` are None in a model of format 3.
        impostors_: The reference chunks' topics and masked sequences.
        outlier_detector_: The detector, fitted with the population as one author.
        calibration_: The calibration, or None without trials of both labels, in which case every ratio is 1.
        mismatch_model_: The mismatch index, fitted with the calibration.
        trial_kinds_: The kind of each full-length calibration trial.
        trial_ratios_: The log₁₀ ratio of each.
    """

    ngrams: PositiveInt
    references: PositiveInt
    max_author_chunk_count: PositiveInt
    chunk_length: PositiveInt
    length_exponent: NonNegativeFloat
    min_known_weight: Annotated[float, Field(ge=0, le=1)]
    max_known_chunk_count: PositiveInt
    ridge: PositiveFloat
    scale_smoothing: NonNegativeFloat
    grammar: GrammarConfig
    calibration: TrialConfig
    mismatch: MismatchConfig
    outliers: OutlierConfig
    reference_: Reference = field(init=False)
    mask_: ContentMask | None = field(init=False)
    impostors_: Impostors | None = field(init=False)
    outlier_detector_: OutlierDetector = field(init=False)
    calibration_: RatioModel | format3.RatioCalibration | None = field(init=False)
    mismatch_model_: MismatchModel | None = field(init=False)
    trial_kinds_: list[str] = field(init=False)
    trial_ratios_: np.ndarray = field(init=False)

    @override
    def fit(self, data: Corpus, context: Context) -> None:
        if not is_labelled(data):  # labelled trials reuse texts by design
            data = drop_duplicate_texts(data)
        chunks = chunk_texts(data, self.chunk_length)
        if chunks is not data:
            chunks = replace(chunks, features=self.encoder.fit_transform(chunks, context))
        population = assign_claimed_authors(data, np.arange(len(data)), pd.Index([""] * len(data)))
        self.outlier_detector_ = OutlierDetector.fit(population, self.outliers)
        reference_rows = self._select_reference_rows(chunks)
        self._fit_reference(chunks.take(reference_rows))
        self._fit_calibration(chunks, reference_rows, context.rng())
        if not self.calibration_ or self.calibration_.bound < np.log(MIN_USEFUL_RATIO):
            logger.warning("Too few reference authors have two files or more, so ratios will stay near 1.")

    @override
    def likelihood_ratios(self, data: Corpus, known: Corpus) -> np.ndarray:
        return self.ratio_intervals(data, known)["log10_lr"].to_numpy()

    @override
    def ratio_intervals(self, data: Corpus, known: Corpus) -> pd.DataFrame:
        if not self.calibration_ or not len(data):
            return pd.DataFrame(0.0, range(len(data)), RATIO_COLUMNS).assign(note=UNCALIBRATED_NOTE)
        known = drop_duplicate_texts(known)
        known_chunks = self._encode_chunks(known)
        if isinstance(self.calibration_, format3.RatioCalibration):
            return self._compute_format3_ratios(self.calibration_, data, known, known_chunks)
        known_table = self._build_table(known_chunks)
        tables = []
        for chunks, pairs in self._iter_blocks(data, known_chunks):
            table = self._build_table(chunks).append(known_table)
            excluded = [self.reference_.find_copies(table.hashes[np.concatenate(pair)]) for pair in pairs]
            tables.append(self._compute_ratios(self._score_pairs(table, pairs, excluded)))
        return pd.concat(tables, ignore_index=True)

    @override
    def ratio_reference(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        authors = pd.DataFrame(columns=["author", "chunks", "tokens"])
        if self.impostors_:
            token_counts = pd.Series(self.impostors_.token_counts, pd.Index(self.impostors_.authors, name="author"))
            authors = token_counts.groupby("author").agg(chunks="size", tokens="sum").reset_index()
        return authors, pd.DataFrame({"kind": self.trial_kinds_, "log10_lr": self.trial_ratios_})

    def _compute_ratios(self, scores: TrialScores) -> pd.DataFrame:
        assert isinstance(self.calibration_, RatioModel) and self.mismatch_model_
        log_ratios = self.calibration_.compute_log_ratios(scores, self.calibration.interval_level)
        probabilities = self.mismatch_model_.compute_probabilities(scores, self.mismatch)
        conditions = {
            FOREIGN_NOTE: scores.foreign_probabilities >= 0.5,
            MISMATCH_NOTE: probabilities >= 0.5,
            PARTIAL_MISMATCH_NOTE: probabilities >= MIN_NOTED_MISMATCH,
            BOUND_NOTE: np.abs(log_ratios[0]) >= self.calibration_.bound,
        }
        table = pd.DataFrame(discount_log_ratios(log_ratios, probabilities).T / np.log(10), columns=RATIO_COLUMNS)
        return table.assign(note=np.select(list(conditions.values()), list(conditions), ""))

    def _compute_format3_ratios(
        self, calibration: format3.RatioCalibration, data: Corpus, known: Corpus, known_chunks: Corpus
    ) -> pd.DataFrame:
        """Return the log-ratios of `data` against `known` as a verifier saved in format 3 computes them."""
        score_blocks = []
        for chunks, pairs in self._iter_blocks(data, known_chunks):
            kinds = self._split_by_kind(vstack([chunks.features, known_chunks.features], format="csr"))
            hashes = np.append(hash_texts(chunks), hash_texts(known_chunks))
            score_blocks.append(format3.score_pairs(self.reference_, kinds, hashes, pairs))
        scores = np.concatenate(score_blocks)
        similarities = calibration.compute_similarities(scores)
        shrinkage = format3.compute_shrinkage(self.outlier_detector_, self.outliers, data, known, similarities)
        return pd.DataFrame({"log10_lr": calibration.compute_log_ratios(scores) * shrinkage / np.log(10)})

    def _iter_blocks(self, data: Corpus, known_chunks: Corpus) -> Iterator[tuple[Corpus, list[ChunkPair]]]:
        """Yield the chunks of each block of `data`, and its trials as rows of those followed by `known_chunks`."""
        weights = self._compute_chunk_weights(known_chunks)
        author_rows = [self._select_known_rows(rows, weights) for rows in list_row_indices(known_chunks.authorship.T)]
        claimed_authors = known_chunks.authors.get_indexer(data.authors)[data.link_authors]
        for start in range(0, len(data), TEXT_BLOCK_SIZE):
            rows = slice(start, start + TEXT_BLOCK_SIZE)
            block = data.take(rows)
            chunks = self._encode_chunks(block)
            text_rows = list_row_indices(build_chunk_pooling(block, self.chunk_length))
            known_rows = [len(chunks) + author_rows[author] for author in claimed_authors[rows]]
            yield chunks, list(zip(text_rows, known_rows))

    def _select_reference_rows(self, chunks: Corpus) -> np.ndarray:
        rows = np.random.default_rng(0).permutation(np.unique(hash_texts(chunks), return_index=True)[1])
        authors = pd.Series(get_first_indices(chunks.authorship)[rows])
        authors = authors.groupby(authors).head(self.max_author_chunk_count)
        return np.sort(rows[authors.index][sample_balanced(authors.to_numpy(), self.references, 0)])

    def _fit_reference(self, chunks: Corpus) -> None:
        kinds = self._split_by_kind(chunks.features)
        backgrounds = [BackgroundModel.fit(kind, self.ridge, self.scale_smoothing) for kind in kinds]
        self.reference_ = Reference(hash_texts(chunks), backgrounds)
        tokens = tokenize_corpus(chunks, False)
        authors = get_first_indices(chunks.authorship)
        self.mask_ = ContentMask.fit(tokens, authors, self.grammar)
        self.impostors_ = Impostors(
            authors=chunks.authors[authors].tolist(),
            topics=self.mask_.compute_topics(tokens),
            symbols=self.mask_.mask_tokens(tokens),
            token_counts=np.diff(tokens.starts),
            symbol_count=self.mask_.symbol_count,
        )

    def _fit_calibration(self, chunks: Corpus, reference_rows: np.ndarray, rng: np.random.Generator) -> None:
        config = self.calibration
        self.calibration_ = self.mismatch_model_ = None
        self.trial_kinds_, self.trial_ratios_ = [], np.zeros(0)
        authors = get_first_indices(chunks.authorship)
        reference_authors = authors[reference_rows]
        author_count = len(chunks.authors)
        if author_count < MIN_AUTHOR_COUNT:
            return
        rows, table, trials = self._draw_trials(chunks, reference_rows, rng)
        if len({trial.kind == SAME_AUTHOR for trial in trials}) < 2:
            return
        pairs = [(questioned, self._select_known_rows(known, table.weights)) for questioned, known, _ in trials]
        excluded = []
        for trial_rows in map(np.concatenate, pairs):
            same_author_references = np.flatnonzero(np.isin(reference_authors, authors[rows[trial_rows]]))
            excluded.append(np.union1d(same_author_references, self.reference_.find_copies(table.hashes[trial_rows])))
        first_rows = np.array([trial.questioned[0] for trial in trials])
        labels = pd.DataFrame({"kind": [trial.kind for trial in trials], "file": table.files[first_rows]})
        labels["author"] = authors[rows[[trial.known[0] for trial in trials]]]

        repeated = rng.permutation(len(trials))[: 1 + int(config.excerpt_fraction * len(trials))]
        excerpts = _cut_excerpts(chunks.take(rows[first_rows[repeated]]), config.min_excerpt_ratio, rng)
        pairs += [(np.array([len(table) + index]), pairs[trial][1]) for index, trial in enumerate(repeated)]
        excluded += [excluded[trial] for trial in repeated]
        labels = pd.concat([labels, labels.iloc[repeated]])
        scores = self._score_pairs(table.append(self._build_table(self._encode(excerpts))), pairs, excluded)

        self.calibration_ = RatioModel.fit(scores, labels, author_count, config, rng)
        self.mismatch_model_ = MismatchModel.fit(scores, (labels["kind"] == SAME_AUTHOR).to_numpy())
        self.trial_kinds_ = [trial.kind for trial in trials]
        self.trial_ratios_ = self._compute_ratios(scores)["log10_lr"].to_numpy()[: len(trials)].copy()

    def _draw_trials(
        self, chunks: Corpus, reference_rows: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, ChunkTable, list[Trial]]:
        """Return the rows of `chunks` that trials may use, their table, and the trials as rows of that table."""
        if is_labelled(chunks):
            trials = list_labelled_trials(chunks, 3 * self.calibration.draw_count)
            rows = np.unique(np.concatenate([reference_rows, *(np.concatenate(trial[:2]) for trial in trials)]))
            trials = [
                Trial(rows.searchsorted(first), rows.searchsorted(second), kind) for first, second, kind in trials
            ]
            return rows, self._build_table(chunks.take(rows)), trials
        files = get_group_ids(chunks, copies=False)
        rows = sample_trial_rows(get_first_indices(chunks.authorship), files, self.calibration, rng)
        rows = np.union1d(rows, reference_rows)
        sample = chunks.take(rows)
        table = self._build_table(sample)
        return rows, table, sample_trials(sample, table, self.calibration, rng)

    def _score_pairs(self, table: ChunkTable, pairs: list[ChunkPair], excluded: list[np.ndarray]) -> TrialScores:
        assert self.impostors_
        kinds = self._split_by_kind(table.ngrams)
        return score_trials(self.reference_, self.impostors_, table, kinds, pairs, excluded, self.grammar)

    def _build_table(self, chunks: Corpus) -> ChunkTable:
        assert self.mask_
        tokens = tokenize_corpus(chunks, False)
        outlier_scores = self.outlier_detector_.score_texts(chunks, np.zeros(len(chunks), int), self.outliers)
        return ChunkTable(
            ngrams=chunks.features,
            topics=self.mask_.compute_topics(tokens),
            symbols=np.fromiter(np.split(self.mask_.mask_tokens(tokens), tokens.starts[1:-1]), object),
            hashes=hash_texts(chunks),
            lengths=get_text_lengths(chunks),
            weights=self._compute_chunk_weights(chunks),
            files=get_group_ids(chunks, copies=False),
            outlier_scores=np.column_stack(outlier_scores),
        )

    def _compute_chunk_weights(self, chunks: Corpus) -> np.ndarray:
        return (1.0 + get_text_lengths(chunks)) ** self.length_exponent

    def _select_known_rows(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the `max_known_chunk_count` of `rows` with the highest `weights`, evenly spaced among ties."""
        rows = rows[weights[rows] >= self.min_known_weight * weights[rows].max()]
        min_weight = np.sort(weights[rows])[-self.max_known_chunk_count :][0]
        heavier_rows, tied_rows = rows[weights[rows] > min_weight], rows[weights[rows] == min_weight]
        tied_rows = subsample_evenly(tied_rows, self.max_known_chunk_count - len(heavier_rows))
        return np.sort(np.append(heavier_rows, tied_rows))

    def _encode_chunks(self, data: Corpus) -> Corpus:
        chunks = chunk_texts(data, self.chunk_length)
        return data if chunks is data else self._encode(chunks)

    def _encode(self, data: Corpus) -> Corpus:
        return replace(data, features=self.encoder.transform(self.encoder.prepare(data, "cpu"), data))

    def _split_by_kind(self, features: csr_array) -> list[csr_array]:
        """Return the `ngrams` most frequent columns of each kind that has any."""
        if not isinstance(self.encoder, NgramEncoder):
            raise UserError("model=verifier needs n-gram features; use encoder=style or encoder=ngrams")
        kinds = [columns for columns in self.encoder.get_kind_columns().values() if columns.stop > columns.start]
        return [features[:, columns.start : min(columns.stop, columns.start + self.ngrams)] for columns in kinds]


def _cut_excerpts(chunks: Corpus, min_ratio: float, rng: np.random.Generator) -> Corpus:
    """Return a prefix of each text, whose relative length is log-uniform between `min_ratio` and ½."""
    ratios = np.exp(rng.uniform(np.log(min_ratio), np.log(0.5), len(chunks)))
    texts = [text.strip()[: 1 + int(ratio * len(text))] for text, ratio in zip(chunks.rows["text"], ratios)]
    return build_corpus(pd.DataFrame({"text": texts}), TableSchema(), needs=(), known=())
