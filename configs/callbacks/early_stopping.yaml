about: Lightning's EarlyStopping. The fit ends with the weights of its best epoch.
early_stopping:
  _target_: pytorch_lightning.callbacks.EarlyStopping
  monitor: val_loss
  mode: min
  patience: 3
  min_delta: 0.0
