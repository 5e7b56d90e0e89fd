"""The outputs of models with trajectories."""

from functools import partial

from authorlab.analysis.change_points import ChangePointDetector
from authorlab.core.capabilities import AuthorTrajectories
from authorlab.core.outputs import Export, ModelFigure, Outputs, Prediction
from authorlab.tasks.temporal import figures, predict


def build_outputs(detector: ChangePointDetector) -> Outputs:
    """Return the outputs, of which `change_points` and the summary use `detector`."""
    export_change_points = partial(predict.export_change_points, detector=detector)
    return Outputs(
        predictions={"trajectories": Prediction(predict.predict_trajectories, AuthorTrajectories, ("author", "time"))},
        exports={
            "trajectories": Export(predict.export_trajectories, AuthorTrajectories),
            "changes": Export(predict.export_changes, AuthorTrajectories, needs_texts=True),
            "change_points": Export(export_change_points, AuthorTrajectories, needs_texts=True),
            "drift": Export(predict.export_drift, AuthorTrajectories, needs_texts=True),
        },
        figures={"movers": ModelFigure(figures.plot_largest_changes, AuthorTrajectories)},
        summaries={AuthorTrajectories: partial(figures.summarise_changes, detector=detector)},
    )
