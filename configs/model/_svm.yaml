# No package line, so that these parameters follow a model when it is nested in another.
model:
  balance: 0.5 # learn an offset per training text, with classes weighted by size to the minus this power; null for none
  solver:
    tolerance: 0.2 # stop when no projected gradient exceeds this
    max_epochs: 100
    max_weight_count: 33554432 # beyond this many weights, only the largest are stored
