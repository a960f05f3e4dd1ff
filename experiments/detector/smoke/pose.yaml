model:
  init_args: {staging: {poses: 64}, true_masks: 1}
data:
  init_args: {batch_size: 4, samples_per_epoch: 8, held_out: 4}
trainer: {max_epochs: 1, log_every_n_steps: 1}
