model:
  init_args:
    network: {crop_size: 96, backbone: resnet18, width: 64, skips: true, sigma: 1.0}
    optimisation: {lr: 2.0e-3, weight_decay: 0, schedule: cosine, warm_up: 0.03}
data:
  init_args:
    batch_size: 16
    augmentation: {scale: 0.15, degrees: 15, shift: 0.04}
trainer: {max_epochs: 18}
