"""R-DGEA's logit as a feature of M-DGEA."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from authorlab.config.catalog import load_option, merge_configs
from authorlab.core.context import Context
from authorlab.core.corpus import Corpus
from authorlab.core.pipeline import Pipeline
from authorlab.splits.inner import iter_inner_folds
from authorlab.utils.errors import UserError
from dgea.statistics import SufficientStatistics
lazy from dgea.recurrent.model import RDGEA

PLACEHOLDER_ENCODER = {"name": "text", "_target_": "authorlab.encoders.text.TextEncoder", "layout": False}

type VectorScorer = Callable[[np.ndarray], np.ndarray]  # from (texts, dimensions) to (texts, authors)


def fit_recurrent_pipeline(data: Corpus, options: dict[str, Any], context: Context) -> Pipeline:
    """Fit `model=rdgea` with the parameters `options` to the encoded `data`.

    It holds out the fold on which M-DGEA fits its weights, so its own weight comes from texts it was not trained on.
    The pipeline only stores the model: its encoder is a placeholder that never runs.
    """
    fold = next(iter_inner_folds(data, context.splitter), None)
    if fold is None or SufficientStatistics.from_corpus(fold.train).lengths.max() < 2:
        raise UserError(
            "model.recurrent=true needs authors with two or more training periods besides the held-out one; "
            "drop it, or try a finer dataset.period"
        )
    config = merge_configs(load_option("model", "rdgea"), options)
    del config["usual"]
    if config["loss"] != "contrastive" or config["scoring"] != "auto":
        raise UserError("model.recurrent_options cannot set loss or scoring: the feature is the contrastive logit")
    pipeline = Pipeline({"encoder": PLACEHOLDER_ENCODER, "model": config})
    pipeline.model.authors_ = data.authors
    pipeline.model.fit(data, context)
    return pipeline


def build_recurrent_scorer(pipeline: Pipeline | None, history: Corpus | None = None) -> VectorScorer | None:
    """Return the scorer of the fitted `pipeline`, if any, for the authors of `history` or else of its training data."""
    return cast(RDGEA, pipeline.model).build_scorer(history) if pipeline else None
