about: Lightning's ModelCheckpoint, which keeps the best epochs under the run directory's checkpoints/.
model_checkpoint:
  _target_: pytorch_lightning.callbacks.ModelCheckpoint
  monitor: val_loss
  mode: min
  save_top_k: 1
