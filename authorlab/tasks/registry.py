"""The outputs that any fitted model offers if it has their capabilities, whatever task it was fitted for."""

from authorlab.analysis.change_points import ChangePointDetector
from authorlab.core.outputs import Outputs
from authorlab.tasks.authorship import figures as authorship_figures
from authorlab.tasks.authorship import predict as authorship_predict
from authorlab.tasks.clustering import predict as clustering_predict
from authorlab.tasks.embedding import figures as embedding_figures
from authorlab.tasks.embedding import predict as embedding_predict
from authorlab.tasks.matching import predict as matching_predict
from authorlab.tasks.recommendation import predict as recommendation_predict
from authorlab.tasks.style_change import predict as style_change_predict
from authorlab.tasks.temporal import outputs as temporal_outputs
from authorlab.tasks.topics import figures as topics_figures
from authorlab.tasks.topics import predict as topics_predict

# The order sets the defaults: the first prediction, figure and summary that a model supports.
BUILT_IN_OUTPUTS: Outputs = (
    authorship_predict.OUTPUTS
    | matching_predict.OUTPUTS
    | topics_predict.OUTPUTS
    | temporal_outputs.build_outputs(ChangePointDetector())
    | recommendation_predict.OUTPUTS
    | embedding_predict.OUTPUTS
    | topics_figures.OUTPUTS
    | embedding_figures.OUTPUTS
    | authorship_figures.OUTPUTS
    | clustering_predict.OUTPUTS
    | style_change_predict.OUTPUTS
)
