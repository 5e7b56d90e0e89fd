# The arguments of Lightning's Trainer. With null, the model or else Lightning decides. Add any other with +trainer.NAME=
accelerator: auto # or cpu, gpu
devices: 1 # several train a neural model through DDP
num_nodes: null
strategy: null
precision: null
max_epochs: null
max_steps: null
gradient_clip_val: null
accumulate_grad_batches: null
log_every_n_steps: null # every step
checkpoint_seconds: 30 # authorlab's own: seconds between the checkpoints from which a killed job resumes
