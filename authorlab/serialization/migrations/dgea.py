"""Migrations of the models in `dgea` from formats 1 to 3."""

import numpy as np
from scipy.sparse import eye_array

from authorlab.serialization.migrations.registry import (
    State,
    register_parameters,
    register_record,
    rename_keys,
    state_migration,
)
from authorlab.serialization.records import build_record

FEATURE_NAMES = {
    "own_gaussian": "scaled_gaussian",
    "focus": "centroid_norm",
    "silence": "staleness",
    "words_clue": "words_mixture",
    "characters_clue": "characters_mixture",
    "own": "self",
    "borrowed": "propagated",
}

register_record("Trajectories", "authorlab.Trajectories")
register_record("Metric", "dgea.LearnedProjection", renamed={"centre": "center"})
register_record(
    "Profiles",
    "dgea.AuthorProfiles",
    renamed={
        "metric": "projection",
        "documents": "effective_counts",
        "spread": "variance_scales",
        "output": "activity",
    },
    transform=lambda values: rename_keys(values["activity"], **FEATURE_NAMES),
)
register_record(
    "Mixtures",
    "dgea.AuthorKernelDensity",
    renamed={"stretch": "direction_scales", "centres": "centers", "shares": "weights"},
    absent={"concentration": 16},
)
register_record(
    "Lexicon",
    "dgea.NgramLanguageModel",
    renamed={"lift": "log_ratios", "dilution": "log_normalizers"},
    absent={"mixture_floor": 0.3},
    transform=lambda values: values.update(ngram_length=2 if values["kind"] == "words" else 4),
)

register_parameters("dgea.gaussian.HierarchicalModel", absent={"variance_prior": False})
register_parameters("dgea.baselines.dar.DAR", renamed={"cooling": "annealing"}, absent={"negative_count": None})
register_parameters("dgea.mixture.model.MDGEA", absent={"words": False})
register_parameters("dgea.recurrent.model.RDGEA", absent={"start": "random", "loss": "likelihood"})


@state_migration("dgea.gaussian.GaussianModel")
def _migrate_gaussian_model(state: State, parameters: State) -> None:
    rename_keys(state, floor_="min_variance_")
    state["scoring_prior_"] = None
    if "prior_variance_" in state:
        values = {"observation_variance": state.pop("prior_variance_"), "count": state.pop("prior_documents_")}
        state["scoring_prior_"] = build_record("dgea.VariancePrior", values)


@state_migration("dgea.gaussian.HierarchicalModel")
def _migrate_hierarchical_model(state: State, parameters: State) -> None:
    state["prior_"] = None


@state_migration("dgea.baselines.nearest.Nearest")
def _migrate_nearest(state: State, parameters: State) -> None:
    rename_keys(state, texts_="author_texts_")


@state_migration("dgea.recurrent.model.RDGEA")
def _migrate_rdgea(state: State, parameters: State) -> None:
    rename_keys(state, centre_="center_")
    state["log_prior_"] = None
    state["weights_"] = {
        name.replace("spread_sequence.", "variance_sequence.").replace("spread.", "variance_head."): value
        for name, value in state["weights_"].items()
    }


@state_migration("dgea.mixture.model.MDGEA")
def _migrate_mdgea(state: State, parameters: State) -> None:
    rename_keys(
        state,
        weights_="vector_weights_",
        worded_weights_="text_weights_",
        borrowing_="propagation_weights_",
        mixtures_="kernel_density_",
        lexicons_="language_models_",
        spread_="population_variance_",
    )
    for name in ("vector_weights_", "text_weights_", "propagation_weights_"):
        rename_keys(state.setdefault(name, {}), **FEATURE_NAMES)
    state.setdefault("language_models_", [])
    state["recurrent_"] = None
    if "vectors_" in state:
        state["author_texts_"] = state["kernel_density_"].weights
    else:  # formats 1 and 2 store no texts, so each author's last mean is their one text
        means = state["trajectories_"].mean[state["trajectories_"].last]
        state["vectors_"] = means / np.linalg.norm(means, axis=1, keepdims=True).clip(1e-30)
        state["author_texts_"] = eye_array(len(means), format="csr")
