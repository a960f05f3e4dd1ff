# DPN with all that goes beyond its paper, and a tighter crop.
model:
  class_path: handlab.methods.dpn.training.DPNTraining
  init_args:
    network: {padding: 1.5}
    decoding: {subpixel: true, flip: true}
    optimisation: {lr: 2.0e-3, weight_decay: 0.05, schedule: cosine, warm_up: 0.03}
    chosen_by: pck
data:
  class_path: datamodules.PanopticDataModule
  init_args:
    batch_size: 64
    augmentation: {degrees: 35, scale: 0.2, shift: 0.05, mirror: true, colour: 0.3, blurred: 0.1, covered: 0.15, empty: 0.12}
trainer:
  default_root_dir: runs/dpn-tuned
  max_epochs: 100
  callbacks:
    - class_path: lightning.pytorch.callbacks.EMAWeightAveraging
      init_args: {decay: 0.9, update_every_n_steps: 10}
