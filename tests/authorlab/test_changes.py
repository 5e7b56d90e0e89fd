import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control, kstest

import authorlab
from authorlab.analysis.keywords import find_best_passage
from authorlab.numerics.change_points import (
    EXCURSION_FACTOR,
    compute_prefix_sums,
    find_best_segment,
    run_permutation_test,
)
from authorlab.numerics.segmentation import segment_sequence
from authorlab.numerics.significance import adjust_benjamini_hochberg

TOPICS = [text.split() for text in ("roses soil seeds compost", "goal striker league referee", "oven flour yeast")]


def compute_squared_score(vectors, periods):
    """Compute the score from its definition, over pairs of distinct texts."""
    centred, scores = vectors - vectors.mean(axis=0), []
    products, total = centred @ centred.T, len(vectors)
    for first, last in zip(*np.triu_indices(periods.max() + 1)):
        if first:
            during = (periods >= first) & (periods <= last)
            weights = np.where(during, 1 / during.sum(), -1 / (~during).sum())
            moved = weights @ products @ weights - weights**2 @ products.diagonal() * total / (total - 1)
            excess = moved / (products.trace() / (total - 1) * (weights**2).sum())
            scores.append(1 + excess - (1 - EXCURSION_FACTOR) * abs(excess) * (last < periods.max()))
    return max(scores)


def test_the_score_and_its_p_value_equal_exact_enumeration():
    periods = np.array([0, 0, 1, 1, 2, 3])
    vectors = np.random.default_rng(0).normal(size=(6, 9)) + 0.8 * (periods > 1)[:, None]
    centred, ends = vectors - vectors.mean(axis=0), np.array([0, 2, 4, 5, 6])
    observed = find_best_segment(
        compute_prefix_sums(centred)[ends], compute_prefix_sums((centred**2).sum(axis=1))[ends], ends
    )[0]
    assert observed == pytest.approx(compute_squared_score(vectors, periods))
    exact = np.mean(
        [compute_squared_score(vectors[list(order)], periods) >= observed - 1e-9 for order in permutations(range(6))]
    )
    assert run_permutation_test(lambda _: (vectors, periods), 60)[0].mean() == pytest.approx(exact, rel=0.05)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_q_values_equal_scipys(p_values):
    np.testing.assert_allclose(
        adjust_benjamini_hochberg(np.array(p_values)), false_discovery_control(p_values), atol=1e-12
    )


def generate_stationary_authors(authors, seed=0):
    """Generate stationary authors with careers that start at different times. The first three are prolific."""
    rng = np.random.default_rng(seed)
    counts = np.where(np.arange(authors) < 3, 400, rng.integers(20, 80, authors))
    author = np.repeat(np.arange(authors), counts)
    time = 2000 + rng.integers(0, 10, len(author)) + author % 5
    return author, time, rng.normal(size=(authors, 40))[author] + rng.normal(size=(len(author), 40))


def export_table(author, time, vectors, what="changes"):
    frame = pd.DataFrame({"author": author, "time": time, "vector": list(vectors)})
    return authorlab.model("average", encoder="precomputed").fit(frame).export(what)


@pytest.mark.parametrize("authors", [5, 200])
def test_a_shared_shift_is_no_authors_change_point(authors):
    author, time, vectors = generate_stationary_authors(authors)
    vectors += 2 * (time >= 2007)[:, None]
    table = export_table(author, time, vectors)
    assert kstest(table["p_value"], "uniform").pvalue > 0.01 and table["q_value"].min() > 0.05
    step = export_table(author, time, vectors, "drift").nlargest(1, "step").iloc[0]
    assert step["period"] == "2007" and step["step"] == pytest.approx(2 * 40**0.5, rel=0.15)


def test_shared_convergence_is_no_authors_change_point():
    author, time, vectors = generate_stationary_authors(60)
    vectors[time >= 2007] = 0.7 * vectors[time >= 2007] + 1
    assert export_table(author, time, vectors)["q_value"].min() > 0.05


