"""`predict --what matches`: the affinity of every submission with every reviewer."""

import numpy as np
import pandas as pd

from authorlab.core.capabilities import Affinities, AuthorScores
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import Outputs, Prediction, PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.tasks.batching import iter_encoded_blocks
from authorlab.utils.errors import require_finite


def compute_affinities(pipeline: Pipeline, encoded: Corpus) -> np.ndarray:
    """Return scores of shape (rows of `encoded`, authors) that are comparable across rows, as far as the model allows.

    They are its affinities, or else its probabilities, or else its scores, which may be shifted by a constant per row.
    """
    if pipeline.provides(Affinities):
        return require_finite(pipeline.call_encoded(Affinities.affinities, encoded))
    probabilities = pipeline.predict_probabilities(encoded)
    if probabilities is not None:
        return require_finite(probabilities)
    return require_finite(pipeline.call_encoded(AuthorScores.author_scores, encoded))


def predict_matches(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> pd.DataFrame:
    """Return the `score` of every pair of a text in `data` and an author, in the format of assignment solvers."""
    blocks = iter_encoded_blocks(pipeline, data.anonymous(), len(pipeline.authors))
    scores = np.concatenate(
        [np.empty(0, np.float32), *(compute_affinities(pipeline, block).ravel() for block in blocks)]
    )
    rows, authors = np.divmod(np.arange(len(scores)), len(pipeline.authors))
    return pd.DataFrame({"id": pd.Index(data.ids)[rows], "author": pipeline.authors[authors], "score": scores})


OUTPUTS = Outputs(predictions={"matches": Prediction(predict_matches, AuthorScores)})
