name: s2g
about: Titles of machine-learning papers, 1985-2017, with co-authors (Delasalles, Lamprier and Denoyer).
_target_: authorlab.datasets.titles.read_titles
url: https://github.com/edouardelasalles/dar/raw/master/data/s2.tar.gz
