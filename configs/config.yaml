# Each model has a default encoder and task. The command line overrides an experiment, which overrides the model.
defaults:
  - _self_
  - dataset: sotu
  - trainer: default
  - callbacks: none
  - model: kdgea
  - logger: wandb
  - search: null
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0
output_dir: null # by default, a new directory under runs/

# The parameters that all data sets share.
dataset:
  path: null # a file, a directory or an archive
  attributes_path: null # a table with one row per user, such as demographics
  items_path: null # a table with one row per item, whose text columns describe it
  columns: {text: null, author: null, time: null, label: null, item: null, rating: null, same: null, split: null, group: null, id: null, vector: null}
  author_separator: ";" # between co-authors
  bylines: null # whether "Ann Lee and Bo Chan, AP" lists authors; null infers it from the column
  placeholder_authors: ["[deleted]", "[removed]", "[No author name available]", "[Anonymous]", "[unknown]", Anonymous, Unknown author, Deleted user, N/A, "#N/A", et al.] # names that denote no author, in any case
  fill_down: null # whether a blank author is that of the row above
  whole_ids: true # in a column of integers, the user or item 12.0 is 12
  decimal: null # point or comma, for numbers such as 1,234; null infers it from the column
  piece_words: null # split long texts into chunks of about this many words
  period: year # or quarter, month
  day_first: null # for dates such as 01/02/2024; null infers it from the column
  date_format: null # a strptime format, such as '%y%m%d', for ambiguous dates
  date_language: null # the language of month names, such as pl or hr; null infers it from the column
  start: null # the first period to keep
  end: null # the last period to keep
  per_period: null # keep at most this many documents per author and period
  min_documents: 1 # keep authors with at least this many documents
  min_periods: 1 # keep authors with documents in at least this many periods
  top_authors: null # keep this many authors, those with the most documents

hydra:
  run: {dir: ""} # equivalent to output_dir
  sweep: {dir: ""}
  output_subdir: null
  job: {chdir: false}
