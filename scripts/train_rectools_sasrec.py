"""Train RecTools' SASRec for `bench_sasrec.py`, in an environment that has `rectools[torch]`.

Usage: python scripts/train_rectools_sasrec.py DIRECTORY CPU_SECONDS

It reads `train.csv` (user, item; oldest first) from DIRECTORY. After each epoch, it writes every user's top ten there,
as `lists-SECONDS.csv` with the CPU seconds of training so far.
"""

import sys
import time
from pathlib import Path

import pandas as pd
from pytorch_lightning import Trainer, seed_everything
from rectools.dataset import Dataset
from rectools.models import SASRecModel

# The width, depth and learning rate of our default network, and about as many interactions per step.
PARAMETERS = {
    "n_factors": 64,
    "n_blocks": 2,
    "n_heads": 2,
    "session_max_len": 100,
    "dropout_rate": 0.1,
    "loss": "softmax",
    "batch_size": 16,
    "lr": 0.004,
}


def create_trainer() -> Trainer:
    """Return a CPU trainer that writes no files."""
    return Trainer(accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False)


def main(directory: Path, max_seconds: float) -> None:
    """Train until `max_seconds` of CPU time have passed."""
    seed_everything(0)
    rows = pd.read_csv(directory / "train.csv")
    times = pd.to_datetime(rows.index, unit="s")
    dataset = Dataset.construct(
        pd.DataFrame({"user_id": rows["user"], "item_id": rows["item"], "datetime": times, "weight": 1})
    )
    model = SASRecModel(**PARAMETERS, get_trainer_func=create_trainer)
    seconds = 0.0
    while seconds < max_seconds:
        start = time.process_time()
        model.fit_partial(dataset, min_epochs=1, max_epochs=1)
        seconds += time.process_time() - start
        lists = model.recommend(rows["user"].unique(), dataset, k=10, filter_viewed=True)
        lists.rename(columns={"user_id": "user", "item_id": "item"}).to_csv(directory / f"lists-{seconds:.0f}.csv")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
