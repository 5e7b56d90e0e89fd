"""Migrations of the models in `stylometry` from formats 1 to 3."""

import numpy as np

from authorlab.serialization.migrations.registry import (
    State,
    register_parameters,
    register_record,
    rename_keys,
    state_migration,
)

register_record(
    "Calibration",
    "stylometry.Calibration",
    renamed={"powers": "temperature_exponents", "cue_range": "covariate_range", "doubt": "uniform_weight"},
    absent={"uniform_weight": 0.0, "tail": 0.0, "author_offsets": None, "is_scale_free": False},
)
register_record(
    "Familiarity",
    "stylometry.OutlierDetector",
    renamed={
        "counts": "author_counts",
        "files": "file_counts",
        "log_sizes": "log_size_range",
        "spread": "deviation",
        "short": "short_length",
    },
)
register_record("Population", "stylometry.BackgroundModel")
register_record("RatioCalibration", "stylometry.RatioCalibration", renamed={"sizes": "size_range"})
register_record("Reference", "stylometry.Reference", renamed={"keys": "text_hashes", "populations": "backgrounds"})
register_record("LinearScorer", "authorlab.LinearScorer")
register_record("DenseSVM", "authorlab.DenseSVM")

register_parameters("stylometry.attribution.base.Attributor", absent={"balance": None, "drop_duplicates": False})
register_parameters("stylometry.attribution.ensemble.Ensemble", absent={"pieces": False, "layout": True})
register_parameters("stylometry.verification.verifier.Verifier", absent={"length_exponent": 0})


@state_migration("stylometry.attribution.base.Attributor")
def _migrate_attributor(state: State, parameters: State) -> None:
    state["margin_model_"] = None
    state["outlier_detector_"] = state.pop("familiarity_", None)
    rename_keys(state, constant_="regularization_", influence_="member_influences_", largest_="max_frequencies_")


@state_migration("stylometry.attribution.linear.NgramAttributor")
def _migrate_ngram_attributor(state: State, parameters: State) -> None:
    state["author_means_"] = None


@state_migration("stylometry.attribution.majority.Majority")
def _migrate_majority(state: State, parameters: State) -> None:
    rename_keys(state, shares_="priors_")


@state_migration("stylometry.verification.verifier.Verifier")
def _migrate_verifier(state: State, parameters: State) -> None:
    rename_keys(state, familiarity_="outlier_detector_")
    state.update(mask_=None, impostors_=None, mismatch_model_=None, trial_kinds_=[], trial_ratios_=np.zeros(0))