def test_the_chunks_of_one_text_are_one_observation():
    author, time, vectors = (np.repeat(value, 4, axis=0) for value in generate_stationary_authors(12))
    vectors += np.random.default_rng(1).normal(0, 0.3, vectors.shape)
    frame = pd.DataFrame({"author": author, "time": time, "vector": list(vectors), "group": np.arange(len(time)) // 4})
    assert authorlab.model("average", encoder="precomputed").fit(frame).export("changes")["q_value"].min() > 0.05


def test_changes_of_prolific_authors_are_detected_without_false_positives():
    author, time, vectors = generate_stationary_authors(20)
    vectors += ((author < 2) & (time >= 2006) | (author == 2) & np.isin(time, [2006, 2007]))[:, None]
    table = export_table(author, time, vectors)
    detected = table[table["q_value"] < 0.05].sort_values("author")
    assert detected[["author", "kind", "period", "until"]].to_numpy().tolist() == [
        ["0", "lasting", "2006", "2009"],
        ["1", "lasting", "2006", "2010"],
        ["2", "excursion", "2006", "2007"],
    ]
    np.testing.assert_allclose(detected["distance"], 40**0.5, rtol=0.1)


def test_duplicate_rows_change_nothing_and_a_single_author_can_change():
    author, time, vectors = generate_stationary_authors(6)
    twice = export_table(*(np.concatenate([value, value]) for value in (author, time, vectors)))
    pd.testing.assert_frame_equal(twice, export_table(author, time, vectors), rtol=1e-3)
    baseline = export_table(author[:400], time[:400], (vectors + (time >= 2004)[:, None])[:400]).iloc[0]
    assert baseline["period"] == "2004" and baseline["q_value"] < 0.01


@pytest.fixture(scope="module")
def posts():
    """Everyone writes of the election in 2014. Ann also turns from gardens to football then."""
    rng = np.random.default_rng(0)
    rows = [
        (name, year, " ".join(rng.choice([*TOPICS[index % 3 + (name == "ann" and year >= 2014)], "today"], 5)))
        for index, name in enumerate(["ann", "bo", "cy", "di", "<ed>", "flo"])
        for year in np.repeat(range(2010, 2018), 4)
    ]
    frame = pd.DataFrame(rows, columns=["author", "time", "text"])
    frame.loc[frame["time"] == 2014, "text"] += " election"
    return frame, authorlab.model("kdgea", encoder="lsa").fit(frame)


def test_the_news_is_in_the_drift_and_not_in_an_authors_words(posts):
    assert set(posts[1].export("changes")["words_gained"][0].split(", ")) - {"today"} == set(TOPICS[1])
    drift = posts[1].export("drift", words=1).set_index("period")
    assert drift["words_rising"]["2014"] == drift["words_falling"]["2015"] == "election"


def test_neighbours_follow_the_period(posts):
    for period, others, topic in ((2011, {"di"}, 0), (None, {"bo", "<ed>"}, 1)):
        table = posts[1].export("similar", top=len(others), period=period, words=3).query("author == 'ann'")
        assert set(table["other"]) == others and set(table["shared_words"].iloc[0].split(", ")) <= {*TOPICS[topic]}
    for period, reason in ((1990, "run from 2010 to 2017"), ("2011-03", "periods are years")):
        with pytest.raises(authorlab.UserError, match=reason):
            posts[1].export("similar", period=period)


def test_a_forecast_has_the_keywords_of_the_latest_topic(posts):
    frame, model = posts
    forecast = model.predict(frame, "trajectories", words=4).query("forecast and author == 'ann'").iloc[0]
    assert set(forecast["words"].split(", ")) <= {*TOPICS[1], "today"}
    assert forecast["nearest_1"] in set(frame.query("author == 'ann' and time >= 2014")["text"])


def test_the_map_names_every_author_on_hover(posts):
    posts[1].save("m")
    names = re.findall(r'<i style="left:\d+\.\d+%;bottom:\d+\.\d+%"><b>(.*?)</b>', authorlab.report("m").render("html"))
    assert sorted(names) == ["&lt;ed&gt;", "ann", "bo", "cy", "di", "flo"]


def test_a_change_of_variance_alone_keeps_p_values_valid():
    author, time, vectors = generate_stationary_authors(200)
    means = pd.DataFrame(vectors).groupby(author).transform("mean").to_numpy()
    scales = np.where((time >= 2007) == (author % 2 == 0), 2, 1)[:, None]
    vectors = means + scales * np.random.default_rng(1).normal(size=vectors.shape)
    assert (export_table(author, time, vectors)["p_value"] < 0.05).mean() < 0.08


def test_two_planted_changes_are_found_with_their_effect_sizes():
    rng = np.random.default_rng(0)
    author, time = np.repeat(np.indices((12, 24)).reshape(2, -1), 6, axis=1)
    vectors = rng.normal(size=(len(author), 40))
    vectors[(author == 0) & (time >= 8), :20] += 1.5
    vectors[(author == 0) & (time >= 17), 20:] += 1
    table = export_table(author, 2000 + time, vectors, "change_points")
    assert table[["author", "period"]].to_numpy().tolist() == [["0", "2008"], ["0", "2017"]]
    np.testing.assert_allclose(table["effect_size"], [1.5 * 0.5**0.5, 0.5**0.5], rtol=0.15)
    assert table[["texts_before", "texts_after"]].to_numpy().tolist() == [[48, 54], [54, 42]]
    assert export_table(author, 2000 + rng.permutation(time), vectors, "change_points").empty


def test_date_intervals_cover_a_weak_change():
    rng = np.random.default_rng(0)
    periods = np.repeat(np.arange(30), 3)
    is_covered, widths = [], []
    for _ in range(100):
        vectors = rng.normal(size=(90, 30)) + 0.25 * (periods >= 12)[:, None]
        point = min(segment_sequence(vectors, periods, 0.01, 0.9), key=lambda point: abs(point.position - 12))
        is_covered.append(point.low <= 12 <= point.high)
        widths.append(point.high - point.low)
    assert np.mean(is_covered) > 0.8
    assert 0 < np.median(widths) < 6


def test_the_detector_is_configured_by_the_task(posts):
    frame, model = posts
    assert model.export("change_points")["period"].tolist() == ["2014"]
    strict = authorlab.model("average", "encoder=lsa", "task.change_points.false_discovery_rate=1e-9").fit(frame)
    assert strict.export("change_points").empty


def test_an_example_is_the_passage_with_the_keywords():
    text = "Good morning to all. " * 30 + "The harvest failed in the drought. " + "Thank you. " * 30
    assert "harvest failed" in find_best_passage(text, np.array(["harvest", "morning"]), np.array([1.0, -0.5]))
