name: matching
about: Which submissions does each reviewer know best? Rows with a rating of expertise are tested.
_target_: authorlab.tasks.matching.task.Matching
needs: [author_scores]
usual_model: nearest # unless model= names another
part: test # or validation, the rated rows of that split
split_seed: 0
metrics:
  pair_loss: {higher_is_better: false}
