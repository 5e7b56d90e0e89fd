"""The predictions, exports and figures of a clustering model."""

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from authorlab.core.capabilities import AuthorClusters
from authorlab.core.clusters import Clustering
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import (
    Export,
    ExportOptions,
    FittedModel,
    ModelFigure,
    Outputs,
    Prediction,
    PredictOptions,
    Summary,
)
from authorlab.core.pipeline import Pipeline
from authorlab.display.elements import Image, Page, Table
from authorlab.splits.problems import get_problem_rows
from authorlab.tasks.clustering.figures import plot_dendrogram

MAX_PLOTTED_PROBLEMS = 20


def predict_clusters(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> pd.DataFrame:
    """Return the `cluster` of each text, and the estimated `author_count` of its problem."""
    return _tabulate_clusters(data, _cluster_problems(pipeline, data))


def build_clusters_page(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> Page:
    """Build a page with the dendrogram of each problem, and the table of clusters."""
    problems = _cluster_problems(pipeline, data)
    images = [
        Image("dendrogram", plot_dendrogram(clustering, data.ids[rows]))
        for rows, clustering in problems[:MAX_PLOTTED_PROBLEMS]
        if len(clustering.linkage)
    ]
    table = Table.from_frame("Clusters", _tabulate_clusters(data, problems))
    return Page("Author clusters", f"{_describe_clusters(data, problems).capitalize()}.", [*images, table])


def export_clusters(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return the clusters of the training texts."""
    return predict_clusters(model.pipeline, model.required_texts(options.data), PredictOptions())


def plot_training_dendrogram(model: FittedModel) -> Figure | None:
    """Plot the dendrogram of the first problem of the training texts, if it has two texts."""
    if not (texts := model.texts()):
        return None
    problem = texts.take(next(iter(get_problem_rows(texts).values())))
    clustering = model.pipeline.call(AuthorClusters.author_clusters, problem.anonymous())
    return plot_dendrogram(clustering, problem.ids) if len(clustering.linkage) else None


def summarize_clusters(model: FittedModel) -> Summary | None:
    """Report the clusters of the training texts."""
    if not (texts := model.texts()):
        return None
    problems = _cluster_problems(model.pipeline, texts)
    table = Table.from_frame("Clusters", _tabulate_clusters(texts, problems), is_collapsed=True)
    return Summary(_describe_clusters(texts, problems), [table])


def _cluster_problems(pipeline: Pipeline, data: Corpus) -> list[tuple[np.ndarray, Clustering]]:
    texts = data.anonymous()
    problem_rows = get_problem_rows(data).values()
    return [(rows, pipeline.call(AuthorClusters.author_clusters, texts.take(rows))) for rows in problem_rows]


def _tabulate_clusters(data: Corpus, problems: list[tuple[np.ndarray, Clustering]]) -> pd.DataFrame:
    clusters = np.zeros(len(data), int)
    author_counts = np.zeros(len(data), int)
    for rows, clustering in problems:
        clusters[rows] = clustering.labels
        author_counts[rows] = clustering.author_count
    table = pd.DataFrame({"id": data.ids, "cluster": clusters, "author_count": author_counts})
    if "problem" in data.rows:
        table.insert(1, "problem", data.rows["problem"].to_numpy())
    return table


def _describe_clusters(data: Corpus, problems: list[tuple[np.ndarray, Clustering]]) -> str:
    author_count = sum(clustering.author_count for _, clustering in problems)
    scope = f" in {len(problems):,} problems" if len(problems) > 1 else ""
    return f"the estimated number of authors of {len(data):,} texts{scope} is {author_count:,}"


OUTPUTS = Outputs(
    predictions={
        "clusters": Prediction(
            predict_clusters, AuthorClusters, ("text",), build_page=build_clusters_page, is_row_independent=False
        )
    },
    exports={"clusters": Export(export_clusters, AuthorClusters, needs_texts=True)},
    figures={"dendrogram": ModelFigure(plot_training_dendrogram, AuthorClusters)},
    summaries={AuthorClusters: summarize_clusters},
)
