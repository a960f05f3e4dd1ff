model:
  init_args:
    # On AVX2, torch corrupts memory in the gradient of a strided 1 x 1 convolution of fewer than 8 channels.
    network: {crop_size: 32, stem_width: 8, widths: [8, 8, 8, 8], decoder_widths: [8, 8]}
data:
  init_args: {batch_size: 4}
trainer: {max_epochs: 1, limit_train_batches: 2, log_every_n_steps: 1}
