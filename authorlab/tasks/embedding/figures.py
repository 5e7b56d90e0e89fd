"""The map of a fitted model's authors."""

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from sklearn.cluster import AgglomerativeClustering
lazy from sklearn.manifold import TSNE

from authorlab.core.capabilities import AuthorVectors, TopicWords
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import FittedModel, ModelFigure, Outputs
from authorlab.tasks.ranking import unit_rows
lazy from authorlab.analysis.keywords import Vocabulary, format_top_words
lazy from authorlab.analysis.panel import build_group_matrix
lazy from authorlab.analysis.similar_authors import build_word_profiles
lazy from authorlab.display.plotting import add_hover_labels, create_figure, truncate_label, truncate_labels

MAX_AUTHOR_COUNT = 1000
MAX_CLUSTER_COUNT = 10
MAX_LABEL_COUNT = 25  # the other names appear on hover
MIN_TSNE_AUTHOR_COUNT = 50  # with fewer, two principal components separate the authors well enough
TSNE_INPUT_DIMENSIONS = 50


def sort_authors_by_output(model: FittedModel) -> np.ndarray:
    """Return the author indices by descending number of training texts, or in order if that is unknown."""
    pipeline = model.pipeline
    text_counts = pipeline.call(TopicWords.topics).texts_by_author if pipeline.provides(TopicWords) else None
    if text_counts is None and (texts := model.texts()):
        text_counts = texts.written_by(pipeline.authors).sum(axis=0)
    return np.arange(len(pipeline.authors)) if text_counts is None else np.argsort(-text_counts, kind="stable")


def plot_author_map(model: FittedModel) -> Figure | None:
    """Plot the most prolific authors in two dimensions, coloured by cluster, with each cluster's keywords."""
    selected = sort_authors_by_output(model)[:MAX_AUTHOR_COUNT]
    names = model.pipeline.authors[selected]
    vectors = model.pipeline.call(AuthorVectors.author_vectors)[selected]
    vectors = unit_rows(vectors - vectors.mean(axis=0))
    if len(names) < 3 or not vectors.any():
        return None
    points = _project_to_plane(vectors)
    cluster_count = min(MAX_CLUSTER_COUNT, round(len(names) ** 0.5))
    clusters = AgglomerativeClustering(cluster_count).fit_predict(points)
    texts = model.texts()
    keywords = _describe_clusters(texts, names, clusters) if texts and "text" in texts.rows else []
    title = f"Author map ({'t-SNE' if len(names) >= MIN_TSNE_AUTHOR_COUNT else 'PCA'}), coloured by cluster"
    if len(model.pipeline.authors) > MAX_AUTHOR_COUNT:
        title += f": the {MAX_AUTHOR_COUNT:,} most prolific"
    with create_figure(title, 8, 5.6 + 0.1 * len(keywords)) as figure:
        axes = figure.add_subplot()
        for cluster in range(cluster_count):
            x, y = points[clusters == cluster].T
            label = truncate_label(keywords[cluster], 55) if keywords else ""
            axes.scatter(
                x, y, 12 if len(names) > 100 else 36, color=f"C{cluster}", alpha=0.7, linewidths=0, label=label
            )
        add_hover_labels(axes, points, names)
        _annotate_without_overlap(axes, points, names)
        axes.margins(0.08)
        axes.set_axis_off()
        if any(keywords):
            figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=8)
    return figure


def _project_to_plane(vectors: np.ndarray) -> np.ndarray:
    padded = np.pad(vectors, ((0, 0), (0, 1)))  # guarantees two components
    left_vectors, singular_values, _ = np.linalg.svd(padded, full_matrices=False)
    components = (left_vectors * singular_values)[:, :TSNE_INPUT_DIMENSIONS]
    if len(vectors) < MIN_TSNE_AUTHOR_COUNT:
        return components[:, :2]
    return TSNE(random_state=0, max_iter=500).fit_transform(components)


def _describe_clusters(texts: Corpus, names: pd.Index, clusters: np.ndarray) -> list[str]:
    """Return, for each cluster, the words that its authors use more than the average cluster's."""
    vocabulary = Vocabulary.fit(texts)
    averaging = build_group_matrix(clusters, 1 / np.bincount(clusters)[clusters])
    profiles = (averaging @ build_word_profiles(texts, vocabulary, names)).toarray()
    return [format_top_words(vocabulary.words, profile - profiles.mean(axis=0), 4) for profile in profiles]


def _annotate_without_overlap(axes: Axes, points: np.ndarray, names: pd.Index) -> None:
    """Label the points in order, skipping each whose label would overlap an earlier one."""
    normalised = (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(1e-30)
    labelled: list[tuple[float, float]] = []
    for name, point, (x, y) in zip(truncate_labels(names, 22), points, normalised):
        is_clear = all(abs(x - other_x) > 0.2 or abs(y - other_y) > 0.035 for other_x, other_y in labelled)
        if is_clear and len(labelled) < MAX_LABEL_COUNT:
            axes.annotate(name, point, (0, 4), textcoords="offset points", ha="center", fontsize=7)
            labelled.append((x, y))


OUTPUTS = Outputs(figures={"authors": ModelFigure(plot_author_map, AuthorVectors, is_slow=True)})
