model:
  init_args:
    network: {crop_size: 32, stem_width: 8, widths: [8, 16], blocks: [1, 1], decoder_widths: [16]}
    synthesis: {poses: 64}
data:
  init_args: {batch_size: 4, samples_per_epoch: 32, held_out: 4}
trainer: {max_epochs: 1, log_every_n_steps: 1}
