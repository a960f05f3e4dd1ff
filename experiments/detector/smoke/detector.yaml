model:
  init_args:
    network: {frame_widths: [8, 8], frame_blocks: [1, 1], crop_size: 32, crop_widths: [8, 8], crop_blocks: [1, 1]}
    staging: {poses: 64}
data:
  init_args: {batch_size: 4, samples_per_epoch: 8, held_out: 4}
trainer: {max_epochs: 1, log_every_n_steps: 1}
