name: imdb1m
about: Rated film reviews and unrated posts by many users (Seroussi, Zukerman and Bohnert).
_target_: authorlab.datasets.seroussi.read_imdb1m
url: https://www.dropbox.com/s/zmev1b6c5ug5l0u/imdb1m.zip?dl=1
