"""The exports of models with author vectors."""

import pandas as pd

from authorlab.core.capabilities import AuthorVectors
from authorlab.core.outputs import Export, ExportOptions, FittedModel, Outputs
lazy from authorlab.analysis.similar_authors import find_similar_authors


def export_author_vectors(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return a row per training author, with a column per dimension of their vector."""
    vectors = pd.DataFrame(model.pipeline.call(AuthorVectors.author_vectors)).add_prefix("vector_")
    return pd.concat([pd.DataFrame({"author": model.pipeline.authors}), vectors], axis=1)


def export_similar_authors(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return each author's `options.top` nearest neighbours, with the words that they share."""
    texts = model.texts(options.data) if options.words else None
    return find_similar_authors(model.pipeline, options.top, options.period, model.period_unit, texts, options.words)


OUTPUTS = Outputs(
    exports={
        "authors": Export(export_author_vectors, AuthorVectors),
        "similar": Export(export_similar_authors, AuthorVectors, ("top", "period"), needs_texts=True),
    }
)
