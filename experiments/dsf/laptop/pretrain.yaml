model:
  init_args:
    network:
      crop_size: 64
      aimed: true
      stem_width: 32
      stem_pool: false
      widths: [32, 64, 128, 192]
      blocks: [1, 1, 2, 1]
      decoder_widths: [128, 96]
      skips: true
      guided: true
      surface_joints: false
    supervised: {pixel: 30, shape: 0.002}
    optimisation: {optimiser: muon, lr: 0.003, weight_decay: 0.03, schedule: cosine, warm_up: 0.01}
data:
  init_args: {batch_size: 64, samples_per_epoch: 64000}
trainer:
  max_epochs: 3
