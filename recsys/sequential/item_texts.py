"""Initial item embeddings from the items' texts."""

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from authorlab.core.context import Context
from authorlab.core.corpus import Corpus, Source, build_authorship_matrix
from authorlab.core.encoder import Encoder
from authorlab.encoders.lsa import compute_principal_directions
from authorlab.utils.errors import UserError
from recsys.tfidf import get_descriptions


def embed_item_texts(
    encoder: Encoder, items: pd.Index, data: Corpus, dimensions: int, context: Context
) -> np.ndarray | None:
    """Fit `encoder` to the texts of `items`, and reduce its vectors to their principal components.

    Args:
        encoder: Any encoder of vectors, dense or sparse.
        items: The catalogue.
        data: The training rows. Without an item table, an item's text is its reviews among them.
        dimensions: The number of components.
        context: The context of the encoder's fit.

    Returns:
        An array of shape (`items`, `dimensions`), or None for `encoder=none`. Its non-zero entries have unit variance.
        An item without text has a row of zeros, and components beyond the encoder's rank are zero.
    """
    if type(encoder) is Encoder:
        return None
    texts = get_descriptions(items, data)
    if data.source.items is None and "text" in data.rows:
        reviews = data.rows["text"].groupby(data.rows["item"], observed=True).agg("\n".join)
        texts = reviews.set_axis(reviews.index.astype(str)).reindex(items, fill_value="")
    has_text = (texts.str.strip() != "").to_numpy()
    if not has_text.any():
        raise UserError("the encoder initialises items from their text, but none has any; set dataset.items_path")
    positions = np.arange(has_text.sum())
    rows = pd.DataFrame({"row": positions, "text": texts[has_text].astype(str).array})
    authorship = build_authorship_matrix(positions, positions, (len(rows), len(rows)))
    corpus = Corpus(rows, items[has_text], authorship, Source(rows, len(rows)))
    vectors = encoder.fit_transform(corpus, context.child("encoder"))
    if not issparse(vectors):
        if not isinstance(vectors, np.ndarray) or vectors.ndim != 2:
            raise UserError("item embeddings need an encoder of vectors, such as encoder=lsa or encoder=minilm")
        vectors = vectors - vectors.mean(axis=0)
    components = vectors @ compute_principal_directions(vectors, dimensions)
    components -= components.mean(axis=0)
    embeddings = np.zeros((len(items), dimensions), np.float32)
    embeddings[has_text, : components.shape[1]] = components / max(components.std(), 1e-9)
    return embeddings
