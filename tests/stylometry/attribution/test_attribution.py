import re
import textwrap
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array, random_array
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

import authorlab
from authorlab.analysis.text_distances import find_consensus_clusters, join_chunks
from authorlab.cli import main
from authorlab.core.capabilities import TextDistances
from authorlab.encoders.layout import normalize_layout
from authorlab.encoders.names import NAME_PLACEHOLDER, mask_names
from authorlab.numerics.sparse import compute_gram_matrix
from authorlab.tasks.authorship.figures import describe_nearest_neighbours
from stylometry.attribution.ridge import fit_kernel_ridge
from tests.stylometry.synthetic import generate_corpus, generate_text
from tests.synthetic import make_corpus

NONE = "(none of these)"
LAYOUT_VARIANTS = [
    lambda text: textwrap.fill(text, 37, break_long_words=False),
    lambda text: text.replace("\n", "\r\n").replace(". ", ".  ").replace("; ", ";\n\n\t"),
    lambda text: text.replace("'", "’"),
    lambda text: re.sub(r'"(\w+)"', r"« \1 »", text),
    lambda text: re.sub(r'"(\w+)"', r"``\1''", text),
    lambda text: text.replace(" - ", "—"),
    lambda text: text.replace("-", "--"),
    lambda text: "\ufeff" + text.replace("?", "\xa0?") + "\n",
]


@cache
def fit_attributor(name="ensemble"):
    quick = {"chains": 1, "burn_in": 5, "samples": 1} if name == "dadt" else {}
    return authorlab.model(name, **quick).fit(generate_corpus(range(4)))


@pytest.mark.parametrize("name", ["ensemble", "token_svm", "delta", "dadt"])
@settings(max_examples=5)
@given(st.lists(st.sampled_from(LAYOUT_VARIANTS), min_size=3, max_size=6), st.sampled_from([40, 2000]))
def test_layout_variants_change_no_probability(name, variants, length):
    variant_text = text = generate_text(1, length, 99)
    for apply_variant in variants:
        variant_text = apply_variant(variant_text)
    one, other = (fit_attributor(name).predict([value], top=4) for value in (text, variant_text))
    pd.testing.assert_frame_equal(one, other)


def test_layout_and_name_normalization():
    assert normalize_layout(["“Well — it’s\n _late_ …”  ﬁne"]) == ['"Well–it\'s late..."fine']
    text = "Rose met Ann, a rose, and NATO. Then Ann and I left."
    assert mask_names([text]) == [text.replace("Ann", NAME_PLACEHOLDER)]


def test_layout_is_a_feature_when_enabled():
    texts = generate_corpus([0], files=12, length=60).assign(author=["one", "two"] * 6)
    texts.loc[1::2, "text"] = texts["text"][1::2].str.replace(" ", "  ")
    questioned = [generate_text(0, 60, 99), generate_text(0, 60, 99).replace(" ", "  ")]
    predictions = authorlab.model("ensemble", encoder__layout=True).fit(texts).predict(questioned)
    assert predictions["author"].tolist() == ["one", "two"]


