"""The next-item parts of the ranking models, built on `recsys.sequential`."""
