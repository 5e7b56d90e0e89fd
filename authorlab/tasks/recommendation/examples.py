"""The example lists with which the report of a fitted recommender opens."""

import numpy as np
import pandas as pd

from authorlab.core.capabilities import TopItems
from authorlab.core.corpus import Corpus, Source
from authorlab.core.outputs import FittedModel, Summary
lazy from authorlab.display.elements import Table
lazy from authorlab.tasks.recommendation.top_n import build_user_corpus

EXAMPLE_USER_COUNT = 5
EXAMPLE_ITEM_COUNT = 3  # shown per user, of their history and of their list


def summarize_example_lists(model: FittedModel) -> Summary | None:
    """Return the top items of evenly spaced training users, beside their last items if the data is available."""
    pipeline = model.pipeline
    positions = np.unique(np.linspace(0, len(pipeline.authors) - 1, EXAMPLE_USER_COUNT).astype(int))
    queries = build_user_corpus(pipeline.authors[positions], Source(pd.DataFrame(), 0))
    lists: pd.DataFrame = pipeline.call_encoded(TopItems.top_items, queries, EXAMPLE_ITEM_COUNT)
    if lists.empty:
        return None
    labels = lists["title"].where(lists["title"] != "", lists["item"]) if "title" in lists else lists["item"]
    recommended = labels.astype(str).groupby(lists["author"], sort=False).agg("; ".join)
    table = pd.DataFrame({"user": recommended.index, "recommended": recommended.to_numpy()})
    if (data := model.texts()) is not None:
        table.insert(1, "last items", [_describe_last_items(data.by([user])) for user in recommended.index])
    finding = f"For user {recommended.index[0]}, {pipeline.name} recommends {recommended.iloc[0]}"
    note = f"The top items of {len(table)} of the {len(pipeline.authors):,} training users."
    return Summary(finding, [Table.from_frame("Example lists", table, note)], opens_report=True)


def _describe_last_items(data: Corpus) -> str:
    """Join the titles, or else the names, of the last items among one user's rows."""
    rows = data.rows.sort_values("timestamp", kind="stable") if "timestamp" in data.rows else data.rows
    items = [str(item) for item in rows["item"] if item][-EXAMPLE_ITEM_COUNT:]
    descriptions = pd.Series(dtype=str) if data.source.items is None else data.source.items
    return "; ".join(descriptions.get(item, "").partition("\n")[0] or item for item in items)
