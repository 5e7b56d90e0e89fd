"""The detector of `export change_points`."""

from dataclasses import asdict, dataclass, fields
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from authorlab.core.corpus import Corpus
lazy from authorlab.analysis.change_detection import ChangePointResult
lazy from authorlab.analysis.change_keywords import describe_changes
lazy from authorlab.datasets.preprocessing.periods import format_periods
lazy from authorlab.numerics.segmentation import ChangePoint, segment_sequence
lazy from authorlab.splits.groups import get_group_ids
lazy from authorlab.utils.threads import map_in_threads

type Probability = Annotated[float, Field(gt=0, lt=1)]


@dataclass(frozen=True)
class ChangePointDetector:
    """Finds any number of change points in each author's texts, relative to the drift that all authors share.

    Attributes:
        false_discovery_rate: An author is segmented if the q-value of their having any change is at most this.
        split_level: A segment is split again if its p-value is at most this.
        coverage: The probability of each date's interval.
        keyword_periods: The number of the author's active periods on each side that keywords and examples describe.
    """

    false_discovery_rate: Probability = 0.05
    split_level: Probability = 0.01
    coverage: Probability = 0.9
    keyword_periods: PositiveInt = 5

    def detect(self, changes: ChangePointResult, texts: Corpus, word_count: int = 0) -> pd.DataFrame:
        """Build the table of `export change_points`: one row per change point, by descending effect size.

        Args:
            changes: The shared drift, and each author's residuals from it.
            texts: The encoded texts of its panel.
            word_count: The number of keywords per side, or 0 for no keywords and no examples.
        """
        panel = changes.panel
        points = self._segment_authors(changes, texts)
        offsets = np.append(0, panel.count.cumsum())
        table = pd.DataFrame({"author": panel.authors[points["author"]]})
        for name, column in {"period": "position", "period_low": "low", "period_high": "high"}.items():
            table[name] = format_periods(panel.period[points[column]], texts.source.period)
        table["effect_size"] = points["effect_size"]
        table["q_value"] = points["q_value"]
        table["texts_before"] = offsets[points["position"]] - offsets[points["start"]]
        table["texts_after"] = offsets[points["stop"]] - offsets[points["position"]]
        if word_count and "text" in texts.rows:
            table = table.join(describe_changes(changes, points, texts, word_count, self.keyword_periods))
        return table.sort_values("effect_size", ascending=False, kind="stable", ignore_index=True)

    def _segment_authors(self, changes: ChangePointResult, texts: Corpus) -> pd.DataFrame:
        """Return the fields of each `ChangePoint`, with positions as cell indices, and its `author` and `q_value`."""
        q_values = pd.Series(changes.test_significance(texts)[1], changes.table["author"])
        group_ids = get_group_ids(texts, copies=False)

        def segment_author(author: int) -> list[ChangePoint]:
            residuals, cells = changes.compute_text_residuals(author, texts.features, group_ids)
            return segment_sequence(residuals, cells, self.split_level, self.coverage)

        authors = q_values.index[q_values <= self.false_discovery_rate].to_numpy()
        records = [
            {"author": author, **asdict(point)}
            for author, points in zip(authors, map_in_threads(segment_author, authors))
            for point in points
        ]
        dtypes = {"author": int} | {field.name: field.type for field in fields(ChangePoint)}
        table = pd.DataFrame(records, columns=list(dtypes)).astype(dtypes)
        for column in ("position", "low", "high", "start", "stop"):
            table[column] += np.searchsorted(changes.panel.author, table["author"])
        return table.assign(q_value=np.maximum(table["p_value"], q_values[table["author"]].to_numpy()))
