from functools import cache

import numpy as np
import pandas as pd
import pytest

import authorlab
from authorlab.core.capabilities import TopItems
from authorlab.utils.errors import UserError
from recsys.ranking import ease
from tests.recsys.synthetic import FAST_SGD, generate_clicks
from tests.synthetic import fit_pipeline, make_corpus, run_job

CLICKS, ITEMS, USERS = generate_clicks()
NEW = pd.DataFrame({"item": ["newA", "newB", "newC"], "title": ["rockets!", "On roses", "more pasta"]})


def fit_with_items(name, rows, *overrides, attributes=None):
    ITEMS.to_csv("items.csv", index=False)
    return authorlab.model(name, *overrides).fit(rows, attributes, items_path="items.csv")


@cache
def get_recommender():
    return fit_with_items("recommender", CLICKS, attributes=USERS)


def get_groups(lists):
    return "".join(lists["item"].str.removeprefix("new").str[0])


@pytest.mark.parametrize("name", ["popular", "ease", "recommender"])
def test_a_long_list_holds_every_unseen_item(name):
    lists = authorlab.model(name).fit(CLICKS).predict(["u0", "nobody"], top=500)
    user_list = lists.query("author == 'u0'")
    assert sorted(user_list["item"]) == sorted(set(ITEMS["item"]) - set(CLICKS.query("user == 'u0'")["item"]))
    assert user_list["rank"].tolist() == list(range(1, 79)) and user_list["score"].is_monotonic_decreasing
    assert len(lists) == 78 + 90 and (name == "popular" or get_groups(user_list[:10]) == "A" * 10)


def test_a_new_user_is_served_from_a_history_with_explanations():
    history = pd.DataFrame({"user": "new", "item": ["B1", "B2", "B3", "C4", "unknown"]})
    lists = get_recommender().predict(["new"], top=5, history=history)
    assert get_groups(lists) == "BBBBB" and not lists["item"].isin(history["item"]).any()
    assert set(lists["basis"]) == {"history"} and set(lists["because"].str[:2]) <= {"B1", "B2", "B3"}
    assert lists["because_titles"].str.startswith("garden roses").all()


def test_a_new_user_is_served_from_attributes():
    lists = get_recommender().predict(
        ["x", "y"], top=3, attributes=pd.DataFrame({"user": ["x", "y"], "job": ["cook", "pilot"]})
    )
    assert get_groups(lists) == "CCCAAA" and set(lists["basis"]) == {"attributes"} and set(lists["because"]) == {""}


def test_a_new_user_is_served_from_texts():
    rng = np.random.default_rng(0)
    words = {"A": "orbit", "B": "petals", "C": "basil"}
    model = authorlab.model("recommender").fit(
        CLICKS.assign(text=[f"{words[item[0]]} w{rng.integers(50)}" for item in CLICKS["item"]])
    )
    lists = model.predict(pd.DataFrame({"user": ["x", "y"], "text": ["I grow petals", "Basil, please"]}), top=3)
    assert get_groups(lists) == "BBBCCC" and set(lists["basis"]) == {"texts"}


def test_new_items_are_ranked_from_their_text_among_known_ones():
    assert get_groups(get_recommender().predict(["u0", "u1", "u2"], items=NEW)) == "ABC"
    unseen = ITEMS[~ITEMS["item"].isin(CLICKS.query("user == 'u1'")["item"])].groupby(ITEMS["item"].str[0]).head(1)
    lists = get_recommender().predict(["u1"], top=9, items=pd.concat([NEW, unseen]))
    assert len(lists) == 6 and get_groups(lists[:2]) == "BB" and lists["because"][:2].str.startswith("B").all()


def test_recent_items_weigh_more_when_interests_drift():
    starts = np.random.default_rng(0).integers(100, size=200)
    walks = [(user, (start + step) % 100, 2000 + step) for user, start in enumerate(starts) for step in range(10)]
    model = authorlab.model("recommender").fit(pd.DataFrame(walks, columns=["user", "item", "time"]))
    history = pd.DataFrame({"user": "new", "item": [70, 71, 72, 20, 21, 22], "time": range(2000, 2006)})
    assert model.predict(["new"], history=history)["item"][0] in ("23", "24")


def test_a_catalogue_past_every_limit_is_still_served(monkeypatch):
    limits = ["model.features.ease_items=10", "model.retrieval.min_pool_size=10", "model.validation.max_users=12"]
    lists = authorlab.model("recommender", *limits).fit(CLICKS).predict(["u0", "u1", "u2"], top=5)
    assert get_groups(lists) == "AAAAABBBBBCCCCC"
    monkeypatch.setattr(ease, "MAX_ITEM_COUNT", 50)
    with pytest.raises(UserError, match="model=recommender"):
        authorlab.model("ease").fit(CLICKS)


