# Trains the weights that ship with handlab: the compact network, on our own renders alone.
seed_everything: 0
model:
  class_path: handlab.methods.dsf.pretrain.DSFPretrain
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
    synthesis:
      shape_deviation: 1.5
      view: 0.6
      roll_degrees: 180
      distance_mm: [300, 1200]
      shift_mm: 25
      drop: 0.15
      forearm: 0.9
      backdrop: 0.2
      noise: true
    supervised: {pixel: 30, shape: 0.002}
    optimisation: {optimiser: muon, lr: 0.003, weight_decay: 0.03, schedule: cosine, warm_up: 0.01}
data:
  class_path: datamodules.RenderedHandsDataModule
  init_args: {batch_size: 64, samples_per_epoch: 64000}
trainer:
  default_root_dir: runs/dsf-packaged
  max_epochs: 14
