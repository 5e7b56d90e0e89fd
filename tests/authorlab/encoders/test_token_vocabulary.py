import pandas as pd
import pytest

from authorlab.encoders.tokenizer import tokenize
from authorlab.encoders.tokens import TokenEncoder
from authorlab.utils.errors import UserError

CHINESE = "我们的经济在发展，但是他们也有一些问题。这是因为政府和企业都不了解市场，所以你就要把研究做好。"
GERMAN = "Die Wirtschaft wächst, aber sie ist nicht mit dem Markt zufrieden, weil es auch für uns und den Staat so war."
ENGLISH = "The economy is growing, but it has not been as good for all of us as they said that the market would be."


def fit_encoder(texts, stopwords="keep", **parameters):
    encoder = TokenEncoder(stopwords, None, 1, None, False, True, **parameters)
    encoder.fit(tokenize(pd.Series(texts)), None)
    return encoder


@pytest.mark.parametrize(
    ("text", "language", "content_words", "stopword"),
    [
        (CHINESE, "zh", {"经济", "政府", "市场"}, "我们"),
        (GERMAN, "de", {"wirtschaft", "markt"}, "nicht"),
        (ENGLISH, "en", {"economy", "market"}, "the"),
    ],
)
def test_stopwords_and_segmentation_follow_the_detected_language(text, language, content_words, stopword):
    encoder = fit_encoder([text], "drop")
    tokens = encoder.transform(tokenize(pd.Series([text])), None)
    words = set(tokens.words[tokens.ids])
    assert encoder.language_ == language and content_words <= words and stopword not in words


def test_max_df_applies_before_max_features():
    texts = ["all half half half rare", "all half other other", "all", "all"]
    assert fit_encoder(texts, max_df=0.5).words_.tolist() == ["half", "other", "rare"]
    assert fit_encoder(texts, max_df=0.25, max_features=1).words_.tolist() == ["other"]


def test_unknown_language_is_rejected():
    with pytest.raises(UserError, match=r"encoder\.language=xx"):
        fit_encoder([ENGLISH], language="xx")
