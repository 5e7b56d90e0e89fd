import numpy as np
import pytest

from authorlab.core.capabilities import AuthorVectors
from authorlab.core.pipeline import Pipeline
from authorlab.encoders.sentence.vector_cache import encode_with_cache
from authorlab.runs.planning import plan_jobs
from authorlab.utils.files import get_cache_directory
from tests.synthetic import fit_pipeline, generate_drifting_authors, make_corpus

TITLES = ["Parsing with graphs", "A survey of machine translation for languages with few resources", "", "Привет"]


def encode_with_minilm(texts, precision="float32"):
    pipeline = Pipeline(plan_jobs(["encoder=minilm", f"encoder.precision={precision}"])[0].config, "cpu")
    return pipeline.encode(make_corpus({"author": "a", "text": texts})).features


@pytest.mark.parametrize(("precision", "cosine"), [("float32", 0.99999), ("bfloat16", 0.995)])
def test_vectors_equal_sentence_transformers(precision, cosine, minilm):
    actual = encode_with_minilm(TITLES, precision)
    assert ((actual * minilm.encode(TITLES)).sum(axis=1) / np.linalg.norm(actual, axis=1)).min() > cosine


def test_int8_vectors_are_accurate_and_independent_of_the_batch(minilm):
    from authorlab.encoders.sentence.int8.bert import quantize_bert

    quantized, texts = quantize_bert(minilm, ""), [*filter(None, TITLES), " ".join(TITLES * 9)]
    batch_vectors = quantized.encode(texts)
    assert (batch_vectors * minilm.encode(texts)).sum(axis=1).min() > 0.999
    np.testing.assert_array_equal(batch_vectors, np.vstack([quantized.encode([text]) for text in texts]))


def test_long_text_is_not_truncated(minilm):
    start, end = "The cat sat on the mat. " * 40, "Interest rates and inflation rose. " * 150
    long, cat, money = encode_with_minilm([start + end, start[:48], end[:70]])
    assert long @ money > long @ cat > 0.1
    assert np.linalg.norm(long) == pytest.approx(1, abs=1e-4)


def test_only_new_texts_are_encoded_and_a_corrupt_cache_is_rebuilt():
    requests = []

    def encode(texts):
        requests.append(texts)
        yield range(len(texts)), np.array([[len(text)] for text in texts], np.float32)

    encode_with_cache("m", ["a", "bb", "a"], encode)
    assert encode_with_cache("m", ["ccc", "a"], encode).tolist() == [[3], [1]]
    (file,) = get_cache_directory("vectors").iterdir()
    file.write_bytes(file.read_bytes()[:5000])
    encode_with_cache("m", ["a"], encode)
    encode_with_cache("another model", ["a"], encode)
    assert requests == [["a", "bb"], ["ccc"], ["a"], ["a"]]


def test_lsa_learns_nothing_from_rows_it_is_not_fitted_on():
    frame = generate_drifting_authors()
    changed = frame.assign(text=frame["text"].where(frame.index < 200, "word1 leak leak"))
    pipelines = [
        fit_pipeline(make_corpus(table).take(slice(200)), "encoder=lsa", "model=average") for table in (frame, changed)
    ]
    np.testing.assert_array_equal(*(pipeline.call(AuthorVectors.author_vectors) for pipeline in pipelines))
