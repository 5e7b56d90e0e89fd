"""Migrations of the models in `topicmodels` from formats 1 to 3."""

import numpy as np

from authorlab.serialization.migrations.registry import State, register_record, rename_keys, state_migration

register_record("Priors", "topicmodels.Priors")
register_record("Sample", "topicmodels.Sample")


@state_migration("topicmodels.attribution.TopicModel")
def _migrate_topic_model(state: State, parameters: State) -> None:
    state.setdefault("svm_", None)
    rename_keys(state, key_="inference_seed_", texts_by_author_="text_counts_", wordless_="empty_authors_")
    state.setdefault("empty_authors_", np.empty(0, int))
    state["resolved_schedule_"] = {}


@state_migration("topicmodels.at.AT")
def _migrate_author_topic_model(state: State, parameters: State) -> None:
    state.setdefault("coherence_", {})
