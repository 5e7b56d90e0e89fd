import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import authorlab
from authorlab.core.capabilities import AuthorVectors
from authorlab.core.context import Context
from authorlab.splits.inner import DEFAULT_INNER_SPLITTER
from authorlab.utils.files import get_cache_directory
from tests.synthetic import fit_pipeline, make_corpus

WORDS = [f"w{number}" for number in range(14)]


def generate_posts(seed=0):
    """Generate posts of ten authors, each with one author-specific word and eleven common words."""
    rng = np.random.default_rng(seed)
    rows = [
        (f"a{author}", 2000 + number % 8, " ".join(rng.permutation([WORDS[author], *rng.choice(WORDS[10:], 11)])))
        for author, number in np.ndindex(10, 40)
    ]
    return pd.DataFrame(rows, columns=["author", "time", "text"])


def test_a_tuned_encoder_finds_authors_is_saved_and_stays_out_of_the_cache(tiny_bert):
    overrides = ["encoder=minilm", f"encoder.model={tiny_bert}", "encoder.batch_tokens=256"]
    tuning = ["encoder.tune=true", "encoder.tune_rate=1e-2", "encoder.tune_epochs=7"]
    tuned, new = authorlab.model("average", *overrides, *tuning).fit(generate_posts()), generate_posts(1)
    predictions = tuned.predict(new)
    untuned = authorlab.model("average", *overrides).fit(generate_posts())
    assert (
        (predictions["author"] == new["author"]).mean()
        > 0.9
        > 0.6
        > (untuned.predict(new)["author"] == new["author"]).mean()
    )
    pd.testing.assert_frame_equal(tuned.export("changes"), untuned.export("changes"))
    tuned.save("m")
    shutil.rmtree(get_cache_directory("vectors"))
    pd.testing.assert_frame_equal(authorlab.load("m").predict(new), predictions)
    assert not list(Path("cache").rglob("*.sqlite"))


def test_the_loss_leaves_a_text_out_of_its_authors_mean(tiny_bert):
    from authorlab.encoders.sentence.transformer import load_transformer
    from authorlab.encoders.sentence.tuning import AuthorTuning, TuningConfig

    data = make_corpus(generate_posts()[::10])
    data = fit_pipeline(data, "model=average", f"encoder.model={tiny_bert}", "encoder.precision=float32").encode(data)
    tuning = AuthorTuning(
        load_transformer(str(tiny_bert), "cpu"),
        "",
        data,
        TuningConfig(1, 1, 9999, False, 20, 4096, 0.05, 10, 1000),
        Context(DEFAULT_INNER_SPLITTER),
    )
    vectors, losses = torch.nn.functional.normalize(torch.tensor(data.features)), []
    for text, author in enumerate(data.link_authors):
        means = torch.stack(
            [vectors[(data.link_authors == candidate) & (np.arange(40) != text)].mean(0) for candidate in range(10)]
        )
        losses.append(-(20 * torch.cosine_similarity(vectors[text], means)).log_softmax(0)[author])
    torch.testing.assert_close(
        tuning.training_step(next(tuning.batches(0))), torch.stack(losses).mean(), atol=1e-4, rtol=0
    )


def test_prompt_is_prepended_and_defaults_to_the_e5_prefix(tiny_bert):
    shutil.copytree(tiny_bert, "e5-small-v2")

    def encode_text(text, *overrides):
        data = make_corpus({"author": ["a"], "text": [text]})
        return fit_pipeline(data, "model=average", *overrides).call(AuthorVectors.author_vectors)

    untuned, e5 = f"encoder.model={tiny_bert}", "encoder.model=e5-small-v2"
    np.testing.assert_array_equal(encode_text("w1", e5), encode_text("query: w1", untuned))
    np.testing.assert_array_equal(encode_text("w1", e5, "encoder.prompt=null"), encode_text("w1", untuned))
    np.testing.assert_array_equal(encode_text("w1", untuned, "encoder.prompt='w2 '"), encode_text("w2 w1", untuned))
    assert not np.allclose(encode_text("w1", e5), encode_text("w1", untuned))


def test_tuning_runs_with_dropout_enabled(tiny_bert, monkeypatch):
    from authorlab.encoders.sentence.tuning import AuthorTuning

    modes = []

    def record_modes(module, *_):
        modes.extend(layer.training for layer in module.modules() if isinstance(layer, torch.nn.Dropout))

    monkeypatch.setattr(AuthorTuning, "on_train_batch_start", record_modes)
    authorlab.model("average", "encoder=minilm", f"encoder.model={tiny_bert}", "encoder.tune=true").fit(
        generate_posts()
    )
    assert modes
    assert all(modes)
