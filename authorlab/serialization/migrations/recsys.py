"""Migrations of the models in `recsys` from formats 1 to 3."""

from authorlab.serialization.migrations.registry import (
    State,
    register_parameters,
    register_record,
    rename_keys,
    state_migration,
)

register_record(
    "LowRank",
    "recsys.LowRankModel",
    renamed={"vectors": "item_factors", "counts": "item_counts", "filter": "spectral_filter"},
    absent={"count_offset": 3.0, "damping": 0.35},
)
register_record("Ridge", "recsys.Ridge")
register_record("Scale", "recsys.RatingScale")
register_record("Vocabulary", "recsys.TextVectorizer", absent={"max_words_per_text": 128})


# Ranking


def _migrate_ranking_features(fields: State) -> None:
    fields["recency_spans"] = (15.0, 3.0) if fields.pop("timed") else ()


register_record(
    "Signals",
    "recsys.RankingFeatures",
    renamed={"latent": "low_rank", "facts": "item_statistics", "guess": "profile_regression"},
    absent={"factor_bands": (8, 32, 128), "recent_rank": 32},
    transform=_migrate_ranking_features,
)
register_record(
    "Targets",
    "recsys.ItemIndex",
    renamed={
        "vectors": "factors",
        "facts": "statistics",
        "regression": "ease_weights",
        "links": "similarities",
        "leads": "retrieval_graph",
        "postings": "inverted_index",
    },
    absent={"next_item": None},
)
register_record(
    "Knowledge",
    "recsys.FeatureStore",
    renamed={
        "signals": "features",
        "vocabulary": "vectorizer",
        "from_words": "item_regression",
        "attributes": "user_attributes",
        "writers": "text_users",
        "written": "user_tfidf",
    },
)
register_record(
    "Mixer",
    "recsys.Reranker",
    renamed={
        "scales": "score_scales",
        "centres": "feature_means",
        "first": "input_weights",
        "offsets": "biases",
        "second": "output_weights",
    },
)


@state_migration("recsys.ranking.base.RankingModel")
def _migrate_ranking_model(state: State, parameters: State) -> None:
    rename_keys(state, histories_="interactions_", least_="min_rating_")
    state["file_order_"] = False


@state_migration("recsys.ranking.popular.Popular")
def _migrate_popular(state: State, parameters: State) -> None:
    rename_keys(state, counts_="item_counts_")


@state_migration("recsys.ranking.recommender.Recommender")
def _migrate_recommender(state: State, parameters: State) -> None:
    rename_keys(state, known_="store_", mixer_="reranker_", new_mixer_="new_item_reranker_", reach_="pool_size_")


# Ratings

register_record("Quartiles", "recsys.QuartileEncoder")
register_record("Characteristic", "recsys.AttributeEncoder")
register_record(
    "UserAttributes",
    "recsys.UserAttributes",
    renamed={
        "known": "matrix",
        "characteristics": "encoders",
        "text_width": "text_attribute_count",
        "quartiles": "quartile_encoder",
    },
)
register_record("Standard", "recsys.StandardScaler", renamed={"centre": "mean"})
register_record(
    "Choices",
    "recsys.ImplicitFeedbackPrior",
    renamed={"standard": "scaler", "chooser": "mean_rater_offset", "leans": "item_rater_offsets"},
)
register_record(
    "ItemTexts",
    "recsys.ItemTextRegression",
    renamed={"vocabulary": "vectorizer", "unrated": "unrated_items", "words": "unrated_tfidf"},
)
register_parameters("recsys.ratings.base.RatingModel", absent={"list_by": "rating"})


@state_migration("recsys.ratings.base.RatingModel")
def _migrate_rating_model(state: State, parameters: State) -> None:
    rename_keys(state, rated_="ratings_", latent_="low_rank_", attributes_="user_attributes_")
    state.setdefault("titles_", None)
    state.setdefault("low_rank_", None)


@state_migration("recsys.ratings.mf.SGDFactorization")
def _migrate_sgd_factorization(state: State, parameters: State) -> None:
    state["penalties_"] = None
    state["batch_size_"] = 1


@state_migration("recsys.ratings.bayes_mfua.BayesMFUA")
def _migrate_bayes_mfua(state: State, parameters: State) -> None:
    rename_keys(state, noise_="noise_variance_", choices_="implicit_prior_", texts_="item_text_")
    state.setdefault("implicit_prior_", None)
    state.setdefault("item_text_", None)


# Polarity

register_record("Curves", "recsys.CalibrationCurves")
register_record("Inferrers", "recsys.InferrerBank", renamed={"starts": "offsets", "sides": "class_pairs"})


@state_migration("recsys.polarity.baselines.PolarityModel")
def _migrate_polarity_model(state: State, parameters: State) -> None:
    rename_keys(state, shared_="shared_inferrer_", counts_="text_counts_", inferrer_of_="inferrer_indices_")


@state_migration("recsys.polarity.mimu.MIMU")
def _migrate_mimu(state: State, parameters: State) -> None:
    rename_keys(
        state,
        means_="rating_means_",
        deviations_="rating_stds_",
        sizes_="neighborhood_sizes_",
        choices_="selected_variants_",
    )


@state_migration("recsys.polarity.personal_ridge.PersonalRidge")
def _migrate_personal_ridge(state: State, parameters: State) -> None:
    rename_keys(state, counts_="text_counts_", personal_="personal_weights_", personal_of_="personal_indices_")
