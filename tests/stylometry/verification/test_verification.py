import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import authorlab
from authorlab.cli import main
from authorlab.metrics.verification import compute_auc, compute_c_at_1, compute_cllr
from authorlab.splits.trials import AuthorFolds, build_trials
from tests.stylometry.synthetic import generate_corpus, generate_text
from tests.synthetic import make_corpus


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def test_metrics_of_worked_examples():
    ratios, same = np.array([1, 0, -1, -1, 0.5]), np.array([True, True, True, False, False])
    assert compute_auc(ratios, same) == pytest.approx(roc_auc_score(same, ratios))
    assert compute_c_at_1(ratios, same) == pytest.approx((2 + 1 * 2 / 5) / 5)
    costs = np.log2([1.1, 2, 11]).mean() + np.log2([1.1, 1 + 10**0.5]).mean()
    assert compute_cllr(ratios, same) == pytest.approx(costs / 2)


def test_folds_are_author_disjoint_and_trials_are_file_disjoint():
    texts = generate_corpus(range(8), length=20)
    for fold in AuthorFolds(10, 1, None, 0).folds(make_corpus(pd.concat([texts, texts]))):
        trials = build_trials(fold.test, np.random.default_rng(0))
        assert fold.train.authors.intersection(fold.test.authors).empty and trials.same.mean() == 0.5
        assert set(trials.known.rows["text"]).isdisjoint(trials.questioned.rows["text"])
        true_authors = texts.set_index("text")["author"][trials.questioned.rows["text"]].to_numpy()
        assert ((true_authors == trials.questioned.authors[trials.questioned.link_authors]) == trials.same).all()


def test_a_plain_corpus_supports_ratios_for_a_new_author(run_failing_command):
    model = authorlab.model("verifier").fit(generate_corpus(range(16)))
    known = [generate_text(50, 300, file) for file in range(2)]
    predictions = model.predict([generate_text(50, 300, 9), generate_text(51, 300, 9), "eta"], known=known)
    same, other, short = predictions["log10_lr"]
    assert same > 0.7 and other < -0.7 and abs(short) < 0.3
    assert "for the same author" in predictions["wording"][0] and "a different author" in predictions["wording"][1]
    french = "le chat ne veut plus que nous la voyions " * 40
    assert abs(model.predict([french + "enfin"], known=[french])["log10_lr"].item()) < 0.05
    model.save("verifier")
    write_files({"q.txt": french})
    assert "--known" in run_failing_command("predict", "verifier", "q.txt")
    write_files({"k.txt": known[0]})
    assert main(["predict", "verifier", "q.txt", "--known", "k.txt", "--out", "a.html"]) == 0
    assert "For q.txt against the known texts there is no support either way." in Path("a.html").read_text()


def test_a_reference_of_another_genre_does_not_make_two_authors_one(real_data):
    def read_texts(directory):
        return {file.name: file.read_text(errors="replace")[:30_000] for file in sorted(directory.glob("*.txt"))}

    novels = pd.Series(read_texts(real_data / "novels"))
    model = authorlab.model("verifier").fit(
        pd.DataFrame({"author": novels.index.str.split("_").str[0], "text": novels})
    )
    hamilton, madison = (
        list(read_texts(real_data / "federalist/known" / name).values()) for name in ("Hamilton", "Madison")
    )
    assert model.predict(madison, known=hamilton[:4])["log10_lr"].abs().max() < 0.3


@pytest.mark.parametrize(("authors", "files"), [(1, 6), (3, 4), (12, 1)])
def test_too_little_reference_keeps_the_ratio_near_one(authors, files):
    model = authorlab.model("verifier").fit(generate_corpus(range(authors), files))
    predictions = model.predict(
        [generate_text(50, 300, 1), generate_text(51, 300, 1)], known=[generate_text(50, 300, 0)]
    )
    assert (predictions["log10_lr"].abs() < 0.15).all()


def test_a_pan_verification_corpus():
    files = {"c/truth.txt": "\ufeff" + "".join(f"P{index} {'YN'[index % 2]}\r\n" for index in range(24))}
    for index in range(24):
        files[f"c/P{index}/known01.txt"] = generate_text(index, 200, 0)
        files[f"c/P{index}/unknown.txt"] = generate_text(index + 100 * (index % 2), 200, 1)
    write_files(files)
    (outcome,) = authorlab.run("dataset=pan", "dataset.path=c", "model=verifier", "task.folds=2", "logger=none")
    assert len(outcome.predictions) == 24 and outcome.predictions["same"].sum() == 12
    assert outcome.metrics["auc"].mean() > 0.9 and outcome.metrics["cllr"].mean() < 0.9
    assert len(outcome.plot("tippett").axes[0].lines) == 3


def test_pan_attribution_problems_are_scored_apart_over_the_candidates():
    for problem, first in {"p1": 0, "p2": 10}.items():
        truth = {f"u{index}.txt": name for index, name in enumerate(["c0", "c0", "c1", "<UNK>", "<UNK>"])}
        info = {"unknown-folder": "unknown", "candidate-authors": [{"author-name": f"c{n}"} for n in range(3)]}
        predictions = [{"unknown-text": file, "true-author": name} for file, name in truth.items()]
        write_files({f"c/{problem}/problem-info.json": json.dumps(info)})
        write_files({f"c/{problem}/ground-truth.json": json.dumps({"ground_truth": predictions})})
        write_files(
            {f"c/{problem}/c{n}/{file}.txt": generate_text(first + n, 80, file) for n in range(3) for file in range(2)}
        )
        write_files(
            {
                f"c/{problem}/unknown/u{n}.txt": generate_text(first + by, 80, 5 + n)
                for n, by in enumerate([0, 0, 1, 1, 2])
            }
        )
    (outcome,) = authorlab.run("dataset=pan", "dataset.path=c", "model=delta", "logger=none")
    for problem, (fold, rows) in zip(["p1", "p2"], outcome.predictions.groupby("fold"), strict=True):
        expected = f1_score(
            rows["author"], rows["predicted"], labels=[f"{problem}/c0", f"{problem}/c1"], average="macro"
        )
        assert outcome.metrics["macro_f1"].iloc[fold] == pytest.approx(100 * expected) and expected < 1
        assert rows["predicted"].str.startswith(problem).all()
