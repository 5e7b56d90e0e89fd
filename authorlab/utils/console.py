"""Log messages and progress bars. Both go to standard error, which leaves standard output to results."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache

lazy from rich.console import Console
lazy from rich.progress import Progress

PACKAGE_LOGGERS = ("authorlab", "dgea", "recsys", "stylometry", "topicmodels")
FIRST_PROGRESS_LINE_SECONDS = 10.0
MAX_PROGRESS_INTERVAL_SECONDS = 300.0

logger = logging.getLogger(__name__)


class _ConsoleHandler(logging.Handler):
    """Prints above any progress bar, unless the application already logs to the console through the root logger."""

    def emit(self, record: logging.LogRecord) -> None:
        root_streams = [handler.stream for handler in logging.root.handlers if type(handler) is logging.StreamHandler]
        if sys.stderr not in root_streams and sys.stdout not in root_streams:
            _get_console().print(self.format(record))


def configure_logging() -> None:
    """Send the packages' messages of level INFO and above to standard error."""
    for name in PACKAGE_LOGGERS:
        package_logger = logging.getLogger(name)
        if not package_logger.handlers:
            package_logger.addHandler(_ConsoleHandler())
            package_logger.setLevel(package_logger.level or logging.INFO)


def note(message: str) -> None:
    """Log `message` at level INFO."""
    logger.info("%s", message)


@contextmanager
def suppress_logging(names: tuple[str, ...] = PACKAGE_LOGGERS, min_level: int = logging.ERROR) -> Iterator[None]:
    """Drop the messages below `min_level` from the loggers `names` inside the block."""
    levels = {name: logging.getLogger(name).level for name in names}
    for name in names:
        logging.getLogger(name).setLevel(min_level)
    try:
        yield
    finally:
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)


@contextmanager
def track_progress(description: str, total: float | None) -> Iterator[Callable[..., None]]:
    """Show progress: as a bar on a terminal, and otherwise as an occasional log message.

    Args:
        description: The label of the work.
        total: The amount of work, or None if it is not yet known.

    Yields:
        A function `advance(amount, total=None)`.
    """
    if not _get_console().is_terminal:
        yield _ProgressLogger(description, total).advance
        return
    progress = _get_progress()
    task_id = progress.add_task(description, total=total)
    progress.start()
    try:
        yield lambda amount, total=None: progress.update(task_id, advance=amount, total=total)
    finally:
        progress.remove_task(task_id)
        if not progress.tasks:
            progress.stop()


@cache
def _get_console() -> Console:
    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@cache
def _get_progress() -> Progress:
    return Progress(console=_get_console(), transient=True, redirect_stdout=False)


class _ProgressLogger:
    """Logs the fraction completed and the remaining time, at growing intervals."""

    def __init__(self, description: str, total: float | None) -> None:
        self.description = description
        self.total = total
        self.completed = 0.0
        self.start_time = time.monotonic()
        self.next_log_seconds = FIRST_PROGRESS_LINE_SECONDS
        self.first_step: tuple[float, float] | None = None

    def advance(self, amount: float, total: float | None = None) -> None:
        self.completed += amount
        self.total = total or self.total
        elapsed = time.monotonic() - self.start_time
        if self.first_step is None:  # it includes compilation and loading, so it is excluded from the rate
            self.first_step = (elapsed, self.completed)
        first_elapsed, first_completed = self.first_step
        if elapsed >= self.next_log_seconds and self.total and first_completed < self.completed < self.total:
            seconds_per_unit = (elapsed - first_elapsed) / (self.completed - first_completed)
            remaining = timedelta(seconds=round(seconds_per_unit * (self.total - self.completed)))
            logger.info(
                "%s: %.0f%% done, about %s left.", self.description, 100 * self.completed / self.total, remaining
            )
            self.next_log_seconds = elapsed + min(2 * elapsed, MAX_PROGRESS_INTERVAL_SECONDS)
