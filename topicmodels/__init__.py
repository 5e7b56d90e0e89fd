"""The topic models of Seroussi's thesis: LDA, AT, DADT and HMM-LDA."""

lazy from topicmodels.estimators import DADT, LDA, AuthorTopic

__all__ = ["DADT", "LDA", "AuthorTopic"]
