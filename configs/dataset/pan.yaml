name: pan
about: A PAN collection for attribution (2018, 2019), verification (2014), clustering (2017) or style change (2023, 2024), as published at pan.webis.de.
_target_: authorlab.datasets.pan.read_pan
