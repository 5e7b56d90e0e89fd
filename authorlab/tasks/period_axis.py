"""A plot's time axis."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from authorlab.datasets.preprocessing.periods import format_periods


def format_period_axis(axes: Axes, period_unit: str, max_tick_count: int) -> None:
    """Label the x axis of `axes`, whose values are period numbers in `period_unit`, with the periods' names."""
    axes.xaxis.set_major_locator(MaxNLocator(max_tick_count, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(lambda value, _: format_periods(np.array([round(value)]), period_unit)[0])
    axes.tick_params(labelsize=7)
