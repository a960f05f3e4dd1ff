# For `handlab test`: a detector on held-out rendered scenes.
model:
  class_path: handlab.methods.detector.training.DetectorTraining
  init_args: {weights: runs/detector}
data:
  class_path: datamodules.RenderedHandsDataModule
  init_args: {held_out: 2000}
trainer:
  default_root_dir: runs/detector-test
