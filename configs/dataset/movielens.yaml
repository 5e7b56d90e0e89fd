name: movielens
about: MovieLens 1M with demographics, titles and genres (GroupLens). dataset.path also takes 100K and the CSV releases.
_target_: authorlab.datasets.movielens.read_movielens
url: https://files.grouplens.org/datasets/movielens/ml-1m.zip
