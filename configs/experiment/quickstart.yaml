# @package _global_
about: Five author models on a slice of the State of the Union addresses.
dataset: {start: 1934, per_period: 16}
hydra:
  mode: MULTIRUN
  sweeper: {params: {model: "average,ndgea,kdgea,rdgea,mdgea"}}
