"""Tables of a topic model's topics: their words, example texts and trends over time."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import rel_entr

from authorlab.analysis.keywords import EVERYONE, make_excerpt
from authorlab.core.capabilities import DocumentTopics, TopicWords
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.core.topics import Topics
from authorlab.datasets.preprocessing.periods import format_periods
from authorlab.numerics.topk import select_top_k
lazy from authorlab.encoders.tokenizer import Tokens

TOP_AUTHOR_COUNT = 3  # named per topic
LABEL_WORD_COUNT = 4
EXAMPLE_COUNT = 2  # texts per topic
MAX_SAMPLED_CHARACTERS = 10_000_000  # for examples and figures; a larger corpus is sampled


def build_topic_table(pipeline: Pipeline, words: int, texts: Corpus | None = None) -> pd.DataFrame:
    """Return one row per topic, with its share of the training tokens, top `words` and examples from `texts`."""
    topics = pipeline.call(TopicWords.topics)
    displayed = topics.drop_punctuation()
    table = pd.DataFrame(
        {
            "topic": topics.names,
            "share": topics.by_author.mean(axis=0) if topics.shares is None else topics.shares,
            "words": [", ".join(displayed.words[top]) for top in displayed.get_top_words(words)],
            "distinctive_words": [", ".join(topic_words) for topic_words in find_distinctive_words(topics, words)],
            "authors": _list_top_authors(topics, pipeline.authors),
        }
    )
    if texts is not None and pipeline.provides(DocumentTopics):
        table = table.join(_select_examples(pipeline, texts))
    return table.assign(label=build_topic_labels(topics))


def build_topic_labels(topics: Topics) -> list[str]:
    """Return each topic's most distinctive words, joined by commas."""
    return [", ".join(words) for words in find_distinctive_words(topics, LABEL_WORD_COUNT)]


def _list_top_authors(topics: Topics, authors: pd.Index) -> list[str]:
    """Return the names of the authors with the largest proportion of each topic, joined by semicolons."""
    if authors.empty:
        return [""] * len(topics.names)
    top_indices = select_top_k(topics.by_author.T, TOP_AUTHOR_COUNT)
    return ["; ".join(authors[top[shares[top] > 0]]) for shares, top in zip(topics.by_author.T, top_indices)]


def find_distinctive_words(topics: Topics, count: int) -> list[list[str]]:
    """Return the `count` words that contribute most to each topic's KL divergence from the mean topic."""
    topics = topics.drop_punctuation()
    if len(topics.names) > 1:
        topics = replace(
            topics, word_given_topic=rel_entr(topics.word_given_topic, topics.word_given_topic.mean(axis=0))
        )
    return [topics.words[top].tolist() for top in topics.get_top_words(count)]


def build_topic_trend_table(pipeline: Pipeline, texts: Corpus) -> pd.DataFrame:
    """Return each topic's share of each period's tokens, for all authors together and then for each."""
    periods = texts.require("period", "topics_over_time").to_numpy()
    mixtures, lengths = infer_mixtures(pipeline, texts)
    rows = np.concatenate([np.arange(len(texts)), texts.link_rows])
    authors = np.concatenate([np.zeros(len(texts), int), 1 + texts.link_authors])
    cells, cell = np.unique(np.column_stack([authors, periods[rows]]), axis=0, return_inverse=True)
    # A period of empty texts gets the prior's shares.
    tokens = csr_array((lengths[rows].clip(1e-9), (cell, rows)), (len(cells), len(texts)))
    columns = {
        "author": texts.authors.insert(0, EVERYONE)[cells[:, 0]],
        "period": format_periods(cells[:, 1], texts.source.period),
        "texts": np.bincount(cell),
        "tokens": tokens.sum(axis=1).round().astype(int),
    }
    shares = pd.DataFrame(
        tokens @ mixtures / tokens.sum(axis=1)[:, None], columns=pipeline.call(TopicWords.topics).names
    )
    return pd.DataFrame(columns).join(shares)


def sample_texts(texts: Corpus) -> Corpus:
    """Return evenly spaced `texts` with about `MAX_SAMPLED_CHARACTERS` at most."""
    return texts.take(slice(None, None, 1 + int(texts.rows["text"].str.len().sum()) // MAX_SAMPLED_CHARACTERS))


def infer_mixtures(pipeline: Pipeline, texts: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Return the topic distributions, of shape (texts, topics), and each text's number of tokens."""
    encoded = pipeline.encode(texts.anonymous())
    if isinstance(encoded.features, Tokens):
        lengths = np.diff(encoded.features.starts)
    else:
        lengths = texts.rows["text"].str.split().str.len().to_numpy()
    return pipeline.call_encoded(DocumentTopics.document_topics, encoded), lengths.astype(float)


def _select_examples(pipeline: Pipeline, texts: Corpus) -> pd.DataFrame:
    """Return the texts with the largest share of each topic, discounting short texts, whose shares are noisy."""
    contents = texts.require("text", "a topic's examples")
    distinct = np.flatnonzero(~contents.duplicated())
    texts = texts.take(distinct[:: 1 + int(contents.str.len().sum()) // MAX_SAMPLED_CHARACTERS])
    mixtures, lengths = infer_mixtures(pipeline, texts)
    example_indices = select_top_k(mixtures.T * (lengths / (lengths + 1 + np.median(lengths))), EXAMPLE_COUNT)
    return pd.DataFrame(
        {
            f"example_{rank}": list(map(make_excerpt, texts.rows["text"].iloc[text_indices]))
            for rank, text_indices in enumerate(example_indices.T, 1)
        }
    )
