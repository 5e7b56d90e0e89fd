"""Comparisons, significance tests and report formats."""

import io
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import authorlab
from authorlab.cli import main
from authorlab.contract import generate_reviews
from authorlab.numerics.significance import adjust_holm, run_paired_t_test
from tests.synthetic import generate_drifting_authors

INJECTION_NAMES = ["<script>document.title='run'</script>", "=1+1", r"\input{secret} $x_{ 50% | [a]"]


def test_paired_t_test_equals_scipy():
    first, second = np.random.default_rng(0).normal(size=(2, 30))
    assert run_paired_t_test(first - second) == pytest.approx(stats.ttest_rel(first, second).pvalue)


def test_corrected_t_test_follows_nadeau_and_bengio():
    differences = np.random.default_rng(0).normal(0.5, 1, 100)
    statistic = stats.ttest_1samp(differences, 0).statistic / np.sqrt(1 + 100 / 9)
    assert run_paired_t_test(differences, 1 / 9) == pytest.approx(2 * stats.t.sf(statistic, 99))


def test_holm_on_worked_example():
    np.testing.assert_allclose(adjust_holm(np.array([0.01, 0.04, 0.03, 0.005])), [0.03, 0.06, 0.06, 0.02])


def test_comparison_marks_best_and_ties():
    generate_reviews()[0].to_csv("t.csv", index=False)
    sweep = ["model=majority,naive_bayes", "model.outsider_share=0.1,0.2", "seed=0,1", "task.folds=4", "logger=none"]
    outcomes = authorlab.run("dataset.path=t.csv", *sweep, output_dir="s")
    table = authorlab.report("s").frame.query("metric == 'accuracy'").set_index("model")
    assert table["best"].to_dict() == {
        "majority": False,
        "naive_bayes outsider_share=0.1": True,
        "naive_bayes outsider_share=0.2": True,
    }
    assert not table.loc["majority", "tie"] and table.loc["majority", "p"] < 0.01
    assert table.loc["majority", "count"] == 8
    assert table.loc["majority", "mean"] == pytest.approx(outcomes[0].results["metrics"]["accuracy"])


def test_fixed_split_is_tested_over_items_in_its_own_table(papers):
    sweep = ["model=average,ndgea", "task.protocol=strict,cutoff", "encoder=precomputed", "logger=none"]
    outcomes = authorlab.run(f"dataset.path={papers}", *sweep, output_dir="s")
    report = authorlab.report("s")
    assert len(report.tables) == 2
    strict = [outcome.folder for outcome in outcomes if "task.protocol=strict" in outcome.job.varied]
    expected = stats.ttest_rel(
        *(pd.read_parquet(directory / "predictions.parquet")["coverage_error"] for directory in strict)
    )
    rows = report.frame.query("metric == 'coverage_error' and table.str.contains('strict')")
    assert rows["p"].max() == pytest.approx(expected.pvalue)


def test_published_values_appear_beside_measured(papers):
    Path("mine/experiment").mkdir(parents=True)
    rows = "[{overrides: [model=average], published: {coverage_error: 23.54}}, {overrides: [model=ndgea]}]"
    Path("mine/experiment/table.yaml").write_text(f"# @package _global_\nsource: Table 3\njobs: {rows}")
    common = [f"dataset.path={papers}", "encoder=precomputed", "logger=none", "output_dir=s"]
    assert main(["run", "--config-dir", "mine", "experiment=table", *common]) == 0
    assert re.search(r"average .* 23\.54 [\s\S]*Published: Table 3", str(authorlab.report("s")))


@pytest.fixture
def injection_report():
    frame = generate_drifting_authors(authors=3)
    frame["authors"] = frame["authors"].map(lambda names: INJECTION_NAMES[int(names[0][-1])])
    authorlab.model("ndgea", encoder="precomputed").fit(frame, author_separator=None).save("fitted")
    return authorlab.report("fitted")


def test_names_are_escaped_in_every_format(injection_report):
    assert "'=1+1" in set(pd.read_csv(io.StringIO(injection_report.render("csv")))["author"])
    assert "<script>" not in injection_report.render("html") + injection_report.render("markdown")
    assert r"\textbackslash{}input\{secret\} \$x\_\{ 50\%" in injection_report.render("latex")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_page_opens_offline_in_browser(injection_report, tmp_path):
    injection_report.save("report.html")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --user-data-dir=profile" + " --no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *flags.split(), "--dump-dom", (tmp_path / "report.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "<title>authorlab report</title>" in page and ">&lt;script&gt;" in page
    assert re.findall(r'(?:src|href)="(\w+):', page) == ["data"]


def test_page_plots_sweeps_confusions_and_convergence():
    generate_reviews()[0].to_csv("t.csv", index=False)
    common = ["dataset.path=t.csv", "task.max_folds=1", "logger=csv", "output_dir=s"]
    authorlab.run(*common, "model=item_bias", "task.given=0,5")
    authorlab.run(*common, "model=kdgea", "encoder=lsa", "encoder.dimensions=4,8", "task=attribution")
    figure_names = set(re.findall(r'<img alt="(.*?)"', authorlab.report("s").render("html")))
    assert figure_names >= {
        "task.given",
        "encoder.dimensions",
        "confusions",
        "movers",
        "authors",
        "convergence_log_likelihood",
    }


def test_report_opens_with_headline_and_lists_changed_parameters(papers):
    common = [f"dataset.path={papers}", "encoder=precomputed", "task.protocol=published", "logger=none", "output_dir=s"]
    authorlab.run(*common, "model=average,kdgea", "model.iterations=7")
    report = authorlab.report("s")
    rows = report.frame.query("metric == 'coverage_error'").set_index("model")["mean"]
    assert set(rows.index) == {"average", "kdgea iterations=7"}
    assert report.answer.startswith(f"{rows.idxmin()} is best, with coverage_error {rows.min():.2f} against")
    assert "Encoder: precomputed. Parameters: task.protocol=published. Under this" in report.tables[0].note
    page = report.render("html")
    assert page.index(report.answer) < page.index('alt="scores"') < page.index("<table")
