"""Sparse n-gram features, for linear models."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import batched, pairwise
from typing import Any, Literal, override

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from scipy.sparse import csr_array

from authorlab.core.corpus import Corpus
from authorlab.core.encoder import Encoder
from authorlab.encoders.code_points import CHARACTERS_PER_BATCH
from authorlab.encoders.ngram_counts import MAX_COUNT, NgramCounts, NgramTable, write_weights
from authorlab.encoders.ngram_kinds import NGRAM_KINDS, SymbolSequences, TextPreprocessor
from authorlab.encoders.tokenizer import to_smallest_index_type
from authorlab.encoders.tokens import sort_by_frequency
from authorlab.numerics.streaming import SparseRows, StreamedMatrix, split_by_size
from authorlab.numerics.tfidf import compute_idf, compute_sublinear_tf, count_document_frequencies
from authorlab.utils.errors import UserError
from authorlab.utils.memory import get_available_memory
from authorlab.utils.threads import get_thread_count, map_in_threads

ROWS_PER_TASK = 1024
# The counts of a larger data set are not stored, but recomputed in batches. This bounds memory, and changes no result.
MAX_CACHED_CHARACTER_COUNT = 1 << 27
BYTES_PER_ENTRY = 16  # an index and a weight, twice while the batches are concatenated


@dataclass
class NgramEncoder(Encoder):
    """Weighted n-grams. Each kind is normalised separately, so that the more numerous kind does not dominate.

    For a count c of an n-gram that d of the n training texts contain, `tfidf` is (1 + log c)(1 + log((1 + n)/(1 + d))),
    and `root` is c^`tf_exponent` log(1 + n/d)^`idf_exponent`, which gives less weight to repeated topic words.

    Attributes:
        words: The maximum order of word n-grams, or 0 for none.
        characters: The maximum order of character n-grams, or 0.
        shapes: The maximum order of word-shape n-grams, or 0.
        masked: The maximum order of word n-grams in which rare words are masked, or 0.
        min_documents: The minimum number of training texts that contain an n-gram.
        weighting: `tfidf`, `root`, or `presence` for binary features.
        names: Whether to keep proper names.
        layout: Whether to keep the typesetting.
        unmasked_words: The number of frequent words that masked n-grams keep.
        tf_exponent: The exponent of the count, under `root` weighting.
        idf_exponent: The exponent of the inverse document frequency, under `root` weighting.
        keys_: For each kind, the hashes of its vocabulary, by descending document frequency.
        idf_: The weight of each column.
        unmasked_words_: The words that masked n-grams keep, if there are such n-grams.
        streaming_author_count: Set by a model that accepts a `StreamedMatrix`: the number of training authors from
            which it never holds all rows at once. Other models always get a `csr_array`.
    """

    words: NonNegativeInt
    characters: NonNegativeInt
    shapes: NonNegativeInt
    masked: NonNegativeInt
    min_documents: PositiveInt
    weighting: Literal["tfidf", "root", "presence"]
    names: bool
    layout: bool
    unmasked_words: PositiveInt = 300
    tf_exponent: NonNegativeFloat = 0.25
    idf_exponent: NonNegativeFloat = 0.7
    keys_: list[np.ndarray] = field(init=False)
    idf_: np.ndarray = field(init=False)
    unmasked_words_: pd.Index | None = field(init=False, default=None)
    streaming_author_count: int | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        if not self.kinds:
            raise UserError("encoder=ngrams has nothing to count; set encoder.words or encoder.characters above 0")

    @cached_property
    def kinds(self) -> dict[str, int]:
        """The maximum order of each kind of n-gram in use."""
        orders = (self.words, self.characters, self.shapes, self.masked)
        return {kind: order for kind, order in zip(NGRAM_KINDS, orders) if order}

    @property
    def preprocessor(self) -> TextPreprocessor:
        """What prepares the texts for counting."""
        return TextPreprocessor(self.layout, self.names)

    @cached_property
    def column_tables(self) -> list[NgramTable]:
        """For each kind, the table from an n-gram's hash to its column plus 1."""
        tables = [NgramTable() for _ in self.keys_]
        for table, keys, columns in zip(tables, self.keys_, self.get_kind_columns().values()):
            table.add_values(keys, np.arange(columns.start, columns.stop) + 1)
        return tables

    @override
    def prepare(self, data: Corpus, accelerator: str) -> dict[str, NgramCounts]:
        """Count each kind of n-gram in `data`, except masked ones, which depend on the training texts.

        The result is empty if the data set is too large for its counts to be cached.
        """

        def count_kind(kind: str) -> NgramCounts:
            order = self.kinds[kind]
            key = (kind, order, self.preprocessor)
            return data.cached(key, lambda _: self.get_symbols(data.whole(), kind).count_ngrams(order))

        # These calls fill the caches once, before the threads need them.
        self.preprocessor.get_texts(data.take(slice(0)))
        if _is_large(data):
            if self.words or self.masked:
                self.preprocessor.get_tokens(data.take(slice(0)))
            return {}
        stateless_kinds = [kind for kind in self.kinds if kind != "masked"]
        return dict(zip(stateless_kinds, map_in_threads(count_kind, stateless_kinds)))

    @override
    def fit(self, prepared: dict[str, NgramCounts], data: Corpus) -> None:
        if self.masked:
            tokens = self.preprocessor.get_tokens(data)
            text_counts = np.zeros(len(tokens.words), np.int64)
            for rows in split_by_size(np.diff(tokens.starts), CHARACTERS_PER_BATCH):
                text_counts += count_document_frequencies(tokens[np.arange(rows.start, rows.stop)].count_words())
            self.unmasked_words_ = sort_by_frequency(tokens.words, text_counts, text_counts > 0)[: self.unmasked_words]
        if _is_large(data) and (self.streaming_author_count is None or len(data.authors) < self.streaming_author_count):
            self._require_memory(data)
        vocabularies = [self._build_vocabulary(prepared, data, kind) for kind in self.kinds]
        self.keys_ = [keys for keys, _ in vocabularies]
        vars(self).pop("column_tables", None)
        frequencies = np.concatenate([frequencies for _, frequencies in vocabularies])
        if not len(frequencies):
            raise UserError("no n-gram is in enough training texts; lower encoder.min_documents")
        if self.weighting == "root":
            idf = np.log1p(len(data) / frequencies) ** self.idf_exponent
        else:
            idf = compute_idf(frequencies, len(data), smooth=True)
        self.idf_ = idf.astype(np.float32)

    @override
    def transform(self, prepared: dict[str, NgramCounts], data: Corpus) -> SparseRows:
        tables = self.column_tables
        if not _is_large(data):
            return self._weigh_counts(self.count_by_kind(prepared, data), tables)
        texts = replace(data.anonymous(), features=None)

        def compute_rows(rows: np.ndarray) -> csr_array:
            return self._weigh_counts(self.count_by_kind({}, texts.take(rows)), tables)

        matrix = StreamedMatrix(compute_rows, np.arange(len(data)), self._estimate_row_sizes(texts), len(self.idf_))
        if self.streaming_author_count is not None:
            return matrix
        self._require_memory(data)
        return matrix.tocsr()

    def count_by_kind(self, prepared: dict[str, NgramCounts], data: Corpus) -> list[NgramCounts]:
        """Return the counts of each of `kinds` in `data`, from `prepared` where it has them."""
        return [
            prepared.get(kind) or self.get_symbols(data, kind).count_ngrams(order) for kind, order in self.kinds.items()
        ]

    def get_symbols(self, data: Corpus, kind: str) -> SymbolSequences:
        """Return the texts of `data` as the symbols from which n-grams of `kind` are formed."""
        return self.preprocessor.get_symbols(data, kind, self.unmasked_words_)

    def get_kind_columns(self) -> dict[str, slice]:
        """Return the feature columns of each kind."""
        boundaries = np.cumsum([0, *map(len, self.keys_)]).tolist()
        return {kind: slice(start, stop) for kind, (start, stop) in zip(self.kinds, pairwise(boundaries))}

    def _build_vocabulary(
        self, prepared: dict[str, NgramCounts], data: Corpus, kind: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the hashes of the n-grams of `kind` that are in enough texts, and their document frequencies."""
        min_frequency = min(self.min_documents, len(data))
        if kind in prepared:
            return _sort_vocabulary(prepared[kind].keys, prepared[kind].count_documents(), min_frequency)
        # The last result is cached, since an ensemble's members fit equal encoders to the same rows.
        cache_key = ("vocabulary", kind, self.kinds[kind], self.preprocessor, self.unmasked_words, min_frequency)
        cached_rows, vocabulary = data.source.cache.get(cache_key, (None, None))
        if data.rows.index.equals(cached_rows):
            return vocabulary

        def count_batch(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            counts = self.get_symbols(data.take(rows), kind).count_ngrams(self.kinds[kind])
            return counts.keys, counts.count_documents()

        table = NgramTable()
        batches = split_by_size(_get_lengths(data), CHARACTERS_PER_BATCH)
        for batch_group in batched(batches, get_thread_count(), strict=False):
            for keys, frequencies in map_in_threads(count_batch, batch_group):
                table.add_values(keys, frequencies)
        vocabulary = _sort_vocabulary(*table.select_items(max(min_frequency, 1)), min_frequency)
        data.source.cache[cache_key] = data.rows.index, vocabulary
        return vocabulary

    def _estimate_row_sizes(self, data: Corpus) -> np.ndarray:
        """Estimate each text's number of distinct n-grams from its length, at the rate of a sample."""
        lengths = _get_lengths(data)
        sample = slice(None, None, 1 + lengths.sum() // CHARACTERS_PER_BATCH)
        entry_count = sum(len(counts.columns) for counts in self.count_by_kind({}, data.take(sample)))
        return lengths * (entry_count / max(lengths[sample].sum(), 1))

    def _require_memory(self, data: Corpus) -> None:
        """Raise `UserError` if the features of `data` would not fit in memory."""
        required_bytes = BYTES_PER_ENTRY * self._estimate_row_sizes(data).sum()
        available_bytes = get_available_memory("cpu")
        if required_bytes > available_bytes:
            alternative = ", or use model=naive_bayes" if self.streaming_author_count else ""
            raise UserError(
                f"the n-grams of {len(data):,} texts need {required_bytes / 1e9:.1f} GB of memory, and "
                f"{available_bytes / 1e9:.1f} GB is available; lower encoder.characters, encoder.shapes or "
                f"encoder.words (0 disables a kind){alternative}"
            )

    def _weigh_counts(self, counts_by_kind: list[NgramCounts], tables: list[NgramTable]) -> csr_array:
        """Return the features of the texts that `counts_by_kind` describes, under the `column_tables`."""
        weighting = self._get_weighting()
        inputs_by_kind = [
            (counts.rows, counts.indptr, counts.columns, counts.counts, table.get_values(counts.keys) - 1, *weighting)
            for counts, table in zip(counts_by_kind, tables)
        ]
        # The first pass measures the rows, and the second fills them.
        row_lengths = np.zeros(len(counts_by_kind[0].rows), np.int64)
        _write_rows(inputs_by_kind, row_lengths, np.empty(0, np.int32), np.empty(0, np.float32))
        indptr = np.append(0, row_lengths.cumsum())
        column_indices = np.empty(indptr[-1], np.int32)
        weights = np.empty(indptr[-1], np.float32)
        _write_rows(inputs_by_kind, indptr[:-1].copy(), column_indices, weights)
        return csr_array((weights, column_indices, to_smallest_index_type(indptr)), (len(row_lengths), len(self.idf_)))

    def _get_weighting(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the weight of each column, the weight of each count, and the norm of each kind in a row."""
        counts = np.arange(MAX_COUNT + 1, dtype=np.float32).clip(1)
        if self.weighting == "presence":
            return np.ones_like(self.idf_), np.ones_like(counts), 0.0
        count_weights = counts**self.tf_exponent if self.weighting == "root" else compute_sublinear_tf(counts)
        return self.idf_, count_weights, len(self.kinds) ** -0.5


def _get_lengths(data: Corpus) -> np.ndarray:
    return data.cached("text lengths", lambda rows: rows["text"].str.len().to_numpy(np.int64))


def _is_large(data: Corpus) -> bool:
    """Return whether the data set that `data` is part of exceeds `MAX_CACHED_CHARACTER_COUNT`."""
    if "character count" not in data.source.cache:
        data.source.cache["character count"] = _get_lengths(data.whole()).sum()
    return data.source.cache["character count"] > MAX_CACHED_CHARACTER_COUNT


def _sort_vocabulary(keys: np.ndarray, frequencies: np.ndarray, min_frequency: int) -> tuple[np.ndarray, np.ndarray]:
    """Select by `min_frequency`, and sort by descending frequency, so that the frequent columns share cache lines."""
    selected = np.flatnonzero(frequencies >= min_frequency)
    selected = selected[np.argsort(keys[selected])]
    selected = selected[np.argsort(-frequencies[selected], kind="stable")]
    return keys[selected], frequencies[selected]


def _write_rows(
    inputs_by_kind: list[tuple[Any, ...]], cursors: np.ndarray, indices: np.ndarray, weights: np.ndarray
) -> None:
    """Run `write_weights` for every kind, in parallel over blocks of rows."""

    def write_block(start: int) -> None:
        block = slice(start, start + ROWS_PER_TASK)
        for rows, *arguments in inputs_by_kind:
            write_weights(rows[block], *arguments, cursors[block], indices, weights)

    map_in_threads(write_block, range(0, len(cursors), ROWS_PER_TASK))