@pytest.mark.parametrize("rows", ["a x", "a x,a y", "a x,b x", "a x,b y,c z", "a x,a y,b x,b y,c x"])
@pytest.mark.parametrize("name", ["ease", "recommender"])
def test_a_few_rows_are_enough(name, rows):
    table = pd.DataFrame(map(str.split, rows.split(",")), columns=["user", "item"])
    assert len(authorlab.model(name).fit(table).predict(["new"], top=5)) == table["item"].nunique()


def test_threads_do_not_change_the_lists(monkeypatch):
    lists = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        lists.append(
            fit_pipeline(make_corpus(CLICKS), "model=recommender").call(TopItems.top_items, make_corpus(CLICKS), 5)
        )
    pd.testing.assert_frame_equal(*lists, check_exact=True)


@pytest.mark.parametrize("protocol", ["task.holdout=cutoff", "task.holdout=new_items", "task.given=1"])
def test_the_recommender_beats_popularity(protocol):
    CLICKS.to_csv("clicks.csv", index=False)
    ITEMS.to_csv("items.csv", index=False)
    data = ["dataset.path=clicks.csv", "dataset.items_path=items.csv", protocol]
    actual, baseline = (run_job(*data, f"model={name}")["metrics"]["ndcg_at_10"] for name in ("recommender", "popular"))
    assert actual > 1.5 * baseline


def generate_rated_clicks():
    """Camp A's items are good and camp C's bad. One user gave one rare item the top rating."""
    stars = CLICKS["item"].str[0].map({"A": 4, "B": 3, "C": 2}) + np.random.default_rng(0).integers(-1, 2, len(CLICKS))
    return pd.concat([CLICKS.assign(rating=stars), pd.DataFrame([{"user": "u2", "item": "rare", "rating": 5}])]).drop(
        columns="time"
    )


@pytest.mark.parametrize(("name", "settings"), [("mf", FAST_SGD), ("bayes_mfua", ["model.factors=3"])])
def test_a_rating_model_recommends_likely_interactions_and_exports_its_factors(name, settings):
    model = fit_with_items(name, generate_rated_clicks().assign(rating=lambda rows: 20 * rows["rating"]), *settings)
    assert get_groups(model.predict(["u0", "u1", "u2"], "items", top=3)) == "AAABBBCCC"
    history = pd.DataFrame({"user": "new", "item": ["B1", "B2", "B3"]})
    assert get_groups(model.predict(["new"], "items", top=3, history=history)) == "BBB"
    users, items = (model.export(what).set_index(what[:-1]).filter(like="vector_") for what in ("authors", "items"))
    user = users.loc["u0"].to_numpy()
    item = items.loc["A1"].to_numpy()
    predicted = model.predict(pd.DataFrame({"user": ["u0"], "item": "A1"}))["predicted"][0]
    assert 20 * generate_rated_clicks()["rating"].mean() + user[0] + item[0] + user[1:] @ item[1:] == pytest.approx(
        predicted, abs=2
    )


def test_bayes_rates_a_new_item_from_its_text():
    query = pd.DataFrame({"user": "nobody", "item": ["newA", "newC", "undescribed"]})
    predictions = fit_with_items("bayes_mfua", generate_rated_clicks(), "model.factors=3").predict(query, items=NEW)
    assert predictions["predicted"][0] - 0.2 > predictions["predicted"][2] > predictions["predicted"][1] + 0.2
    assert predictions["basis"].str.removeprefix("unknown user, ").tolist() == [
        "item text",
        "item text",
        "unknown item",
    ]


def test_quality_on_new_movielens_items(real_data):
    data = ["dataset=movielens", f"dataset.path={real_data}/ml-latest-small", "task.liked=4"]
    assert run_job(*data, "model=recommender", "task.holdout=new_items")["metrics"]["ndcg_at_10"] > 0.96 * 0.159


def test_a_grouped_parameter_is_validated_by_name():
    with pytest.raises(UserError, match=r"model\.reranker\.penalty=-1"):
        authorlab.model("recommender", "model.reranker.penalty=-1").fit(CLICKS)


@pytest.mark.parametrize("name", ["popular", "ease", "recommender"])
def test_bare_item_ids_are_ranked_without_the_seen_ones(name):
    seen = CLICKS.query("user == 'u0'")["item"].iloc[0]
    lists = fit_with_items(name, CLICKS).predict(["u0"], top=5, items=pd.DataFrame({"item": [seen, "B1", "C1"]}))
    assert sorted(lists["item"]) == ["B1", "C1"]


def test_bare_item_ids_use_the_text_and_titles_of_the_training_item_table():
    model = fit_with_items("recommender", CLICKS[~CLICKS["item"].isin(["A1", "B1", "C1"])])
    lists = model.predict(["u0", "u1", "u2"], top=1, items=pd.DataFrame({"item": ["A1", "B1", "C1"]}))
    assert lists["title"].tolist() == ["space rockets part1", "garden roses part1", "pasta sauces part1"]
