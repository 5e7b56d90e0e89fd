import pytest
from scipy.stats import ttest_rel

import authorlab
from tests.synthetic import generate_drifting_authors


def test_data_sets_stand_side_by_side_with_p_values_against_the_baseline(run_failing_command):
    outcomes = {}
    for name, author_count in (("small", 20), ("large", 60)):
        generate_drifting_authors(authors=author_count).to_parquet(f"{name}.parquet")
        overrides = [f"dataset.path={name}.parquet", "model=average,ndgea", "encoder=precomputed", "logger=none"]
        outcomes[name] = authorlab.run(*overrides, output_dir=f"runs/{name}")
    names = {"ndgea": "N-DGEA", "hits_at_10": "Hits@10", "large": "A & B"}
    report = authorlab.report(
        "runs", metrics=["hits_at_10", "coverage_error"], names=names, digits=1, baseline="average"
    )
    errors = [outcome.predictions["coverage_error"] for outcome in outcomes["large"]]
    (p_value,) = report.frame.query("data == 'large' and model == 'ndgea' and metric == 'coverage_error'")["p"]
    assert p_value == pytest.approx(ttest_rel(*errors).pvalue)
    latex = report.render("latex")
    for expected in (r"\toprule", r"\multicolumn{2}{c}{A \& B}", r"\cmidrule(lr){4-5}", "N-DGEA", "Hits@10"):
        assert expected in latex
    assert f"{errors[1].mean():.1f}" in latex
    assert "choose from" in run_failing_command("report", "runs", "--baseline", "unknown")
