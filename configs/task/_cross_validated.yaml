part: test # or validation, which never touches test rows
split_seed: 0
folds: 10
repeats: 1
max_folds: null
fold: null # run this one alone, counting from 0 through the repeats
