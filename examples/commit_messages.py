"""A data set: who wrote each commit message of a Git repository, and when."""

import subprocess
from pathlib import Path

import pandas as pd

from authorlab import UserError


def read_commits(path: Path, merges: bool) -> pd.DataFrame:
    """Return one row per commit of the repository at `path`, including merge commits if `merges` is true."""
    options = ["-z", "--format=%H%x1f%aN%x1f%as%x1f%B", *([] if merges else ["--no-merges"])]
    log = subprocess.run(["git", "-C", path, "log", *options], capture_output=True, encoding="utf-8", errors="replace")
    if log.returncode:
        raise UserError(f"{path} is not a Git repository with commits")
    commits = [commit.split("\x1f", 3) for commit in log.stdout.split("\0") if commit]
    return pd.DataFrame(commits, columns=["id", "author", "time", "text"])
