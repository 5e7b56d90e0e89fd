name: imdb62
about: 1,000 rated film reviews by each of 62 users (Seroussi, Zukerman and Bohnert).
_target_: authorlab.datasets.seroussi.read_imdb62
url: https://www.dropbox.com/s/np1u1hl343gd73m/imdb62.zip?dl=1
sha256: 88091d873ca90876304b3f11dd8bf27547fe238ef84ab526f065eedda5fb3d4e
