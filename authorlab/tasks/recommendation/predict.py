"""The predictions and exports of rating, ranking and polarity models."""

import pandas as pd

from authorlab.core.capabilities import ItemVectors, Polarities, Ratings, Reasons, TopItems, TopItemsAmong
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import Export, ExportOptions, FittedModel, Outputs, Prediction, PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.tasks.recommendation.examples import summarize_example_lists
lazy from authorlab.splits.given import get_user_indices


def predict_ratings(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> pd.DataFrame:
    """Return the predicted rating of each pair of a user and an item in `data`."""
    predictions: pd.DataFrame = pipeline.call(Ratings.ratings, data, history=options.history)
    keys = _tabulate_users(data).assign(item=data.rows["item"].array)
    return pd.concat([keys, predictions.reset_index(drop=True)], axis=1)


def recommend_items(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> pd.DataFrame:
    """Return the `options.top` items of each user in `data`, among `options.items` if those are given."""
    lists: pd.DataFrame
    if options.items is None:
        lists = pipeline.call(TopItems.top_items, data, options.top, history=options.history)
    else:
        lists = pipeline.call(TopItemsAmong.top_items_among, data, options.top, options.items, history=options.history)
    if pipeline.provides(Reasons):
        return lists.join(pipeline.call(Reasons.reasons, data, lists, options.items, history=options.history))
    return lists


def predict_polarities(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> pd.DataFrame:
    """Return the rating inferred from each text in `data`."""
    predictions: pd.DataFrame = pipeline.call(Polarities.polarities, data)
    return pd.concat([_tabulate_users(data), predictions.reset_index(drop=True)], axis=1)


def export_item_vectors(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return a row per training item, with a column per dimension of its vector."""
    return model.pipeline.call(ItemVectors.item_vectors)


def _tabulate_users(data: Corpus) -> pd.DataFrame:
    """Return each row's `id` and `author`, which is empty for a row with no user."""
    return pd.DataFrame({"id": data.ids, "author": data.authors.append(pd.Index([""]))[get_user_indices(data)]})


OUTPUTS = Outputs(
    predictions={
        "ratings": Prediction(predict_ratings, Ratings, ("author", "item"), ("history", "items")),
        "items": Prediction(recommend_items, TopItems, ("author",), ("history", "items")),
        "polarities": Prediction(predict_polarities, Polarities),
    },
    exports={"items": Export(export_item_vectors, ItemVectors)},
    summaries={TopItems: summarize_example_lists},
)
