"""The predictions and exports of topic models."""

import numpy as np
import pandas as pd

from authorlab.core.capabilities import DocumentTopics, TopicWords
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import Export, ExportOptions, FittedModel, Outputs, Prediction, PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.tasks.batching import iter_encoded_blocks
from authorlab.utils.errors import UserError
lazy from authorlab.analysis.topic_covariates import get_cluster_ids
lazy from authorlab.analysis.topic_effects import build_effect_table, build_keyness_table, estimate_trends
lazy from authorlab.analysis.topic_tables import (
    build_topic_labels,
    build_topic_table,
    build_topic_trend_table,
    infer_mixtures,
)
lazy from authorlab.datasets.preprocessing.periods import format_periods


def predict_topics(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> pd.DataFrame:
    """Return a row per text in `data`, with its `id` and a column of proportions per topic."""
    names = pipeline.call(TopicWords.topics).names
    blocks = [np.empty((0, len(names)), np.float32)]
    for block in iter_encoded_blocks(pipeline, data, len(names)):
        blocks.append(pipeline.call_encoded(DocumentTopics.document_topics, block))
    return pd.concat([pd.DataFrame({"id": data.ids}), pd.DataFrame(np.concatenate(blocks), columns=names)], axis=1)


def export_topics(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return a row per topic, with its prevalence, top words, top authors and example texts."""
    return build_topic_table(model.pipeline, options.words, model.texts(options.data))


def export_topics_over_time(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return each topic's proportion of each period's tokens, overall and per author."""
    return build_topic_trend_table(model.pipeline, model.required_texts(options.data))


def export_topic_trends(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return each topic's smoothed prevalence in each period, with a 95% band."""
    texts = model.required_texts(options.data)
    periods = texts.require("period", "topic_trends").to_numpy()
    proportions, lengths = infer_mixtures(model.pipeline, texts)
    has_tokens = lengths > 0
    if len(np.unique(periods[has_tokens])) < 2:
        raise UserError("topic_trends needs texts from at least two periods; set a finer dataset.period")
    table = estimate_trends(proportions[has_tokens], periods[has_tokens], get_cluster_ids(texts)[has_tokens])
    topics = model.pipeline.call(TopicWords.topics)
    table.insert(2, "label", np.array(build_topic_labels(topics))[table["topic"]])
    return table.assign(
        period=format_periods(table["period"].to_numpy(), texts.source.period), topic=topics.names[table["topic"]]
    )


def export_topic_effects(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return how each topic's prevalence depends on the column `options.by`, with intervals clustered by author."""
    return build_effect_table(model.pipeline, model.required_texts(options.data), options.by, options.groups)


def export_keyness(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return the words that each category of the column `options.by` overuses."""
    texts = model.required_texts(options.data)
    return build_keyness_table(model.pipeline, texts, options.by, options.groups, options.words)


OUTPUTS = Outputs(
    predictions={"topics": Prediction(predict_topics, DocumentTopics, ("text",))},
    exports={
        "topics": Export(export_topics, TopicWords),
        "topics_over_time": Export(export_topics_over_time, DocumentTopics, needs_texts=True),
        "topic_trends": Export(export_topic_trends, DocumentTopics, needs_texts=True),
        "topic_effects": Export(export_topic_effects, DocumentTopics, ("by", "groups"), needs_texts=True),
        "keyness": Export(export_keyness, TopicWords, ("by", "groups"), needs_texts=True),
    },
)
