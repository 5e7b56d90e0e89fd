# No package line, so that these parameters follow a model when it is nested in another.
defaults: [{/encoder: presence}, {/task: polarity}, _self_]
model:
  needs: ["sparse|vectors"]
  inferrer: svr # or ridge, svm_ovo, svm_ova
  cost: 4.0 # C times the texts' mean squared norm
  epsilon: 0.1 # the error that svr ignores, in quarters of the rating scale
  intercept_weight: 0.1 # the square of the constant feature, relative to the texts' mean squared norm
  inferrer_folds: 5 # for out-of-fold ratings
  text_share: 1.0 # of each user's rated texts to train on
