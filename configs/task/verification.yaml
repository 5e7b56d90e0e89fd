defaults: [_cross_validated, _self_]
name: verification
about: Did this author write this text? Uses the trials in the data's same column, or else makes its own.
_target_: authorlab.tasks.authorship.verification.Verification
usual_model: verifier # unless model= names another
needs: [likelihood_ratios]
columns: [text]
max_trial_groups: 10 # an author's files on each side of the sampled trials
metrics:
  auc: {higher_is_better: true}
  c_at_1: {higher_is_better: true}
  cllr: {higher_is_better: false, unit: bits}
