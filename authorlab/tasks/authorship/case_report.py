"""The case report that `predict --what ratios --out FILE.html` writes."""

from dataclasses import replace

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from authorlab.core.capabilities import RatioReference
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.display.elements import Image, Page, Table
from authorlab.tasks.authorship.pages import EMPTY_HEADLINE, TITLE
from authorlab.tasks.authorship.ratios import predict_ratios
lazy from authorlab.datasets.preprocessing.chunking import split_text
lazy from authorlab.datasets.preprocessing.corpus_builder import TableSchema, build_corpus
lazy from authorlab.display.plotting import create_figure

MAX_CASE_COUNT = 5  # the ratios, from the highest, that get a figure and passages
PASSAGE_LENGTH = 500  # characters
MAX_PASSAGE_COUNT = 100  # scored per text, evenly spaced
SHOWN_PASSAGE_COUNT = 3  # for either hypothesis
MAX_TABLE_AUTHORS = 100


def build_verification_page(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> Page:
    """Build a page with the ratios, their rank among the calibration trials, the passages and the reference."""
    ratios = predict_ratios(pipeline, data, options)
    sections: list[Table | Image | str] = [Table.from_frame("Likelihood ratios", ratios)]
    if ratios.empty:
        return Page(TITLE, EMPTY_HEADLINE, sections)
    authors = trials = pd.DataFrame()
    if pipeline.provides(RatioReference):
        authors, trials = pipeline.call(RatioReference.ratio_reference)
    texts = np.repeat(data.rows["text"].to_numpy(), len(ratios) // len(data))
    for index in ratios["log10_lr"].nlargest(MAX_CASE_COUNT).index:
        case = ratios.loc[index]
        name = f"{case['id']} against {case.get('author', 'the known texts')}"
        if len(trials):
            sections += [Image(name, plot_case(name, case, trials)), _describe_rank(case["log10_lr"], trials)]
        if case["log10_lr"]:
            passages = select_passages(pipeline, texts[index], case.get("author"), options)
            note = "Each passage is verified alone. A positive log10_lr supports the same author."
            sections.append(Table.from_frame(f"The passages that weigh most: {name}", passages, note))
    if len(authors):
        note = f"{authors['tokens'].sum():,} tokens in {authors['chunks'].sum():,} chunks by {len(authors):,} authors."
        sections.append(Table.from_frame("The reference", authors.nlargest(MAX_TABLE_AUTHORS, "tokens"), note))
    return Page(TITLE, _describe_highest_ratio(ratios), sections)


def select_passages(pipeline: Pipeline, text: str, author: str | None, options: PredictOptions) -> pd.DataFrame:
    """Return the passages of `text` with the most extreme ratios for `author`, or for the only known author."""
    passages = pd.Series(split_text(text, max(1, len(text) // PASSAGE_LENGTH)), dtype=str)
    table = pd.DataFrame({"first_word": 1 + passages.str.split().str.len().cumsum().shift(fill_value=0)})
    table = table.assign(passage=passages.str.split().str.join(" ")).query("passage != ''")
    table = table.iloc[:: 1 + len(table) // MAX_PASSAGE_COUNT]
    if author is not None and options.known is not None:
        options = replace(options, known=options.known.by([author]))
    corpus = build_corpus(pd.DataFrame({"text": table["passage"].tolist()}), TableSchema(), needs=(), known=())
    table.insert(1, "log10_lr", predict_ratios(pipeline, corpus, options)["log10_lr"].to_numpy())
    table = table.sort_values("log10_lr", ascending=False)
    supporting, opposing = table.query("log10_lr > 0"), table.query("log10_lr < 0")
    return pd.concat([supporting.head(SHOWN_PASSAGE_COUNT), opposing.tail(SHOWN_PASSAGE_COUNT)])


def plot_case(name: str, case: pd.Series, trials: pd.DataFrame) -> Figure:
    """Plot the ratio and interval of `case` over a histogram of each kind of calibration trial in `trials`."""
    bins = np.histogram_bin_edges(trials["log10_lr"], 30).tolist()
    with create_figure(name) as figure:
        axes = figure.add_subplot()
        for kind, ratios in trials.groupby("kind")["log10_lr"]:
            weights = np.full(len(ratios), 1 / len(ratios))
            axes.hist(ratios, bins, weights=weights, alpha=0.5, label=f"{kind} ({len(ratios):,} trials)")
        axes.axvspan(case["log10_lr_low"], case["log10_lr_high"], color="black", alpha=0.15, linewidth=0)
        axes.axvline(case["log10_lr"], color="black", label="this case, with its interval")
        axes.set(xlabel="log₁₀ likelihood ratio", ylabel="proportion of calibration trials")
        figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _describe_rank(log10_ratio: float, trials: pd.DataFrame) -> str:
    fractions = (trials["log10_lr"].round(4) >= log10_ratio).groupby(trials["kind"]).mean()
    parts = "; ".join(f"{kind}: {fraction:.1%}" for kind, fraction in fractions.items())
    return f"Calibration trials with a ratio at least as high ({parts})."


def _describe_highest_ratio(ratios: pd.DataFrame) -> str:
    highest = ratios.loc[ratios["log10_lr"].idxmax()]
    among = f", the highest of {len(ratios):,} ratios," if len(ratios) > 1 else ""
    known = highest.get("author", "the known texts")
    note = f" {highest['note'].capitalize()}." if highest.get("note") else ""
    return f"For {highest['id']} against {known}{among} there is {highest['wording']}.{note}"
