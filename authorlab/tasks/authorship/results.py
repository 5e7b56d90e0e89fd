"""The figures and tables of attribution and verification runs."""

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from authorlab.display.elements import Table
from authorlab.tasks.authorship.top_authors import NONE_OF_THESE
lazy from authorlab.display.plotting import create_figure, plot_heat_map

MAX_CONFUSION_AUTHORS = 20
MAX_TABLE_AUTHORS = 100


def plot_confusions(predictions: pd.DataFrame) -> Figure:
    """Plot the row-normalised confusion matrix of the authors with the most test texts in `predictions`."""
    predictions = predictions.replace({"author": "", "predicted": ""}, NONE_OF_THESE)
    authors = predictions["author"].value_counts().index[:MAX_CONFUSION_AUTHORS]
    predictions = predictions[predictions["author"].isin(authors)]
    predicted = predictions["predicted"].where(predictions["predicted"].isin(authors), "(other)")
    fractions = pd.crosstab(predictions["author"], predicted, normalize="index")
    columns = [*authors, *fractions.columns.difference(authors)]
    return plot_heat_map("Confusion matrix", fractions.reindex(index=authors, columns=columns, fill_value=0))


def tabulate_recall(predictions: pd.DataFrame) -> Table:
    """Tabulate each author's recall in `predictions`, and the author most often predicted in their place."""
    predictions = predictions.replace({"author": "", "predicted": ""}, NONE_OF_THESE)
    errors = predictions[predictions["accuracy"] == 0].value_counts(["author", "predicted"]).reset_index()
    commonest_errors = errors.drop_duplicates("author").set_index("author")["predicted"].astype(str)
    authors = predictions.groupby("author")["accuracy"].agg(texts="size", recall="mean")
    authors["most often confused with"] = commonest_errors.reindex(authors.index, fill_value="")
    authors = authors.sort_values("texts", ascending=False, kind="stable").reset_index()
    note = ""
    if len(authors) > MAX_TABLE_AUTHORS:
        note = f"The {MAX_TABLE_AUTHORS} of {len(authors):,} authors with the most test texts."
    return Table.from_frame("Recall per author, in %", authors.head(MAX_TABLE_AUTHORS), note)


def tabulate_members(member_counts: pd.DataFrame) -> Table:
    """Tabulate the accuracy of each member of an ensemble, from a run's `members` table."""
    totals = member_counts.groupby("member", sort=False)[["right", "texts"]].sum()
    accuracies = (100 * totals["right"] / totals["texts"]).rename("accuracy").reset_index()
    return Table.from_frame("Each member's accuracy, in %", accuracies, "Over texts by a known author.")


def plot_tippett(log10_ratios: np.ndarray, is_same: np.ndarray) -> Figure:
    """Plot the distribution function of the same-author ratios, and the survival function of the others."""
    with create_figure("Tippett plot") as figure:
        axes = figure.add_subplot()
        for expects_same, name in ((True, "same author"), (False, "different authors")):
            ratios = log10_ratios[is_same == expects_same]
            is_misleading = ratios < 0 if expects_same else ratios > 0
            label = f"{name}: {is_misleading.mean():.0%} of {len(ratios):,} trials are misleading"
            axes.ecdf(ratios, complementary=not expects_same, label=label)
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.set(xlabel="log₁₀ likelihood ratio", ylabel="cumulative proportion of trials")
        figure.legend(loc="outside lower center", frameon=False)
    return figure
