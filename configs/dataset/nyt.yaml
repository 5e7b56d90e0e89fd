name: nyt
about: New York Times headlines, 1990-2015, labelled by topic (Delasalles, Lamprier and Denoyer).
_target_: authorlab.datasets.titles.read_titles
url: https://github.com/edouardelasalles/dar/raw/master/data/nyt.tar.gz
