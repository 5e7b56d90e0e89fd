"""`predict --what authors`: the most probable authors of each text."""

import numpy as np
import pandas as pd

from authorlab.core.capabilities import AuthorScores, Evidence, OutsiderProbability, WordSupport
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.tasks.batching import iter_encoded_blocks
from authorlab.utils.errors import UserError, require_finite
lazy from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus
lazy from authorlab.encoders.tokenizer import tokenize
lazy from authorlab.numerics.topk import select_top_k, select_top_words

NONE_OF_THESE = "(none of these)"


def get_candidate_indices(pipeline: Pipeline, options: PredictOptions) -> np.ndarray:
    """Return the indices, in `pipeline.authors`, of the authors that `options` allow to be predicted."""
    if pipeline.authors.empty:
        raise UserError("the model was fitted to texts without authors; it can export distances and frequencies")
    if len(pipeline.authors) < 2:
        raise UserError(
            f"the model knows only {pipeline.authors[0]!r}, so it would name them for any text; add authors"
        )
    return np.flatnonzero(pipeline.authors.isin(options.candidates or pipeline.authors))


def predict_authors(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> pd.DataFrame:
    """Return the `options.top` authors of each text in `data`.

    Returns:
        The columns `id`, `rank`, `author`, and `probability` or else `score`. With `options.words`, the column `words`
        supports the most probable author.
    """
    candidates = get_candidate_indices(pipeline, options)
    blocks = iter_encoded_blocks(pipeline, data.anonymous(), len(pipeline.authors))
    tables = [_predict_block(pipeline, block, candidates, options) for block in blocks]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["id", "rank", "author"])


def _predict_block(pipeline: Pipeline, block: Corpus, candidates: np.ndarray, options: PredictOptions) -> pd.DataFrame:
    probabilities = pipeline.predict_probabilities(block)
    values = pipeline.call_encoded(AuthorScores.author_scores, block) if probabilities is None else probabilities
    require_finite(values)
    if options.candidates:
        values = values[:, candidates]
    names = pipeline.authors[candidates]
    top_pairs = select_top_k(values, 2)
    if options.open_set:  # the mass of training authors who are not candidates goes to "none of these"
        values = values * (1 - pipeline.call_encoded(OutsiderProbability.outsider_probability, block)[:, None])
        values = np.column_stack([values, (1 - values.sum(axis=1)).clip(0)])
        names = names.append(pd.Index([NONE_OF_THESE]))
    elif options.candidates and probabilities is not None:
        values = values.clip(1e-30)
        values /= values.sum(axis=1, keepdims=True)
    top_indices = select_top_k(values, options.top)
    top_count = top_indices.shape[1]
    table = pd.DataFrame(
        {
            "id": np.repeat(block.ids, top_count),
            "rank": np.tile(np.arange(1, top_count + 1), len(block)),
            "author": names[top_indices.ravel()],
            "score" if probabilities is None else "probability": np.take_along_axis(values, top_indices, 1).ravel(),
        }
    )
    if options.words and "text" in block.rows and pipeline.encoder.reads_text:
        word_lists = _find_supporting_words(pipeline, block, candidates[top_pairs], options.words)
        cells = pd.Index([*map(", ".join, word_lists), ""], dtype=str)
        is_best = top_indices == top_pairs[:, :1]
        table["words"] = cells[np.where(is_best, np.arange(len(block))[:, None], -1).ravel()]
    return table


def _find_supporting_words(pipeline: Pipeline, block: Corpus, author_pairs: np.ndarray, count: int) -> list[list[str]]:
    """Return each text's `count` top words for its predicted author, without those that may favour the runner-up."""
    if author_pairs.shape[1] < 2 or not pipeline.provides(WordSupport):
        return _find_top_words(pipeline, block, author_pairs[:, 0], count)
    word_lists: list[list[str]] = [[] for _ in range(len(block))]
    rows = np.arange(len(block))
    for depth in (count, 10 * count):  # only the texts that lost a word are searched more deeply
        texts = block if len(rows) == len(block) else block.take(rows)
        candidates = _find_top_words(pipeline, texts, author_pairs[rows, 0], depth)
        support = iter(pipeline.call_encoded(WordSupport.word_support, texts, author_pairs[rows], candidates))
        for row, words in zip(rows, candidates):
            word_lists[row] = [word for word in words if next(support) >= 0][:count]
        rows = rows[[len(words) == depth and len(word_lists[row]) < depth for row, words in zip(rows, candidates)]]
        if not len(rows):
            break
    return word_lists


def _find_top_words(pipeline: Pipeline, block: Corpus, authors: np.ndarray, count: int) -> list[list[str]]:
    """Return each text's top words for its entry of `authors`. Without `Evidence`, each word is scored as a text."""
    if pipeline.provides(Evidence):
        return pipeline.call_encoded(Evidence.evidence, block, authors, count)
    tokens = tokenize(block.rows["text"])
    counts = tokens.count_words()
    entry_authors = np.repeat(authors, np.diff(counts.indptr))
    lifts = np.zeros(counts.nnz)
    vocabulary = build_corpus(pd.DataFrame({"text": tokens.words}), TableSchema(), needs=(), known=())
    for words in iter_encoded_blocks(pipeline, vocabulary, len(pipeline.authors)):
        scores = pipeline.call_encoded(AuthorScores.author_scores, words)
        word_rows = counts.indices - words.rows.index[0]
        is_scored = (word_rows >= 0) & (word_rows < len(words))
        if isinstance(words.features, np.ndarray):  # a word that the encoder lacks would get the author's prior
            is_scored[is_scored] = np.count_nonzero(words.features, axis=1)[word_rows[is_scored]] > 0
        scored_rows = word_rows[is_scored]
        lifts[is_scored] = scores[scored_rows, entry_authors[is_scored]] - scores.mean(axis=1)[scored_rows]
    return select_top_words(tokens.words.to_numpy()[counts.indices], lifts, counts.indptr, count)
