name: synthetic
about: The thesis's sixteen synthetic texts on money and rivers, by two authors. Needs no download.
_target_: authorlab.datasets.synthetic.read_synthetic
