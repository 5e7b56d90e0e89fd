"""The predictions and exports of models with trajectories."""

import numpy as np
import pandas as pd

from authorlab.analysis.change_points import ChangePointDetector
from authorlab.core.capabilities import AuthorTrajectories
from authorlab.core.corpus import Corpus
from authorlab.core.outputs import ExportOptions, FittedModel, PredictOptions
from authorlab.core.pipeline import Pipeline
from authorlab.core.trajectories import Trajectories
from authorlab.utils.errors import UserError
lazy from authorlab.analysis.change_detection import detect_changes
lazy from authorlab.analysis.change_table import build_change_table
lazy from authorlab.analysis.forecast_keywords import describe_forecasts
lazy from authorlab.analysis.shared_drift import build_drift_table
lazy from authorlab.datasets.preprocessing.periods import format_periods

KEY_COLUMNS = ["author", "period", "texts"]


def predict_trajectories(pipeline: Pipeline, data: Corpus, options: PredictOptions) -> pd.DataFrame:
    """Return a row per author and period in `data`, then each author's forecast, with its words and nearest texts."""
    data = pipeline.encode(data)
    trajectories = pipeline.call_encoded(AuthorTrajectories.trajectories, data)
    means, variances = trajectories.forecast()
    next_periods = format_periods(trajectories.period[trajectories.last] + 1, data.source.period)
    forecast_keys = pd.DataFrame({"author": trajectories.authors, "period": next_periods, "texts": 0})
    forecasts = pd.concat([forecast_keys, _tabulate_moments(means, variances)], axis=1)
    table = pd.concat([_tabulate_trajectories(trajectories, data.source.period), forecasts])
    table = table.sort_values("author", kind="stable", ignore_index=True)
    keys = table[KEY_COLUMNS].assign(forecast=table["texts"] == 0)
    if "text" in data.rows and len(data):
        descriptions = describe_forecasts(data, trajectories.authors, means, options.words)
        forecast_authors = keys["author"].where(keys["forecast"])
        descriptions = descriptions.set_axis(trajectories.authors).reindex(forecast_authors, fill_value="")
        keys = keys.join(descriptions.set_axis(keys.index))
    return pd.concat([keys, table.drop(columns=KEY_COLUMNS)], axis=1)


def export_trajectories(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return a row per training author and active period, with the mean and variance of their Gaussian."""
    return _tabulate_trajectories(model.pipeline.call(AuthorTrajectories.trajectories), model.period_unit)


def export_changes(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return each author's most significant change point, relative to the shared drift."""
    changes, texts = detect_changes(model.pipeline, model.texts(options.data))
    return build_change_table(changes, model.period_unit, texts, options.words)


def export_change_points(model: FittedModel, options: ExportOptions, detector: ChangePointDetector) -> pd.DataFrame:
    """Return a row per significant change point, with an interval for its date and an effect size."""
    changes, texts = detect_changes(model.pipeline, model.required_texts(options.data))
    if texts is None:
        raise UserError("change points need texts with times; set dataset.columns.time")
    return detector.detect(changes, texts, options.words)


def export_drift(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return the drift that all authors share, by period."""
    changes, texts = detect_changes(model.pipeline, model.texts(options.data))
    return build_drift_table(changes, model.period_unit, texts, options.words)


def _tabulate_trajectories(trajectories: Trajectories, period_unit: str) -> pd.DataFrame:
    """Return a row per author and period. `uncertainty` is the standard deviation of the mean, over all dimensions."""
    keys = {
        "author": trajectories.authors[trajectories.author],
        "period": format_periods(trajectories.period, period_unit),
        "texts": trajectories.count.astype(int),
        "uncertainty": trajectories.uncertainty.mean(axis=1) ** 0.5,
    }
    return pd.concat([pd.DataFrame(keys), _tabulate_moments(trajectories.mean, trajectories.variance)], axis=1)


def _tabulate_moments(means: np.ndarray, variances: np.ndarray) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(means).add_prefix("mean_"), pd.DataFrame(variances).add_prefix("variance_")], axis=1)
