# For `handlab test`: a pose network on what the detector cuts out of held-out rendered scenes.
model:
  class_path: handlab.methods.dsf.scene_training.DSFSceneTraining
  init_args: {weights: runs/detector-pose, true_masks: 0, uncut: 0}
data:
  class_path: datamodules.RenderedHandsDataModule
  init_args: {held_out: 2000}
trainer:
  default_root_dir: runs/detector-test-pose
