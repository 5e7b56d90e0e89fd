"""The Python API as a notebook uses it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import authorlab
from authorlab.contract import generate_reviews
from tests.synthetic import generate_drifting_authors

POSTS = generate_reviews(users=4)[0]
LABELS = POSTS["author"].replace({"user0": "Ann Lee; Bo Chan", "user1": "Total"})


def test_dataframe_gives_same_results_as_file():
    POSTS.to_csv("posts.csv", index=False)
    common = {"model": "naive_bayes", "task__folds": 3, "dataset__piece_words": 12, "logger": "none"}
    (from_file,) = authorlab.run("dataset.path=posts.csv", **common)
    (from_frame,) = authorlab.run(POSTS.assign(mixed=[1, "a", [2]] * 20), **common)
    (from_keyword,) = authorlab.run(dataset__path=POSTS, **common)
    pd.testing.assert_frame_equal(from_frame.metrics, from_file.metrics)
    pd.testing.assert_frame_equal(from_keyword.predictions, from_file.predictions)
    assert len(from_frame.metrics) == 3 and len(from_frame.predictions) == 2 * len(POSTS)
    assert isinstance(from_frame.plot("confusions"), Figure) and "accuracy" in from_frame._repr_html_() + repr(
        from_frame
    )


def test_every_report_figure_is_available_from_plot():
    papers = generate_drifting_authors(authors=6).drop(columns="vector")
    outcomes = authorlab.run(papers, "model=average,kdgea", encoder="lsa", logger="csv", output_dir="out")
    report = authorlab.report("out")
    assert {name for name, _ in report.draw_figures()} <= {"scores", *outcomes[1].pictures}
    for name in outcomes[1].pictures:
        assert isinstance(outcomes[1].plot(name), Figure)
    assert isinstance(report.plot("scores"), Figure) and "srcdoc" in report._repr_html_()
    with pytest.raises(authorlab.UserError, match="movers"):
        outcomes[1].model.plot("nothing")


def test_model_repr_lists_changed_parameters():
    html = authorlab.model("kdgea", encoder="lsa", iterations=7)._repr_html_()
    assert "iterations=7" in html and "not fitted" in html and "tolerance" not in html


def test_classifier_follows_scikit_learn_conventions():
    classifier = clone(authorlab.sklearn.AuthorClassifier("naive_bayes"))
    probabilities = cross_val_predict(classifier, POSTS["text"], LABELS, cv=3, method="predict_proba")
    assert np.allclose(probabilities.sum(axis=1), 1, atol=1e-4)
    assert accuracy_score(LABELS, np.unique(LABELS)[probabilities.argmax(axis=1)]) > 0.9
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows[["text"]]), classifier).fit(POSTS, LABELS)
    assert pipeline.score(POSTS, LABELS) > 0.9
    assert (pickle.loads(pickle.dumps(classifier)).predict(POSTS["text"]) == pipeline.predict(POSTS)).all()


def test_grid_search_selects_models_and_parameters():
    grid = [
        {"model": ["majority"]},
        {"model": ["average"], "settings": [{"encoder": "lsa"}], "settings__encoder__dimensions": [2, 8]},
    ]
    search = GridSearchCV(authorlab.sklearn.AuthorClassifier(), grid, cv=2).fit(
        list(POSTS["text"]), pd.factorize(LABELS)[0]
    )
    assert search.best_estimator_.settings == {"encoder": "lsa", "encoder__dimensions": 8} and search.best_score_ > 0.9
