"""The figures of a fitted attributor: how its training files cluster by style."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from authorlab.core.capabilities import TextDistances
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import FittedModel, ModelFigure, Outputs, Summary
lazy from authorlab.analysis.text_distances import find_consensus_clusters, join_chunks
lazy from authorlab.display.plotting import add_hover_labels, assign_colours, create_figure, truncate_label

MAX_TREE_LEAVES = 120
MAX_MAP_POINTS = 500
MAX_MAP_LABELS = 30

type Cluster = frozenset[int]


def plot_consensus_tree(model: FittedModel) -> Figure | None:
    """Plot the consensus tree of the training files, or return None if there are fewer than three."""
    files = _load_files(model, MAX_TREE_LEAVES)
    if files is None:
        return None
    with create_figure("Consensus tree by Delta", height=1 + 0.13 * len(files)) as figure:
        draw_tree(figure.add_subplot(), find_consensus_clusters(model.pipeline, files), _get_file_authors(files))
    return figure


def draw_tree(axes: Axes, supports: Mapping[Cluster, float], authors: pd.Series) -> None:
    """Draw a tree of nested clusters.

    Args:
        axes: Where to draw.
        supports: For each cluster of leaf indices, the fraction of trees that contain it. It includes the leaves.
        authors: Each leaf's author, which sets its colour, indexed by the leaf's label.
    """
    colours = assign_colours(authors)
    leaf_positions = iter(range(len(authors)))

    def draw_cluster(cluster: Cluster) -> tuple[float, float]:
        if len(cluster) == 1:
            (leaf,) = cluster
            y = next(leaf_positions)
            label = truncate_label(authors.index[leaf], 40)
            colour = colours[authors.iloc[leaf]]
            axes.annotate(label, (0, y), (3, 0), textcoords="offset points", va="center", fontsize=7, color=colour)
            return 0, y
        descendants = [other for other in supports if other < cluster]
        children = [child for child in descendants if not any(child < other for other in descendants)]
        child_xs, child_ys = np.array([draw_cluster(child) for child in sorted(children, key=min)]).T
        x = child_xs.min() - 1
        y = (child_ys.min() + child_ys.max()) / 2
        axes.hlines(child_ys, x, child_xs, "dimgrey", linewidth=0.8)
        axes.vlines(x, child_ys.min(), child_ys.max(), "dimgrey", linewidth=0.8)
        if supports[cluster] < 1:
            label = f"{supports[cluster]:.0%}"
            axes.annotate(label, (x, y), (-2, 2), textcoords="offset points", ha="right", fontsize=6)
        return x, y

    root_x, _ = draw_cluster(frozenset(range(len(authors))))
    axes.set(xlim=(1.02 * root_x, -0.4 * root_x), ylim=(len(authors), -1))
    axes.set_axis_off()


def plot_text_map(model: FittedModel) -> Figure | None:
    """Plot the training files by classical multidimensional scaling, or return None if there are fewer than three."""
    files = _load_files(model, MAX_MAP_POINTS)
    if files is None:
        return None
    points, explained = _compute_mds(model.pipeline.call(TextDistances.text_distances, files))
    authors = _get_file_authors(files)
    colours = assign_colours(authors)
    with create_figure("Multidimensional scaling of Delta distances") as figure:
        axes = figure.add_subplot()
        axes.scatter(points[:, 0], points[:, 1], s=22, c=[colours[name] for name in authors], alpha=0.8, linewidths=0)
        for author in authors[authors != ""].value_counts().index[:MAX_MAP_LABELS]:
            author_points = points[authors == author]
            centroid = author_points.mean(axis=0)
            if len(author_points) < 10:
                for point in author_points:
                    axes.plot(*zip(centroid, point), color=colours[author], linewidth=0.5, alpha=0.5)
            box = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": colours[author], "alpha": 0.85}
            axes.annotate(truncate_label(author, 20), centroid, ha="center", va="center", fontsize=8, bbox=box)
        add_hover_labels(axes, points, authors.index)
        axes.set(xlabel=f"MDS dimension 1 ({explained[0]:.0%})", ylabel=f"MDS dimension 2 ({explained[1]:.0%})")
        axes.set(xticks=[], yticks=[])
    return figure


def describe_nearest_neighbours(model: FittedModel) -> Summary | None:
    """Count the training files whose nearest neighbour has the same author, if some author has two files."""
    files = _load_files(model, MAX_MAP_POINTS)
    if files is None:
        return None
    authors = _get_file_authors(files).to_numpy()
    if len(set(authors)) in (1, len(authors)):
        return None
    distances = model.pipeline.call(TextDistances.text_distances, files) + np.diag(np.full(len(files), np.inf))
    match_count = np.sum(authors[distances.argmin(axis=1)] == authors)
    return Summary(f"by Delta, {match_count} of {len(files)} files lie nearest to another by the same author")


def _compute_mds(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return coordinates of shape (rows, 2), and the fraction of variance that each dimension explains."""
    squared = distances**2
    gram = (squared.mean(axis=0) + squared.mean(axis=1)[:, None] - squared.mean() - squared) / 2
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    eigenvalues = eigenvalues.clip(0)
    largest = [-1, -2]
    return eigenvectors[:, largest] * np.sqrt(eigenvalues[largest]), eigenvalues[largest] / max(
        eigenvalues.sum(), 1e-30
    )


def _load_files(model: FittedModel, max_count: int) -> Corpus | None:
    texts = model.texts()
    if not texts or "text" not in texts.rows:
        return None
    files = join_chunks(texts, max_count)
    return files if len(files) > 2 else None


def _get_file_authors(files: Corpus) -> pd.Series:
    return pd.Series(files.authors[files.link_authors], files.ids)


OUTPUTS = Outputs(
    figures={
        "tree": ModelFigure(plot_consensus_tree, TextDistances, is_slow=True),
        "texts": ModelFigure(plot_text_map, TextDistances, is_slow=True),
    },
    summaries={TextDistances: describe_nearest_neighbours},
)
