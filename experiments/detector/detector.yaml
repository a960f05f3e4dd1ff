# Trains the detector that ships with handlab, on our own renders alone. It is sized for one CPU core.
seed_everything: 0
model:
  class_path: handlab.methods.detector.training.DetectorTraining
  init_args:
    optimisation: {optimiser: muon, lr: 0.005, weight_decay: 0.02, schedule: linear, drop_at: 0.45, warm_up: 0.005}
data:
  class_path: datamodules.RenderedHandsDataModule
  init_args: {batch_size: 32, samples_per_epoch: 32000, held_out: 256}
trainer:
  default_root_dir: runs/detector
  max_epochs: 7
  callbacks:
    - class_path: lightning.pytorch.callbacks.EMAWeightAveraging
      init_args: {decay: 0.95, update_every_n_steps: 5, use_buffers: false}
