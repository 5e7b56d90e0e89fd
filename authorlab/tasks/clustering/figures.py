"""The dendrogram of a clustering."""

import numpy as np
lazy from matplotlib.figure import Figure
lazy from scipy.cluster.hierarchy import leaves_list

from authorlab.core.clusters import Clustering
lazy from authorlab.display.plotting import assign_colours, create_figure, truncate_labels

MAX_LABELLED_LEAVES = 150


def plot_dendrogram(clustering: Clustering, ids: np.ndarray) -> Figure:
    """Plot a `clustering` of two or more texts with these `ids`, with a colour per cluster and the cut as a line."""
    has_words = clustering.labels > 0
    clusters = list(clustering.labels[has_words])
    leaf_count = len(clusters)
    leaf_order = leaves_list(clustering.linkage)
    colours = assign_colours(clusters[leaf] for leaf in leaf_order)
    positions = list(np.argsort(leaf_order).astype(float))
    heights = [0.0] * leaf_count
    title = f"Dendrogram of {leaf_count:,} texts. Estimated number of authors: {clustering.author_count:,}"
    with create_figure(title, height=1.4 + 0.13 * min(leaf_count, MAX_LABELLED_LEAVES)) as figure:
        axes = figure.add_subplot()
        for left, right, height, _ in clustering.linkage:
            left, right = int(left), int(right)
            colour = colours[clusters[left]] if height <= clustering.cut_height else "darkgrey"
            xs = [heights[left], height, height, heights[right]]
            ys = [positions[left], positions[left], positions[right], positions[right]]
            axes.plot(xs, ys, color=colour, linewidth=1)
            positions.append((positions[left] + positions[right]) / 2)
            heights.append(height)
            clusters.append(clusters[left])
        axes.axvline(clustering.cut_height, color="black", linestyle="--", linewidth=0.8)
        axes.set(xlim=(-0.01, 1.01), ylim=(leaf_count, -1), yticks=[], xlabel="mean probability of different authors")
        if leaf_count <= MAX_LABELLED_LEAVES:
            names = [str(name).rsplit("/", 2)[-2:] for name in ids[has_words][leaf_order]]
            axes.set_yticks(range(leaf_count), truncate_labels(map("/".join, names), 40), fontsize=7)
            for label, leaf in zip(axes.get_yticklabels(), leaf_order):
                label.set_color(colours[clusters[leaf]])
    return figure
