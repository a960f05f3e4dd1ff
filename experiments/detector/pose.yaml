# Teaches the packaged pose network the hands that the detector cuts out. It is sized for one CPU core.
# The shipped file began from the result of dsf/packaged.yaml, and is `read_stored(RUN).halved()`.
seed_everything: 0
model:
  class_path: handlab.methods.dsf.scene_training.DSFSceneTraining
  init_args:
    weights: packaged
    staging: {empty: 0, elsewhere: 0, second_person: 0, holding: 0.25, flat: 0.12, distance_mm: [200, 1300]}
    supervised: {pixel: 30, shape: 0.002}
    optimisation: {optimiser: muon, lr: 0.0004, weight_decay: 0, schedule: linear, drop_at: 0.3, warm_up: 0.01}
data:
  class_path: datamodules.RenderedHandsDataModule
  init_args: {batch_size: 64, samples_per_epoch: 16000, held_out: 384}
trainer:
  default_root_dir: runs/detector-pose
  max_epochs: 11
  callbacks:
    - class_path: lightning.pytorch.callbacks.EMAWeightAveraging
      init_args: {decay: 0.95, update_every_n_steps: 4, use_buffers: false}
