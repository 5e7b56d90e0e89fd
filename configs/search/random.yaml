defaults: [optuna, _self_]
name: random
about: Random search over the same space.
sampler: random
