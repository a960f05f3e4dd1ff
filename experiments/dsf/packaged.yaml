# Trains the weights that ship with handlab, on our own renders alone. It is sized for a GPU.
# The shipped file is `read_stored(RUN).halved()`.
seed_everything: 0
model:
  class_path: handlab.methods.dsf.pretrain.DSFPretrain
  init_args:
    network:
      crop_size: 80
      aimed: true
      stem_width: 32
      stem_pool: false
      widths: [32, 64, 160, 256]
      blocks: [1, 2, 2, 2]
      decoder_widths: [128, 96]
      skips: true
      guided: true
      surface_joints: false
    wider_shapes: true
    synthesis:
      poses: 1000000
      varied_poses: true
      shape_deviation: 1.25
      view: 0.65
      roll_degrees: 180
      distance_mm: [250, 1300]
      shift_mm: 25
      drop: 0.12
      forearm: 0.92
      backdrop: 0.2
      noise: true
      structured_light: 0.4
      time_of_flight: 0.4
      low_resolution: 0.2
    supervised: {pixel: 30, shape: 0.002}
    optimisation: {optimiser: muon, lr: 0.004, weight_decay: 0.02, schedule: cosine, warm_up: 0.01}
data:
  class_path: datamodules.RenderedHandsDataModule
  init_args: {batch_size: 1536, samples_per_epoch: 10444800}
trainer:
  default_root_dir: runs/dsf-packaged
  max_epochs: 1
  benchmark: true
  callbacks:
    - class_path: lightning.pytorch.callbacks.EMAWeightAveraging
      init_args: {decay: 0.98, update_every_n_steps: 10, use_buffers: false}
