"""Break a metric down by the length of the user's training history."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from authorlab.core.outputs import MethodResults
lazy from authorlab.display.plotting import create_figure, truncate_labels

BAND_MINIMA = np.array([0, 1, 2, 5, 10, 20, 50, 200])
BAND_LABELS = np.array(["0", "1", "2-4", "5-9", "10-19", "20-49", "50-199", "200+"])
MAX_PLOTTED_METHODS = 8


def assign_bands(history_lengths: pd.Series) -> np.ndarray:
    """Return the index, in `BAND_LABELS`, of each of `history_lengths`."""
    return np.searchsorted(BAND_MINIMA, history_lengths, side="right") - 1


def plot_by_history(results: list[MethodResults], metric: str) -> Iterator[tuple[str, Figure]]:
    """Yield a plot of `metric` against history length, with a line per entry of `results`, if the length varies."""
    means = {}
    for method_results in results[:MAX_PLOTTED_METHODS]:
        table = method_results.read_table("by_history")
        if "by" in table:
            table = table[table["by"] == "user_ratings"]
        if metric in table:
            means[method_results.label] = table.groupby("band")[metric].mean()
    lines = pd.DataFrame(means).reindex(BAND_LABELS).dropna(how="all")
    if len(lines) > 1:
        with create_figure(f"{metric} by length of history") as figure:
            axes = figure.add_subplot()
            axes.plot(lines.index, lines, marker="o")
            axes.legend(axes.lines, truncate_labels(lines.columns, 50), frameon=False)
            axes.set(xlabel="the user's items in training", ylabel=metric)
        yield "by_history", figure
