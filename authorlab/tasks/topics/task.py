"""`task=topics`: held-out perplexity and topic coherence."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import override

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from authorlab.analysis.topic_coherence import compute_coherences, compute_diversity
from authorlab.analysis.topic_tables import build_topic_labels
from authorlab.core.capabilities import DocumentTopics, TopicWords
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.core.splitter import Fold
from authorlab.core.task import Evaluation
from authorlab.core.topics import Topics
from authorlab.datasets.load import load_texts
from authorlab.encoders.tokenizer import Tokens
from authorlab.numerics.sparse import compute_sampled_product
from authorlab.tasks.base import CrossValidatedTask
from authorlab.tasks.prediction_columns import build_excerpt_columns
from authorlab.utils.errors import UserError


@dataclass
class TopicQuality(CrossValidatedTask):
    """Measure perplexity by document completion on the held-out texts, and coherence on the training texts.

    Attributes:
        top_words: The number of words per topic that are listed, and used for coherence.
        reference_path: The texts on which `c_npmi`, `c_v` and `u_mass` are computed; by default the training texts.
    """

    swept_metrics = ("c_npmi", "c_v", "diversity")

    top_words: PositiveInt
    reference_path: Path | None = None

    @override
    def check(self, fold: Fold) -> None:
        if self.reference_path and not self.reference_path.exists():
            raise UserError(f"task.reference_path={self.reference_path} does not exist")

    @override
    def evaluate(self, pipeline: Pipeline, fold: Fold) -> dict[str, Evaluation]:
        topics = pipeline.call(TopicWords.topics)
        train = pipeline.encode(fold.train.anonymous())
        test = pipeline.encode(fold.test.anonymous())
        if not len(test.features.ids):
            raise UserError("the held-out texts have no word of the training texts; add data, or lower task.folds")
        predictions = _score_document_completion(pipeline, topics, test)
        reference = pipeline.encode(load_texts(self.reference_path)) if self.reference_path else train
        if not len(reference.features.ids):
            raise UserError(f"task.reference_path={self.reference_path} has no word of the training texts")
        coherences = compute_coherences(topics, reference.features, self.top_words)
        coherences.insert(0, "coherence", topics.compute_coherence(train.features.count_words(), self.top_words))
        displayed = topics.drop_punctuation()
        word_lists = [" ".join(displayed.words[indices]) for indices in displayed.get_top_words(self.top_words)]
        document_tables = []
        for part, is_held_out in ((train, False), (test, True)):
            proportions = pipeline.call_encoded(DocumentTopics.document_topics, part)
            document_tables.append(_tabulate_proportions(proportions, topics.names, id=part.ids, held_out=is_held_out))
        tables = {
            "topics": pd.DataFrame(
                {"topic": topics.names, "words": word_lists, **coherences, "label": build_topic_labels(topics)}
            ),
            "author_topics": _tabulate_proportions(topics.by_author, topics.names, author=pipeline.authors),
            "document_topics": pd.concat(document_tables),
        }
        perplexity = np.exp(-predictions["log_likelihood"].sum() / predictions["words"].sum())
        metrics = {"perplexity": perplexity, **coherences.mean(), "diversity": compute_diversity(topics)}
        return {"": Evaluation(metrics, predictions, tables)}

    @override
    def get_default_prediction(self, input_columns: Collection[str]) -> str:
        return "topics"


def _score_document_completion(pipeline: Pipeline, topics: Topics, test: Corpus) -> pd.DataFrame:
    """Return the log-likelihood of each text's second half, under the topic mixture inferred from its first."""
    first_halves, second_halves = _split_in_halves(test.features)
    proportions = pipeline.call_encoded(DocumentTopics.document_topics, replace(test, features=first_halves))
    counts = second_halves.count_words()
    word_probabilities = compute_sampled_product(counts, proportions, topics.word_given_topic.T)
    entry_rows = np.repeat(np.arange(len(test)), np.diff(counts.indptr))
    return pd.DataFrame(
        {
            "id": test.ids,
            **build_excerpt_columns(test),
            "words": np.diff(second_halves.starts),
            "log_likelihood": np.bincount(entry_rows, counts.data * np.log(word_probabilities), len(test)),
        }
    )


def _split_in_halves(tokens: Tokens) -> tuple[Tokens, Tokens]:
    """Split each text into its first and second half. The middle token of an odd length goes to the second."""
    lengths = np.diff(tokens.starts)
    is_first = np.arange(len(tokens.ids)) < np.repeat(tokens.starts[:-1] + lengths // 2, lengths)
    first_offsets = np.concatenate([[0], np.cumsum(lengths // 2)])
    first_halves = replace(tokens, ids=tokens.ids[is_first], starts=first_offsets)
    second_halves = replace(tokens, ids=tokens.ids[~is_first], starts=tokens.starts - first_offsets)
    return first_halves, second_halves


def _tabulate_proportions(proportions: np.ndarray, topic_names: pd.Index, **key_columns: object) -> pd.DataFrame:
    values = pd.DataFrame(proportions.astype(np.float32), columns=topic_names)
    return pd.concat([pd.DataFrame(key_columns), values], axis=1)
