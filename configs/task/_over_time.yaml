part: test # or validation, which never touches test rows
split_seed: 0
protocol: strict # or published, cutoff
cutoff: null # the last period to train on; by default, chosen by min_test_fraction
min_test_fraction: 0.1 # of the texts, under protocol=cutoff without a cutoff
change_points: # the detector of export change_points
  false_discovery_rate: 0.05 # over the authors
  split_level: 0.01 # a segment is split again at this p-value
  coverage: 0.9 # of each date's interval
  keyword_periods: 5 # the active periods on each side that keywords and examples describe
