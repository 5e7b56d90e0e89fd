"""The predictions and exports of attributors and verifiers."""

import pandas as pd

from authorlab.core.capabilities import AuthorScores, FeatureEvidence, LikelihoodRatios, TextDistances, WordFrequencies
from authorlab.core.outputs import Export, ExportOptions, FittedModel, Outputs, Prediction
from authorlab.tasks.authorship.case_report import build_verification_page
from authorlab.tasks.authorship.evidence import plot_evidence, predict_evidence
from authorlab.tasks.authorship.pages import build_attribution_page, build_rolling_page
from authorlab.tasks.authorship.ratios import predict_ratios
from authorlab.tasks.authorship.rolling import plot_rolling, predict_rolling
from authorlab.tasks.authorship.top_authors import predict_authors
lazy from authorlab.analysis.text_distances import build_distance_table, build_frequency_table

ATTRIBUTION_OPTIONS = ("open_set", "candidates")


def export_distances(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return the stylistic distance between each pair of training files."""
    return build_distance_table(model.pipeline, model.required_texts(options.data))


def export_frequencies(model: FittedModel, options: ExportOptions) -> pd.DataFrame:
    """Return the relative frequency of each of the model's words in each training file."""
    return build_frequency_table(model.pipeline, model.required_texts(options.data))


OUTPUTS = Outputs(
    predictions={
        "authors": Prediction(predict_authors, AuthorScores, (), ATTRIBUTION_OPTIONS, build_attribution_page),
        "evidence": Prediction(
            predict_evidence, FeatureEvidence, ("text",), ATTRIBUTION_OPTIONS, build_attribution_page, plot_evidence
        ),
        "rolling": Prediction(
            predict_rolling, AuthorScores, ("text",), (*ATTRIBUTION_OPTIONS, "window"), build_rolling_page, plot_rolling
        ),
        "ratios": Prediction(predict_ratios, LikelihoodRatios, ("text",), ("known",), build_verification_page),
    },
    exports={
        "distances": Export(export_distances, TextDistances, needs_texts=True),
        "frequencies": Export(export_frequencies, WordFrequencies, needs_texts=True),
    },
)
