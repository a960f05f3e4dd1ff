model:
  init_args:
    synthesis: {poses: 64}
data:
  init_args: {batch_size: 4, samples_per_epoch: 16, held_out: 4}
trainer: {max_epochs: 1, log_every_n_steps: 1}