def test_gram_and_ridge_equal_their_definitions():
    features = random_array((40, 300), density=0.08, rng=0, dtype=np.float32).tocsr()
    np.testing.assert_allclose(kernel := compute_gram_matrix(features), (features @ features.T).toarray(), atol=1e-5)
    labels, files = np.eye(4, dtype=np.float32)[np.arange(40) // 10], np.arange(40) // 2
    duals, intercept = fit_kernel_ridge(kernel, labels, csr_array(np.eye(20)[files].T), 0.5, 0.5)
    dense, held_out = np.column_stack([features.toarray(), np.ones(40)]), np.zeros((40, 4))
    for file in range(20):
        reference = Ridge(0.5, fit_intercept=False).fit(dense[files != file], labels[files != file] - 0.25)
        held_out[files == file] = reference.predict(dense[files == file])
    expected = Ridge(0.5, fit_intercept=False).fit(dense, labels - 0.25).predict(dense) - held_out.mean(axis=0)
    np.testing.assert_allclose(kernel @ duals + intercept, expected, atol=1e-3)


@pytest.mark.parametrize("text", ["le chat ne veut plus que nous la voyions " * 40, "12.5, 17; 2024 0.3\n" * 80, "eta"])
def test_an_outlier_text_gets_no_confident_prediction(text):
    assert fit_attributor().predict([text])["probability"].item() < 0.5
    prediction = fit_attributor().predict([text], open_set=True).iloc[0]
    assert prediction["author"] == NONE or prediction["probability"] < 0.5


def test_outsiders_are_rejected_and_task_parameters_apply():
    questioned = [generate_text(author, 300, 99) for author in (0, 1, 2, 7, 8, 9)]
    predicted = fit_attributor().predict(questioned, open_set=True)["author"].tolist()
    assert predicted == ["author0", "author1", "author2", NONE, NONE, NONE]
    task = {"task__candidates": ["author0", "author1"], "task__open_set": True}
    model = authorlab.model("style_ridge", **task).fit(generate_corpus(range(4)))
    assert model.predict(questioned[:3])["author"].tolist() == ["author0", "author1", NONE]


@pytest.mark.parametrize("name", ["ensemble", "ngram_svm", "delta"])
def test_one_author_is_refused(name):
    with pytest.raises(authorlab.UserError, match="at least two authors"):
        authorlab.model(name).fit(generate_corpus([0]))


def test_rolling_attribution_finds_the_boundary():
    first = generate_text(0, 900, 99)
    windows = fit_attributor().predict([f"{first} {generate_text(3, 900, 99)}"], "rolling", window=300)
    assert set(windows.query("last_word <= 900")["author"]) == {"author0"}
    assert set(windows.query("first_word > 900")["author"]) == {"author3"}
    assert windows["last_word"].max() == 1800


def test_evidence_adds_up_and_its_rates_can_be_counted():
    model, text, known = fit_attributor(), generate_text(2, 2000, 99), generate_corpus(range(4))
    rows = model.predict([text], "evidence", words=30)
    scored = model.pipeline.model.score_texts(
        model.pipeline.encode(make_corpus({"author": ["unknown"], "text": [text]}))
    )
    margin = np.diff(np.sort(scored.logits[0])[-2:])
    assert rows.query("side == 'total'")["weight"].sum() == pytest.approx(margin.item(), abs=1e-2)
    words = rows[(rows["kind"] == "words") & rows["feature"].str.fullmatch("[a-z]+")]
    assert set(words["side"]) == {"for", "against"}
    for row in words.itertuples():
        texts = [text, *(" ".join(known.loc[known["author"] == name, "text"]) for name in (row.author, row.runner_up))]
        tokens = [re.findall(r"[\w']+", value) for value in texts]
        rates = [1000 * value.count(row.feature) / len(value) for value in tokens]
        assert [row.rate_in_text, row.rate_in_author, row.rate_in_runner_up] == pytest.approx(rates)


@pytest.mark.parametrize("distance", ["burrows", "cosine"])
def test_delta_equals_its_formula(distance):
    texts = generate_corpus(range(3))
    tokens = [re.findall(r"[a-z']+", text.lower()) for text in [*texts["text"], generate_text(1, 300, 99)]]
    counts = pd.DataFrame([pd.Series(value).value_counts() for value in tokens]).fillna(0).sort_index(axis=1)
    rates = counts.div(counts.sum(axis=1), axis=0)[
        counts[:-1].sum().sort_values(ascending=False, kind="stable").index[:30]
    ]
    z = ((rates - rates[:-1].mean()) / rates[:-1].std()).to_numpy()

    def compute_delta(one, other):
        return (
            np.abs(one - other).mean()
            if distance == "burrows"
            else 1 - one @ other / np.sqrt((one @ one) * (other @ other))
        )

    model = authorlab.model("delta", words=30, distance=distance).fit(texts)
    scores = model.predict([generate_text(1, 300, 99)], top=3).sort_values("author")["score"]
    assert list(-scores) == pytest.approx(
        [compute_delta(z[-1], z[first : first + 4].mean(axis=0)) for first in (0, 4, 8)]
    )
    assert list(model.export("distances")["distance"][:11]) == pytest.approx(
        [compute_delta(z[0], other) for other in z[1:-1]]
    )


def test_delta_equals_its_formula_on_novels(real_data):
    files = sorted((real_data / "novels").glob("*.txt"))
    # Plain words, so that both sides count the same tokens.
    words = [re.findall(r"[a-z]+", file.read_text(errors="replace").lower()) for file in files]
    texts = pd.DataFrame({"author": [file.name.partition("_")[0] for file in files], "text": map(" ".join, words)})
    known = texts.duplicated("author", keep="last")
    counts = pd.DataFrame([pd.Series(value).value_counts() for value in words]).fillna(0).reset_index(drop=True)
    frequent_words = counts[known].sum().sort_index().sort_values(ascending=False, kind="stable").index[:500]
    rates = counts.div(counts.sum(axis=1), axis=0)[frequent_words]
    z = (rates - rates[known].mean()) / rates[known].std()
    expected = cdist(z[~known], z[known].groupby(texts["author"]).mean(), "cityblock") / 500
    prediction = (
        authorlab.model("delta", words=500, distance="burrows").fit(texts[known]).predict(texts[~known], top=12)
    )
    np.testing.assert_allclose(-prediction["score"].to_numpy().reshape(12, 12), np.sort(expected), rtol=1e-6)


def test_the_consensus_tree_groups_each_authors_files():
    model = fit_attributor("delta")
    groups = find_consensus_clusters(model.pipeline, join_chunks(model.texts(), 100))
    assert all(frozenset(range(first, first + 4)) in groups for first in range(0, 16, 4))
    distances = model.pipeline.call(TextDistances.text_distances, join_chunks(model.texts(), 100))
    together = sum(row.argsort()[1] // 4 == index // 4 for index, row in enumerate(distances))
    assert (
        f"{together} of 16 files lie nearest to another by the same author"
        in describe_nearest_neighbours(model).finding
    )
    assert len(model.plot("texts").axes[0].collections[0].get_offsets()) == 16 and model.plot("tree").axes[0].texts


def test_pages_show_the_evidence_the_authors_and_the_members():
    generate_corpus(range(3), length=100).replace("author0", "<b>ann").to_csv("t.csv", index=False)
    (outcome,) = authorlab.run("dataset.path=t.csv", "model=ensemble", "task.folds=2", "logger=none")
    tables = {table.title.partition(": ")[2]: table.records for table in authorlab.report(outcome.folder).tables}
    recall = outcome.predictions.groupby("author")["accuracy"].mean()
    assert tables["Recall per author, in %"].set_index("author")["recall"].to_dict() == recall.to_dict()
    members = tables["Each member's accuracy, in %"].set_index("member")["accuracy"]
    assert list(members.index) == ["ensemble", "style_ridge", "ngram_svm", "naive_bayes"]
    assert members["ensemble"] == pytest.approx(outcome.predictions["accuracy"].mean())
    Path("q.txt").write_text(generate_text(0, 200, 99))
    assert main(["predict", str(outcome.folder), "q.txt", "--out", "answer.html"]) == 0
    page = Path("answer.html").read_text()
    assert "&lt;b&gt;ann" in page and "<b>ann" not in page and "rate_in_runner_up" in page and "<img" in page
    assert "The most probable author of q.txt is &lt;b&gt;ann, with a probability of" in page


def test_federalist(real_data):
    model = authorlab.model("ensemble").fit(real_data / "federalist/known")
    assert model.predict([real_data / "federalist/disputed"])["author"].tolist() == ["Madison"] * 12
