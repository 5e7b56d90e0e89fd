"""Save every model and a run of every task, with their outputs: python -m tests.releases.record

Run it once when a format is released. Later versions must open the archive, and never rewrite it.
"""

import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import authorlab
from authorlab.config.catalog import list_options, load_option
from authorlab.contract import collect_outputs, generate_reviews
from authorlab.serialization.model_files import FORMAT_VERSION
from tests.synthetic import generate_drifting_authors

SMALL = {"burn_in": 20, "samples": 2, "chains": 2, "doc_topics": 3, "author_topics": 4, "epochs": 2, "width": 4}
SMALL_ENCODERS = {
    "minilm": ["encoder=lsa", "encoder.dimensions=4"],
    "ngrams": ["encoder.characters=0", "encoder.shapes=0", "encoder.words=1"],
    "style": ["encoder.characters=2", "encoder.shapes=2", "encoder.masked=1"],
}
RUNS = {
    **dict.fromkeys(["identification", "link_prediction", "classification", "variance", "drift"], "kdgea"),
    **{"topics": "lda", "attribution": "at", "rating": "mf", "polarity": "sisu", "ranking": "ease"},
}


def get_small_overrides(model):
    option = load_option("model", model)
    overrides = [f"model.{key}={value}" for key, value in SMALL.items() if key in option]
    overrides += SMALL_ENCODERS.get(option["usual"]["encoder"], [])
    if model == "ensemble":
        overrides += [f"{member}.encoder.characters=1" for member in ("style", "first", "second")]
    if option["usual"]["task"] == "matching":  # the synthetic rows are all rated
        overrides.append("task=attribution")
    return overrides


def record():
    reviews, attributes = generate_reviews(users=6)
    for name in list_options("model"):
        model = authorlab.model(name, *get_small_overrides(name)).fit(reviews, attributes)
        model.save(f"models/{name}")
        for what, table in collect_outputs(model).items():
            table.to_csv(f"models/{name}/{what}.csv", index=False, float_format="%.6g")
    reviews.to_json("reviews.json", orient="records")
    generate_drifting_authors(authors=12, years=5).drop(columns="vector").to_json("papers.json", orient="records")
    for task, model in RUNS.items():
        data = f"dataset.path={'papers' if model == 'kdgea' else 'reviews'}.json"
        folds = [] if model == "kdgea" else ["task.folds=2"]
        authorlab.run(
            data, *get_small_overrides(model), *folds, model=model, task=task, logger="csv", output_dir=f"runs/{task}"
        )
        authorlab.report(f"runs/{task}").frame.to_csv(f"runs/{task}.csv", index=False)


if __name__ == "__main__":
    archive = Path(__file__).resolve().with_name(f"format{FORMAT_VERSION}")
    with TemporaryDirectory() as directory, chdir(directory):
        record()
        shutil.make_archive(str(archive), "xztar")
