"""The predictions, exports and figures of a style-change detector."""

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from authorlab.analysis.paragraphs import split_documents
from authorlab.core.capabilities import StyleChanges
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import Export, ExportOptions, FittedModel, ModelFigure, Outputs, Prediction, PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.display.elements import Image, Page, Table
from authorlab.tasks.style_change.figures import plot_style_changes

EXCERPT_LENGTH = 60  # characters
MAX_PLOTTED_DOCUMENTS = 50


def predict_style_changes(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> pd.DataFrame:
    """Return a row per paragraph boundary of each document.

    Returns:
        The document's `id`; `boundary` and `words_before`, the numbers of paragraphs and of words before it; the
        `probability` that the author changes; the decision `change`; and the start of the `next_paragraph`.
    """
    documents = split_documents(data)
    records = []
    for document_id, paragraphs in zip(data.ids, documents):
        word_counts = np.cumsum([len(paragraph.split()) for paragraph in paragraphs])
        for boundary, paragraph in enumerate(paragraphs[1:], 1):
            records.append((document_id, boundary, word_counts[boundary - 1], paragraph[:EXCERPT_LENGTH]))
    table = pd.DataFrame(records, columns=["id", "boundary", "words_before", "next_paragraph"])
    changes: pd.DataFrame = pipeline.call(StyleChanges.style_changes, documents)
    return pd.concat([table.drop(columns="next_paragraph"), changes, table["next_paragraph"]], axis=1)


def build_style_change_page(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> Page:
    """Build a page with each document's figure, and the detected changes."""
    table = predict_style_changes(pipeline, data, options)
    documents = list(table.groupby("id", sort=False))[:MAX_PLOTTED_DOCUMENTS]
    images = [Image(f"style changes {document_id}", plot_style_changes(rows)) for document_id, rows in documents]
    changes = table[table["change"]].drop(columns="change")
    headline = f"The author changes at {len(changes):,} of {len(table):,} paragraph boundaries."
    return Page("Style changes", headline, [*images, Table.from_frame("Detected changes", changes)])


def export_style_changes(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return the boundaries of the training documents."""
    return predict_style_changes(model.pipeline, model.required_texts(options.data), PredictOptions())


def plot_first_document(model: FittedModel) -> Figure | None:
    """Plot the changes in the first training document, if it has two paragraphs."""
    if not (texts := model.texts()):
        return None
    table = predict_style_changes(model.pipeline, texts.take(slice(1)), PredictOptions())
    return plot_style_changes(table) if len(table) else None


OUTPUTS = Outputs(
    predictions={
        "style_changes": Prediction(
            predict_style_changes, StyleChanges, ("text",), build_page=build_style_change_page, plot=plot_style_changes
        )
    },
    exports={"style_changes": Export(export_style_changes, StyleChanges, needs_texts=True)},
    figures={"first_document": ModelFigure(plot_first_document, StyleChanges)},
)
