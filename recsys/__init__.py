"""Top-N recommendation, rating prediction and polarity inference."""

lazy from recsys.estimators import EASE, MF, SASRec

__all__ = ["EASE", "MF", "SASRec"]
