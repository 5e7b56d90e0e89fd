"""The figure of style changes along a document."""

from itertools import pairwise

import pandas as pd
lazy from matplotlib.figure import Figure

lazy from authorlab.display.plotting import PRIMARY_COLOUR, add_hover_labels, create_figure, truncate_label


def plot_style_changes(boundaries: pd.DataFrame) -> Figure:
    """Plot the probability of a change at the `boundaries` of one document, and shade every other segment."""
    changes = boundaries[boundaries["change"]]
    end = boundaries["words_before"].max() * (1 + 1 / len(boundaries))
    with create_figure(f"Style changes in {truncate_label(boundaries['id'].iloc[0], 60)}", 8, 2.8) as figure:
        axes = figure.add_subplot()
        for start, stop in list(pairwise([0, *changes["words_before"], end]))[1::2]:
            axes.axvspan(start, stop, color="whitesmoke")
        axes.vlines(boundaries["words_before"], 0, boundaries["probability"], color=PRIMARY_COLOUR, linewidth=1)
        axes.plot(boundaries["words_before"], boundaries["probability"], ".", color=PRIMARY_COLOUR, markersize=3)
        axes.plot(changes["words_before"], changes["probability"], "o", color="tab:red", label="detected change")
        add_hover_labels(axes, boundaries[["words_before", "probability"]].to_numpy(), boundaries["next_paragraph"])
        axes.set(xlim=(0, end), ylim=(-0.02, 1.05), xlabel="position, in words", ylabel="probability of a change")
        if len(changes):
            figure.legend(loc="outside lower right", frameon=False)
    return figure
