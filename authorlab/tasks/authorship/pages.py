"""The pages that `predict --out FILE.html` writes for attribution."""

from dataclasses import replace

import pandas as pd

from authorlab.core.capabilities import FeatureEvidence
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.display.elements import Image, Page, Table
from authorlab.tasks.authorship.evidence import plot_evidence, predict_evidence
from authorlab.tasks.authorship.rolling import plot_rolling, predict_rolling
from authorlab.tasks.authorship.top_authors import predict_authors

TITLE = "Authorship"
EMPTY_HEADLINE = "The input has no text."
MAX_PLOTTED_TEXTS = 50
MAX_HEADLINE_AUTHORS = 3
EVIDENCE_CAPTION = (
    "A weight is a feature's contribution to the log-odds of the author over the runner-up, and rates are per 1,000 "
    "words. A feature that the text lacks can count too. In masked n-grams, * is any uncommon word; in shapes, x is "
    "letters."
)


def build_attribution_page(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> Page:
    """Build a page with each text's most probable author and, if the model has it, the evidence."""
    has_evidence = pipeline.provides(FeatureEvidence)
    predictions = predict_authors(pipeline, data, replace(options, words=0) if has_evidence else options)
    best = _select_best(predictions)
    sections: list[Table | Image | str] = [Table.from_frame("Most probable authors", best)]
    if has_evidence:
        plotted = data.take(slice(MAX_PLOTTED_TEXTS))
        evidence = predict_evidence(pipeline, plotted, replace(options, words=2 * options.words))
        limit_note = f" The first {MAX_PLOTTED_TEXTS} texts are plotted." if len(data) > len(plotted) else ""
        sections.append(EVIDENCE_CAPTION + limit_note)
        for text_id, rows in evidence.groupby("id", sort=False):
            ranking = predictions[predictions["id"] == text_id].filter(["author", "probability", "score"])
            details = rows.drop(columns="id").round(3).astype(object).fillna("")
            sections += [
                Table.from_frame(str(text_id), ranking),
                Image(f"evidence {text_id}", plot_evidence(rows)),
                Table.from_frame(f"The evidence for {text_id} as a table", details, is_collapsed=True),
            ]
    return Page(TITLE, _describe_attributions(best, "texts"), sections)


def build_rolling_page(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> Page:
    """Build a page with the rolling attribution of each text."""
    windows = predict_rolling(pipeline, data, options)
    texts = list(windows.groupby("id", sort=False))[:MAX_PLOTTED_TEXTS]
    images = [Image(f"rolling {text_id}", plot_rolling(rows)) for text_id, rows in texts]
    best = _select_best(windows)
    table = Table.from_frame("The most probable author of each window", best)
    return Page(TITLE, _describe_attributions(best, "windows"), [*images, table])


def _select_best(predictions: pd.DataFrame) -> pd.DataFrame:
    return predictions[predictions["rank"] == 1].drop(columns="rank")


def _describe_attributions(best: pd.DataFrame, unit: str) -> str:
    """Summarise the most probable author of each of the `unit` (texts or windows) in one sentence."""
    if best.empty:
        return EMPTY_HEADLINE
    if len(best) == 1:
        row = best.iloc[0]
        probability = f", with a probability of {row['probability']:.3g}" if "probability" in row else ""
        return f"The most probable author of {row['id']} is {row['author']}{probability}."
    counts = best["author"].value_counts().head(MAX_HEADLINE_AUTHORS)
    leaders = ", ".join(f"{author} for {count:,}" for author, count in counts.items())
    return f"Of {len(best):,} {unit}, the most probable author is {leaders}."
